"""The server's side of a job that passed its deadline and handed in a partial run."""

import pytest

from tests.server.test_jobs import beat, claim
from tests.support import report, result

ASKED = {"backend": "reference", "suite": "conformance"}
LEFT = "?cases_total=3&next_case=b"


def made(*results, **fields):
    return report(*results, slug="reference", suite="conformance", **fields)


def start(api, **more):
    """A new job's id, and the order that its worker gets."""
    job = api.post("jobs/", ASKED | more).json()["id"]
    return job, claim(api, job).json()


def finish(api, job, document, parameters=""):
    return api.post(f"jobs/{job}/attempts/1/report/{parameters}", document)


@pytest.fixture
def job(api):
    beat(api)
    api.upload(made(result("a"), result("b", op="Mul"), result("c", "fail", op="Sub"), day=1))
    job, _ = start(api)
    assert finish(api, job, made(result("a"), day=2, partial=True), LEFT).status_code == 201
    return api.get(f"jobs/{job}/").json()


def test_the_api_and_the_pages_say_how_far_it_came(api, job):
    facts = [job[name] for name in ("state", "out_of_time", "cases_done", "cases_total", "error")]
    assert facts == ["done", True, 1, 3, "It ran out of time, so its run is partial: 1 of 3 cases."]
    for page in (f"/jobs/{job['id']}/", "/jobs/", f"/runs/{job['run']}/", "/backends/reference/"):
        text = api.client.get(page).text
        assert "out of time" in text and "1 of 3" in text, page


def test_the_other_cases_keep_their_results_and_the_gate_does_not_pass(api, job):
    assert [api.cell(op, "reference")["measured"] for op in ("Mul", "Sub")] == ["full", "failing"]
    diff = api.get(f"runs/{job['run']}/diff/").json()
    assert (diff["gate"], diff["missing"]) == ("incomplete", [])
    assert "ran out of time after 1 of 3 cases" in api.client.get("/compare/", {"head": job["run"]}).text


def test_the_next_job_like_it_begins_where_it_ended(api, job):
    of_one_op, order = start(api, ops=["Add"])
    assert "first_case" not in order
    finish(api, of_one_op, made(result("a"), day=3, partial=True))
    retry = api.post(f"jobs/{job['id']}/retry/", {}).json()["id"]
    assert claim(api, retry).json()["first_case"] == "b"
    finish(api, retry, made(result("a"), result("b"), result("c"), day=4))
    assert api.get(f"jobs/{retry}/").json()["out_of_time"] is False
    assert "first_case" not in start(api)[1]


@pytest.mark.parametrize(
    ("partial", "parameters"), [(False, LEFT), (True, "?cases_total=1&next_case=b"), (True, "?cases_total=3")]
)
def test_parameters_that_do_not_fit_the_report_are_refused(api, partial, parameters):
    beat(api)
    job, _ = start(api)
    assert finish(api, job, made(result("a"), partial=partial), parameters).status_code == 400
    assert api.get(f"jobs/{job}/").json()["state"] == "running"
