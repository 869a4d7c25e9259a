from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.models import Job
from catalog.queries.forecast import duration_in_words
from tests.server.test_jobs import beat, claim, offer

DEFAULT_BACKENDS = ("onnxruntime-cpu", "openvino-cpu", "reference")


def queue_all(api, **asked):
    jobs = api.post("jobs/batch/", {"backends": [], **asked}).json()["jobs"]
    return [(job["backend"], job["suite"]) for job in jobs]


def queue_one(api, backend, suite):
    return api.post("jobs/", {"backend": backend, "suite": suite}).json()["id"]


def took(job, minutes):
    now = timezone.now()
    Job.objects.filter(pk=job).update(
        state="done", started_at=now - timedelta(minutes=minutes), finished_at=now
    )


def pulse(api):
    return api.client.get("/pulse/").json()


def test_what_fills_the_matrix_comes_first_and_the_slowest_last(api):
    beat(api, *map(offer, DEFAULT_BACKENDS))
    order = queue_all(api)
    assert order[:3] == [
        ("onnxruntime-cpu", "conformance"),
        ("onnxruntime-cpu", "sweep"),
        ("openvino-cpu", "conformance"),
    ]
    assert order.index(("openvino-cpu", "sweep")) < order.index(("onnxruntime-cpu", "determinism"))
    assert order.index(("onnxruntime-cpu", "explore")) < order.index(("openvino-cpu", "fusion"))


def test_a_backend_that_was_slow_here_goes_behind_the_quick_ones(api):
    beat(api, offer("acme"), offer("zeta"))
    took(queue_one(api, "acme", "conformance"), minutes=600)
    order = queue_all(api)
    assert order.index(("zeta", "determinism")) < order.index(("acme", "conformance"))


def test_the_evaluator_is_timed_only_when_timing_is_named(api):
    beat(api, *map(offer, DEFAULT_BACKENDS), measure_new_versions=True)
    assert ("reference", "timing") not in queue_all(api)
    beat(api, offer(version="2"), measure_new_versions=True)
    for_the_new_version = set(Job.objects.filter(version="2").values_list("suite", flat=True))
    assert "sweep" in for_the_new_version
    assert "timing" not in for_the_new_version
    assert queue_all(api, suites=["timing"]) == [("reference", "timing")]


def test_the_pages_say_what_is_measured_and_how_long_is_left(api):
    beat(api, offer("acme"))
    took(queue_one(api, "acme", "sweep"), minutes=8)
    running = queue_one(api, "acme", "conformance")
    queue_one(api, "acme", "sweep")
    claim(api, running)
    api.post(f"jobs/{running}/attempts/1/progress/", {"done": 25, "total": 100})
    Job.objects.filter(pk=running).update(started_at=timezone.now() - timedelta(minutes=1))
    summary = (
        "Measuring conformance on acme (about 3 minutes left). 1 job waits. "
        "All should be done in about 11 minutes."
    )
    assert pulse(api)["forecast"] == summary
    assert pulse(api)["jobs"][1]["text"] == "sweep: queued. It should start in about 3 minutes."
    assert summary in api.client.get("/").text
    assert summary in api.client.get("/jobs/").text


@pytest.mark.parametrize(
    ("second_host", "in_all"), [("gpu-2", "about 4 minutes"), ("gpu-1", "about 8 minutes")]
)
def test_two_workers_halve_the_time_unless_they_share_a_device(api, second_host, in_all):
    beat(api, offer("acme"))
    beat(api, offer("acme"), name="other", host=second_host)
    for suite in ("laws", "sweep"):
        took(queue_one(api, "acme", suite), minutes=4)
        queue_one(api, "acme", suite)
    assert pulse(api)["forecast"].endswith(f"All should be done in {in_all}.")


def test_a_late_job_and_one_that_cannot_start_are_not_promised_away(api):
    beat(api, offer("acme"))
    running = queue_one(api, "acme", "conformance")
    claim(api, running)
    queue_one(api, "reference", "sweep")
    assert pulse(api)["forecast"].endswith("These should be done in about 2 minutes. 1 more cannot start.")
    Job.objects.filter(pk=running).update(started_at=timezone.now() - timedelta(hours=1))
    assert pulse(api)["forecast"].startswith(
        "Measuring conformance on acme (taking longer than expected). How long is left is not known."
    )


def test_backends_that_are_upgraded_together_are_ordered_together(api):
    for version in ("1", "2"):
        beat(api, offer("openvino-cpu", version=version), offer("torch-cpu", version=version))
    order = list(Job.objects.order_by("pk").values_list("backend__slug", "suite"))
    assert order.index(("torch-cpu", "conformance")) < order.index(("openvino-cpu", "explore"))


def test_a_job_that_no_host_can_take_gets_no_promise(api):
    queue_one(api, "reference", "sweep")
    assert pulse(api)["forecast"] == ""
    assert pulse(api)["jobs"][0]["text"] == "sweep: queued. No live host has reference."


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "under a minute"), (55, "about a minute"), (1330, "about 20 minutes"), (7000, "about 2 hours")],
)
def test_a_duration_is_no_more_exact_than_an_estimate(seconds, words):
    assert duration_in_words(seconds) == words
