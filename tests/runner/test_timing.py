import json
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from runners.backends.base import Resident
from runners.backends.devices import Device
from runners.cases.case import Verdict, Wanted
from runners.checks.timing import examining, sampling, starvation
from runners.documents import Timing
from runners.measuring.probing import default_slug
from runners.sandbox.device_lock import holding
from runners.sandbox.process import Stopped
from runners.sources.onnx.timed_ops import PRIMITIVES, versions_of
from runners.suites.timing import cases, examine
from tests.support import by_case, measured, opmatrix


def test_it_has_sixty_ops_at_three_sizes_and_a_fourth_on_a_gpu():
    here = list(cases(Wanted()))
    on_gpu = list(cases(Wanted(on_gpu=True)))
    ops = {case.op for case in here if versions_of(case)}
    assert len(ops) >= 60 and ops >= set(PRIMITIVES)
    assert (len(here), len(on_gpu)) == (len(ops) * 2 * 3, len(ops) * 2 * 4)


@pytest.mark.thorough
def test_a_wrong_case_has_no_timing(tmp_path):
    chosen = ["--case=Abs.float32.2^12", "--case=Neg.float32.2^12"]
    report = measured(
        tmp_path, "module:tests.doubles.relaxed", "--option=fault=race", "--suite=timing", *chosen
    )
    assert [result["outcome"] for result in by_case(report).values()] == ["fail", "pass"]
    assert [(timed["op"], len(timed["samples"]) >= 5) for timed in report["timings"]] == [("Neg", True)]


class QueueingDevice:
    """A run only queues its kernel. It keeps its own clock, so that a busy host changes nothing."""

    launch_seconds = 1e-6

    def __init__(self, kernel_seconds):
        self.kernel_seconds = kernel_seconds
        self.now = self.idle_at = 0.0

    def run(self):
        self.now += self.launch_seconds
        self.idle_at = max(self.idle_at, self.now) + self.kernel_seconds

    def wait(self):
        self.now = max(self.now, self.idle_at)


def sampled_on(device, monkeypatch):
    monkeypatch.setattr(sampling, "time", SimpleNamespace(perf_counter=lambda: device.now))
    monkeypatch.setattr("runners.checks.timing.host._loop", lambda: 3e-5)
    monkeypatch.setattr(sampling, "_host", sampling.Host())
    return sampling.sample(Resident(device.run, device.wait, outputs=list))


@pytest.mark.parametrize("kernel_seconds", [1e-5, 1e-3, 0.5])
def test_a_sample_ends_when_the_device_has_finished(monkeypatch, kernel_seconds):
    seconds = sampled_on(QueueingDevice(kernel_seconds), monkeypatch).seconds
    assert (min(seconds), max(seconds)) == pytest.approx((kernel_seconds, kernel_seconds), rel=0.01)


@pytest.mark.parametrize(
    ("cores_of_others", "shares_waited", "is_starved"),
    [(1, [0.5, 0.5], True), (0.1, [0.5, 0.5], False), (30, [0.1], False), (30, [0.01] * 64, False)],
)
def test_starving_takes_both_a_threads_wait_and_another_program(
    monkeypatch, cores_of_others, shares_waited, is_starved
):
    device = QueueingDevice(7e-3)
    monkeypatch.setattr(starvation, "time", SimpleNamespace(monotonic=lambda: device.now))
    monkeypatch.setattr(starvation, "_seconds_used_by_others", lambda: cores_of_others * device.now)
    monkeypatch.setattr(
        starvation, "_seconds_waited", lambda: dict(enumerate(share * device.now for share in shares_waited))
    )
    assert sampled_on(device, monkeypatch).cpu_starved == is_starved


def test_a_long_wait_for_calm_hides_no_starving(monkeypatch):
    """Only one thread runs during that wait, so it finds a core."""
    monkeypatch.setattr(starvation, "time", SimpleNamespace(monotonic=iter([0, 5.2]).__next__))
    monkeypatch.setattr(starvation, "_seconds_used_by_others", iter([0, 5.2]).__next__)
    monkeypatch.setattr(starvation, "_seconds_waited", iter([{}, {"1": 0.15}]).__next__)
    assert sampled_on(QueueingDevice(7e-3), monkeypatch).cpu_starved


def test_a_host_that_hides_its_counters_is_still_timed(monkeypatch, tmp_path):
    monkeypatch.setattr(starvation, "Path", lambda name: tmp_path / name.lstrip("/"))
    assert not sampled_on(QueueingDevice(1e-3), monkeypatch).cpu_starved


@pytest.mark.parametrize(
    ("seconds", "cpu_starved", "outcome"),
    [(0.04, True, "pass"), (0.04, False, "skipped"), (1, True, "skipped")],
)
def test_a_wait_for_a_core_gets_no_larger_size_skipped(monkeypatch, seconds, cpu_starved, outcome):
    timing = Timing(case="any", samples=[seconds], cpu_starved=cpu_starved)
    monkeypatch.setattr(examining, "_timed", lambda *_: Verdict("pass", timing=timing))
    by_name = {case.name: case for case in cases(Wanted())}
    pool = SimpleNamespace(notes={})
    examine(pool, by_name["MatMul.float32.2^16"])
    assert examine(pool, by_name["MatMul.float32.2^20"]).outcome == outcome


@pytest.fixture
def one_crowded_core():
    """This process's children share one core with two busy loops."""
    if sys.platform != "linux":
        pytest.skip("Only Linux counts the wait for a core")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    yield
    for loop in loops:
        loop.kill()
        loop.wait()
    os.sched_setaffinity(0, cores)


@pytest.mark.thorough
def test_a_timing_beside_busy_programs_is_marked_as_starved(tmp_path, one_crowded_core):
    out = tmp_path / "report.json"
    finished = opmatrix("run", "reference", "--suite=timing", "--case=Exp.float32.2^20", "--out", out)
    assert "1 of 1 timings were starved" in finished.stdout, finished.stderr
    assert [timed["cpu_starved"] for timed in json.loads(out.read_text())["timings"]] == [True]


@pytest.mark.parametrize(("first", "second"), [(True, True), (True, False), (False, True)])
def test_a_timing_run_shares_its_device_with_no_other(tmp_path, monkeypatch, first, second):
    def give_up():
        raise Stopped

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    entered = threading.Event()
    with holding("gpu-0", alone=first, keep_waiting=give_up):
        with pytest.raises(Stopped), holding("gpu-0", alone=second, keep_waiting=give_up):
            pass
        with holding("gpu-1", alone=second, keep_waiting=give_up):
            entered.set()
    assert entered.is_set()


@pytest.mark.parametrize(
    ("device", "options", "slug"),
    [
        ("NVIDIA H100 80GB HBM3", {"device_index": "1"}, "torch-cuda-h100"),
        ("NVIDIA GeForce RTX 5080", {"deterministic": "1"}, "torch-cuda-rtx-5080-deterministic-1"),
    ],
)
def test_a_gpus_model_and_the_options_make_the_column(device, options, slug):
    assert default_slug("torch-cuda", options, Device(device)) == slug
