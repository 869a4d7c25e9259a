"""Kernels and modules whose tensors live on a device."""

import subprocess
import sys

import numpy as np
import pytest

from runners.backends import open_backend
from runners.backends.kernels.guards import GuardedTensor, StrayWrite
from runners.cases.case import Wanted
from runners.checks.correctness import check
from runners.checks.timing import sampling
from runners.sources.kernels.forms import Form
from runners.sources.kernels.requests import FormsRequest, TrialRequest
from runners.sources.onnx.timed_ops import versions_of
from runners.suites import conformance, sweep, timing
from tests.doubles import queued
from tests.runner.test_tolerances import sweep_case
from tests.support import ROOT, by_case, measured, opmatrix

MODULE, KERNELS = "module:tests.doubles.queued", "kernels:tests.doubles.queued:kernels"


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def module_and_trial():
    case = next(case for case in timing.cases(Wanted()) if case.name == "Neg.float32.2^12")
    return open_backend(MODULE, {"device": "QUEUE"}), versions_of(case)[0].trial(2**12)


def kernels_and_trial():
    backend = open_backend(KERNELS, {})
    return backend, TrialRequest("negative", "float32", Form((33,))).execute(backend)


@pytest.mark.parametrize("make", [module_and_trial, kernels_and_trial])
def test_a_timed_run_moves_nothing_and_its_sample_waits_for_the_device(make):
    backend, trial = make()
    assert (check(backend, trial, "float32").outcome, backend.device.is_gpu) == ("pass", True)
    resident = backend.load(trial.program).resident(trial.inputs)
    queued.transfers.clear()
    seconds = sampling.sample(resident).seconds
    assert (queued.transfers, queued.queue, min(seconds) >= queued.KERNEL_SECONDS) == ([], [], True)
    assert trial.verdict(resident.outputs(), None).outcome == "pass"


def test_a_module_gives_its_own_reason_and_is_seen_to_change_an_input():
    backend = open_backend(MODULE, {"device": "QUEUE"})
    refused = sweep.judge(backend, sweep_case("Abs-13.float32.vector"))
    assert (refused.outcome, refused.reason) == ("unsupported", "type")
    assert sweep.judge(backend, sweep_case("Relu-14.float32.vector")).inputs_changed


def test_what_the_hooks_cannot_carry_is_no_error_of_a_module():
    case = next(case for case in conformance.cases(Wanted()) if case.name == "test_string_concat")
    assert conformance.judge(open_backend(MODULE, {"device": "QUEUE"}), case).outcome == "skipped"


@pytest.mark.thorough
def test_a_device_that_an_earlier_case_has_spoiled_costs_no_later_one(tmp_path):
    assert {result["outcome"] for result in measured(tmp_path, KERNELS)["results"]} == {"pass"}


def test_arrays_without_views_get_no_case_that_claims_one():
    forms = FormsRequest("negative", for_conformance=True).execute(open_backend(KERNELS, {}))
    assert forms and not any(form.layout for form in forms)


def test_arrays_that_can_only_be_sliced_are_guarded_after_their_end():
    class Arrays:
        to_device = to_host = staticmethod(np.copy)

    guarded = GuardedTensor(Arrays(), np.ones((2, 3), np.float32), "", position=2)
    assert guarded.read().tolist() == [[1, 1, 1]] * 2
    guarded.tensor.base[6] = 1
    with pytest.raises(StrayWrite, match="argument 2, after its end"):
        guarded.read()


@pytest.mark.thorough
def test_a_module_on_a_device_is_timed_and_so_is_its_reproduction(tmp_path):
    words = ["--suite=timing", "--option=device=QUEUE"]
    report = measured(tmp_path, MODULE, "--case=Neg.float32.2^12", *words)
    assert (report["results"][0]["message"], len(report["timings"])) == ("", 1)
    opmatrix("reproduce", MODULE, "Neg.float32.2^12", *words, "--out", tmp_path).check_returncode()
    script = subprocess.run(
        [sys.executable, tmp_path / "reproduce.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert (script.returncode, "It passes.\nA run takes" in script.stdout) == (0, True), script


@pytest.mark.thorough
def test_arrays_that_cannot_copy_are_told_what_cost_classes_need(tmp_path):
    report = measured(tmp_path, KERNELS, "--suite=timing", "--case=(copy).float32.2^12")
    result = by_case(report)["(copy).float32.2^12"]
    assert (result["outcome"], "a `copy` in the arrays" in result["message"]) == ("skipped", True)
