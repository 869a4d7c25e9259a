from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.jobs.scheduling import make_round
from catalog.models import Job, Run, Schedule, Token, Worker
from catalog.models.workers import lease
from runners.fleet.broker import make_app, queue_for
from runners.suites import SUITES
from tests.server.api import Api
from tests.support import report, result

REPORT = report(result("a"), slug="reference", suite="conformance", day=1)


def offer(slug="reference", **fields):
    return {"slug": slug, "suites": list(SUITES), "place": "cpu", "version": "1", **fields}


def beat(api, *offers, name="gpu-1", **fields):
    sent = {"name": name, "host": name, "identity": name, "offers": offers or [offer()], **fields}
    return api.post("workers/heartbeat/", sent)


def queued():
    return sorted(Job.objects.filter(state="queued").values_list("backend__slug", "suite", "ops"))


@pytest.fixture
def job(api):
    beat(api)
    return api.post("jobs/", {"backend": "reference", "suite": "conformance", "ops": ["Add"]}).json()["id"]


def claim(api, job, worker="gpu-1"):
    return api.post(f"jobs/{job}/claim/", {"worker": worker})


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
    assert [api.post(finish, sent).status_code for sent in (REPORT, REPORT, {**REPORT, "key": "x"})] == [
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
        make_round()
        assert state(api, job) == "running"
        Job.objects.update(heard_at=timezone.now() - lease() * 2)
        make_round()
        assert state(api, job) == after
        assert api.post(f"jobs/{job}/attempts/{attempt - 1}/report/", REPORT).status_code == 409
    assert not Run.objects.exists()


def test_a_lost_message_is_sent_again(api, job):
    messages()
    make_round()
    make_round()
    assert messages() == [[job]]
    Job.objects.update(announced_at=timezone.now() - timedelta(minutes=1))
    make_round()
    assert messages() == [[job]]


def test_a_cancelled_job_turns_its_worker_away(api, admin_client, job):
    claim(api, job)
    admin_client.post("/admin/catalog/job/", {"action": "cancel", "_selected_action": job})
    assert state(api, job) == "cancelled"
    assert api.post(f"jobs/{job}/attempts/1/progress/", {"done": 1, "total": 8}).status_code == 409


def test_a_result_that_is_late_counts_unless_another_worker_has_the_job(api, job):
    claim(api, job)
    Job.objects.update(heard_at=timezone.now() - lease() * 2)
    make_round()
    assert api.post(f"jobs/{job}/attempts/1/report/", REPORT).status_code == 201
    assert (state(api, job), claim(api, job).status_code, Run.objects.count()) == ("done", 409, 1)


def test_a_job_goes_only_to_a_host_with_its_backend_and_a_free_device(api, job):
    beat(api, offer("torch-cpu"), name="other")
    beat(api, name="neighbour", host="gpu-1")
    beat(api, offer(place="gpu-1"), name="next-card", host="gpu-1")
    second = api.post("jobs/", {"backend": "reference"}).json()["id"]
    assert [claim(api, job, worker).status_code for worker in ("stranger", "other", "gpu-1")] == [
        409,
        409,
        200,
    ]
    assert [claim(api, second, worker).status_code for worker in ("neighbour", "next-card")] == [409, 200]


def test_a_job_that_no_live_host_can_take_says_so_and_floods_no_broker(api, job):
    assert api.get(f"jobs/{job}/").json()["obstacle"] == ""
    Worker.objects.update(seen_at=timezone.now() - lease())
    assert api.get(f"jobs/{job}/").json()["obstacle"] == "No live host has reference."
    assert all("No live host has reference." in api.client.get(page).text for page in ("/", "/jobs/"))
    assert "silent" in api.client.get("/workers/").text
    messages()
    make_round()
    assert messages() == []


def test_a_restarted_worker_gives_its_job_back_and_a_namesake_is_refused(api, job):
    claim(api, job)
    assert beat(api, identity="elsewhere", starting=True).status_code == 409
    assert state(api, job) == "running"
    beat(api, starting=True)
    assert state(api, job) == "queued"


def test_a_new_version_queues_its_suites_for_the_hosts_that_have_it(api):
    for name in ("gpu-1", "old"):
        beat(api, name=name)
    assert queued() == []
    for version in ("2", "3", "3"):
        beat(api, offer(version=version))
    assert queued() == sorted(("reference", suite, []) for suite in SUITES if suite != "timing")
    newest = Job.objects.first().pk
    assert [claim(api, newest, worker).status_code for worker in ("old", "gpu-1")] == [409, 200]


def test_all_backends_all_suites_or_the_failing_ops(api):
    beat(api, offer(), offer("acme", suites=["nightly"], is_command=True))
    api.upload(report(result("a"), result("m", "fail", "Mul"), slug="reference", suite="sweep"))
    api.upload(report(result("m", "crash", "Mul")))
    assert api.post("jobs/batch/", {"backends": [], "failing": True}).status_code == 201
    assert queued() == [("acme", "nightly", []), ("reference", "sweep", ["Mul"])]
    assert len(api.post("jobs/batch/", {"backends": []}).json()["jobs"]) == len(
        SUITES
    )  # acme's one, less timing
    assert len(queued()) == len(SUITES) + 1
    assert api.post("jobs/", {"backend": "acme", "ops": ["Add"]}).json()["field"] == "ops"


def test_the_page_and_the_admin_start_cancel_and_retry(api, admin_client):
    beat(api)
    assert "Queued 1 job." in admin_client.post("/jobs/start/", {"suite": "laws"}, follow=True).text
    job = Job.objects.get().pk
    admin_client.post(f"/jobs/{job}/cancel/")
    assert admin_client.post(f"/jobs/{job}/retry/").url == f"/jobs/{job + 1}/"
    assert api.post(f"jobs/{job + 1}/retry/", {}).status_code == 409
    assert admin_client.get("/admin/catalog/job/add/").status_code == 200
    admin_client.post("/admin/catalog/job/add/", {"suites": ["laws", "sweep"]})
    assert queued() == [("reference", "laws", []), ("reference", "sweep", [])]


def test_a_commands_log_is_not_for_strangers(api, client, admin_client):
    beat(api, offer("acme", suites=["nightly"], is_command=True))
    job = api.post("jobs/", {"backend": "acme"}).json()["id"]
    claim(api, job)
    api.post(f"jobs/{job}/attempts/1/progress/", {"done": 0, "total": 0, "log": "licence 4711"})
    for address in (f"/jobs/{job}/", f"/jobs/{job}/pulse/", f"/api/v1/jobs/{job}/", "/api/v1/jobs/"):
        assert ["licence 4711" in reader.get(address).text for reader in (client, admin_client)] == [
            False,
            True,
        ]


def test_a_schedule_queues_once_when_it_is_due(api, admin_client):
    beat(api)
    form = {"name": "Nightly", "enabled": "on", "at": "02:00", "days": range(7), "suites": ["laws"]}
    assert admin_client.post("/admin/catalog/schedule/add/", form).status_code == 302
    make_round()
    assert queued() == []
    Schedule.objects.update(counted_from=timezone.now() - timedelta(days=3))
    make_round()
    assert queued() == [("reference", "laws", [])]
    Job.objects.update(state="done")
    make_round()
    assert queued() == []


def test_readiness_needs_a_scheduler(api):
    assert api.client.get("/readyz").json()["scheduler"] is False
    make_round()
    assert api.client.get("/readyz").status_code == 200


def test_a_token_for_some_backends_touches_no_other(api, job):
    limited = Api("upload", "edit", "worker")
    Token.objects.filter(pk=Token.objects.with_secret(limited.secret).pk).update(backends=["acme-*"])
    run = api.upload(REPORT)["id"]
    refused = [
        limited.post("runs/", REPORT),
        limited.delete(f"runs/{run}/"),
        limited.post("imports/junit/?backend=reference", b'<testsuite><testcase name="a"/></testsuite>'),
        limited.put("backends/reference/declaration/", {"format": 1}, 403),
        limited.put("contracts/ai.onnx/Add/", {}, 403),
        limited.post("jobs/", {"backend": "reference"}),
        limited.post(f"jobs/{job}/cancel/", {}),
        claim(limited, job),
        beat(limited, name="other"),
    ]
    assert {answer.status_code for answer in refused} == {403}
    limited.upload(report(result("a"), slug="acme-npu"))
    assert beat(limited, offer(), offer("acme-npu"), name="other").json()["refused"] == ["reference"]


def test_a_token_shows_its_last_use_and_expires(api):
    assert Token.objects.get().last_used_at is None
    api.get("runs/")
    assert Token.objects.get().last_used_at is not None
    Token.objects.update(expires_at=timezone.now())
    assert "expired" in api.upload(REPORT, 401)["detail"]


def test_messages_keep_the_order_of_their_jobs(api, django_capture_on_commit_callbacks):
    messages()
    with django_capture_on_commit_callbacks(execute=True):
        batch = api.post("jobs/batch/", {"backends": ["reference"]}).json()["jobs"]
    assert messages() == [[job["id"]] for job in batch]


def test_a_page_and_its_pulse_keep_the_names_that_a_released_script_looks_for(api):
    activity = api.client.get("/pulse/").json()["stamp"]
    assert f'<div id="content" data-stamp="{activity}"' in api.client.get("/jobs/").text
