from catalog.models import Job
from tests.server.test_jobs import beat


def cancelled_job(api):
    job = api.post("jobs/", {"backend": "reference", "suite": "laws"}).json()["id"]
    api.post(f"jobs/{job}/cancel/", {})
    return job


def link_to(job):
    return f'<a href="/jobs/{job}/">Job {job}</a>'


def test_a_retried_job_and_its_retry_link_to_each_other(api, client):
    beat(api)
    job = cancelled_job(api)
    assert api.get(f"jobs/{job}/").json()["retried_as"] is None
    retry = api.post(f"jobs/{job}/retry/", {}).json()["id"]
    assert api.get(f"jobs/{job}/").json()["retried_as"] == retry
    assert f"<dt>Retried as</dt><dd>{link_to(retry)}" in client.get(f"/jobs/{job}/").text
    assert f"<dt>Retry of</dt><dd>{link_to(job)}" in client.get(f"/jobs/{retry}/").text
    assert f"retried as {link_to(retry)}" in client.get("/jobs/").text


def test_jobs_retried_together_in_the_admin_share_the_one_waiting_job(api, admin_client):
    beat(api)
    first, second = cancelled_job(api), cancelled_job(api)
    admin_client.post("/admin/catalog/job/", {"action": "retry", "_selected_action": [first, second]})
    waiting = Job.objects.get(state="queued")
    assert {job.pk for job in waiting.retry_of.all()} == {first, second}
    assert f"{link_to(second)}, {link_to(first)}" in admin_client.get(f"/jobs/{waiting.pk}/").text
