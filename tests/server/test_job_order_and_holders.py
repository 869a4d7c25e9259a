from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.jobs.scheduling import make_round
from catalog.models import Job, Run, SchedulerRound, Token
from catalog.models.workers import lease
from tests.server.api import Api
from tests.server.test_jobs import REPORT, beat, claim, offer, state
from tests.support import report, result

STEPS = {
    "progress/": {"done": 1, "total": 2},
    "report/": REPORT,
    "imports/junit/?backend=reference&suite=conformance": b'<testsuite><testcase name="a"/></testsuite>',
    "error/": {"error": "It broke."},
    "release/": {},
}


def queue(api, backend="reference", **more):
    return api.post("jobs/", {"backend": backend, **more}).json()["id"]


def claim_oldest(api, announced, worker="gpu-1"):
    return api.post(f"jobs/{announced}/claim/", {"worker": worker, "oldest_first": True}).json()


def token_of(api):
    return Token.objects.filter(pk=Token.objects.with_secret(api.secret).pk)


@pytest.fixture
def held(api):
    beat(api)
    job = queue(api)
    assert claim(api, job).status_code == 200
    return job


def test_a_worker_gets_its_oldest_job_whichever_was_announced(api):
    beat(api, offer(), offer("torch-cpu"))
    not_offered = queue(api, "openvino-cpu")
    jobs = [queue(api, "torch-cpu"), queue(api), queue(api, "torch-cpu", suite="sweep")]
    for job in jobs:
        assert claim_oldest(api, jobs[-1])["job"] == job
        api.post(f"jobs/{job}/attempts/1/error/", {"error": "It broke."})
    assert "yours" in claim_oldest(api, not_offered)["detail"]


def test_the_oldest_job_is_passed_over_while_its_device_is_busy(api, held):
    beat(api, offer(), offer("torch-cuda", place="gpu-0"), name="neighbour", host="gpu-1")
    on_the_cpu = queue(api)
    on_the_gpu = queue(api, "torch-cuda")
    assert claim_oldest(api, on_the_cpu, "neighbour")["job"] == on_the_gpu


def test_the_oldest_job_is_one_that_the_token_is_for(api):
    beat(api, offer(), offer("torch-cpu"))
    queue(api)
    allowed = queue(api, "torch-cpu")
    token_of(api).update(backends=["torch-*"])
    assert claim_oldest(api, allowed)["job"] == allowed


def test_a_job_whose_message_started_another_is_announced_again(api):
    beat(api)
    queue(api)
    announced = queue(api, suite="sweep")
    Job.objects.update(announced_at=timezone.now())
    claim_oldest(api, announced)
    assert Job.objects.get(pk=announced).announced_at is None


def test_a_worker_that_missed_the_answer_to_its_claim_gets_the_same_one(api):
    beat(api)
    job = queue(api)
    assert claim_oldest(api, job) == claim_oldest(api, job) | {"job": job, "attempt": 1}


@pytest.mark.parametrize("step", STEPS)
def test_only_the_token_that_claimed_a_job_acts_on_it(api, held, step):
    route = f"jobs/{held}/attempts/1/{step}"
    before = list(Job.objects.values())
    assert Api("worker").post(route, STEPS[step]).status_code == 409
    assert (list(Job.objects.values()), Run.objects.count()) == (before, 0)
    assert api.post(route, STEPS[step]).status_code in (201, 204)
    assert Api("worker").post(route, STEPS[step]).status_code == 409


def test_another_token_cannot_claim_in_a_workers_name(api):
    beat(api)
    job = queue(api)
    other = Api("worker")
    assert claim(other, job).status_code == 409
    assert claim_oldest(api, job)["job"] == job
    assert "job" not in claim_oldest(other, job)


def test_a_namesake_of_a_silent_worker_does_not_inherit_its_job(api, held, settings):
    settings.LEASE_SECONDS = 0
    other = Api("worker")
    assert beat(other, identity="elsewhere").status_code == 200
    assert other.post(f"jobs/{held}/attempts/1/report/", REPORT).status_code == 409


@pytest.mark.parametrize("fate", ["revoked", "expired", "deleted", "replaced"])
def test_a_worker_hands_in_its_report_with_a_new_token(api, held, fate):
    new = Api("worker")
    {
        "revoked": token_of(api).revoke,
        "expired": lambda: token_of(api).update(expires_at=timezone.now()),
        "deleted": token_of(api).delete,
        "replaced": lambda: beat(new),
    }[fate]()
    assert new.post(f"jobs/{held}/attempts/1/report/", REPORT).status_code == 201


def test_no_lease_runs_out_while_the_database_is_locked_or_away(api, held):
    make_round()
    long_ago = timezone.now() - lease() * 2
    Job.objects.update(heard_at=long_ago)
    SchedulerRound.objects.update(at=long_ago)
    make_round()
    assert state(api, held) == "running"
    Job.objects.update(heard_at=long_ago)
    SchedulerRound.objects.update(at=timezone.now() - timedelta(seconds=25))
    make_round()
    assert state(api, held) == "queued"


def test_a_limited_workers_report_adds_no_op_to_another_backends_score(api, held):
    api.upload(report(result("a", op="Shared"), domain="com.acme"))
    token_of(api).update(backends=["reference"])
    sent = REPORT | {"domain": "com.acme", "results": [result("b", op="Own")]}
    assert api.post(f"jobs/{held}/attempts/1/report/", sent).status_code == 201
    assert api.matrix(domain="com.acme", backend="acme")["backends"][0]["score"]["total"] == 1
