from datetime import timedelta

import pytest
from django.utils import timezone

from catalog import jobs
from catalog.models import Job, Run
from runners.broker import make_app, queue_for
from tests.support import report, result

REPORT = report(result("a"), slug="reference", suite="conformance", day=1)


@pytest.fixture
def job(api):
    return api.post("jobs/", {"backend": "reference", "suite": "conformance", "ops": ["Add"]}).json()["id"]


def claim(api, job):
    return api.post(f"jobs/{job}/claim/", {"worker": "gpu-1"})


def state(api, job):
    return api.get(f"jobs/{job}/").json()["state"]


def messages():
    with (
        make_app().connection_for_read() as connection,
        connection.SimpleQueue(queue_for("reference"), no_ack=True) as queue,
    ):
        return [queue.get_nowait().payload[0] for _ in range(queue.qsize())]


def test_a_job_goes_from_queued_to_done_with_exactly_one_run(api, job):
    assert state(api, job) == "queued"
    assert claim(api, job).json() == {
        "backend": "reference",
        "suite": "conformance",
        "ops": ["Add"],
        "attempt": 1,
    }
    assert claim(api, job).status_code == 409
    api.post(f"jobs/{job}/attempts/1/progress/", {"done": 3, "total": 8})
    assert api.client.get("/pulse/").json()["jobs"][0]["text"] == "conformance: 3 / 8 cases"
    finish = f"jobs/{job}/attempts/1/report/"
    assert [api.post(finish, each).status_code for each in (REPORT, REPORT, {**REPORT, "key": "x"})] == [
        201,
        200,
        409,
    ]
    shown = api.get(f"jobs/{job}/").json()
    assert (shown["state"], shown["run"]) == ("done", Run.objects.get().pk)


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        ({"backend": "module:os"}, "backend"),
        ({"backend": "reference", "suite": "nightly"}, "suite"),
        ({"backend": "reference", "ops": ["Addd"]}, "ops"),
        ({"backend": "reference", "ops": [None]}, "ops[0]"),
    ],
)
def test_a_job_names_only_what_a_worker_can_offer(api, asked, field):
    answer = api.post("jobs/", asked)
    assert (answer.status_code, answer.json()["field"], Job.objects.count()) == (400, field, 0)


def test_a_job_that_is_already_waiting_is_not_queued_twice(api, job):
    again = api.post("jobs/", {"backend": "reference", "ops": ["Add"]})
    assert (again.status_code, again.json()["id"]) == (200, job)
    assert api.post("jobs/", {"backend": "reference"}).status_code == 201


def test_a_workers_token_cannot_write_another_column(api, job):
    claim(api, job)
    assert (
        api.post(f"jobs/{job}/attempts/1/report/", {**REPORT, "backend": {"slug": "acme"}}).status_code == 400
    )
    assert (state(api, job), Run.objects.count()) == ("running", 0)


def test_a_failed_job_says_why_on_its_card(api, job):
    claim(api, job)
    api.post(f"jobs/{job}/attempts/1/error/", {"error": "reference cannot start."})
    assert state(api, job) == "errored"
    assert "Its last job failed: reference cannot start." in api.client.get("/").text


def test_a_silent_worker_loses_its_job_a_bounded_number_of_times(api, job):
    for attempt, after in enumerate(["queued", "queued", "errored"], start=1):
        claim(api, job)
        jobs.tend()
        assert state(api, job) == "running"
        Job.objects.update(heard_at=timezone.now() - jobs.LEASE * 2)
        jobs.tend()
        assert state(api, job) == after
        assert api.post(f"jobs/{job}/attempts/{attempt}/report/", REPORT).status_code == 409
    assert not Run.objects.exists()


def test_a_lost_message_is_sent_again(api, job):
    messages()
    jobs.tend()
    jobs.tend()
    assert messages() == [[job]]
    Job.objects.update(announced_at=timezone.now() - timedelta(minutes=1))
    jobs.tend()
    assert messages() == [[job]]


def test_a_cancelled_job_turns_its_worker_away(api, admin_client, job):
    claim(api, job)
    admin_client.post("/admin/catalog/job/", {"action": "cancel", "_selected_action": job})
    assert state(api, job) == "cancelled"
    assert api.post(f"jobs/{job}/attempts/1/progress/", {"done": 1, "total": 8}).status_code == 409
