"""A backend that computes float32 in a narrower type fails, is told apart from a faulty one, and is timed."""

import sys

import numpy as np
import pytest

from runners.backends import open_backend
from runners.cases.case import Wanted
from runners.cases.expected import specimen
from runners.cases.trial import trial_of
from runners.suites import conformance, sweep
from tests.runner.test_tolerances import answering, sweep_case
from tests.support import by_case, measured, require_backend

NARROW = "module:tests.doubles.narrow"
PRODUCTS = ["MatMul", "Gemm", "Conv", "ConvTranspose"]


@pytest.fixture(autouse=True)
def onnx_runtime(monkeypatch):
    require_backend("onnxruntime-cpu")
    monkeypatch.setattr(sys, "path", list(sys.path))  # a module: backend changes it


def failures(backend, ops, suite=sweep, **options):
    """By op, the narrower types that its failures in float32 are put down to. None stands for a plain one."""
    opened = open_backend(backend, options)
    found = {}
    for case in suite.cases(Wanted(ops)):
        if case.op in ops and case.dtype == "float32" and not case.lowered:
            verdict = suite.judge(opened, case)
            if verdict.outcome == "fail":
                assert (f"only as accurate as {verdict.computed_as}." in verdict.message) == bool(
                    verdict.computed_as
                )
                found.setdefault(case.op, set()).add(verdict.computed_as)
    return found


def test_factors_in_tensorfloat_32_are_found_out():
    assert failures(NARROW, PRODUCTS) == {op: {"tfloat32"} for op in PRODUCTS}


@pytest.mark.thorough
def test_a_float16_device_is_narrowed_where_it_moves_data_cancels_or_overflows():
    ops = ["Transpose", "Sub", "Tan", "Cast", "MatMul"]
    assert failures(f"{NARROW}:npu", ops) == {op: {"float16"} for op in ops}


def test_so_it_is_in_onnxs_cases():
    ops = ["Sub", "MatMul", "LayerNormalization"]
    assert failures(f"{NARROW}:npu", ops, conformance) == {op: {"float16"} for op in ops}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_device_that_does_not_say_so_is_known_by_its_outputs(dtype):
    assert failures(NARROW, ["Softmax"], dtype=dtype) == {"Softmax": {dtype}}


@pytest.mark.parametrize("backend", [NARROW, f"{NARROW}:npu"])
def test_a_narrower_type_excuses_no_real_fault(backend):
    found = failures(backend, ["MatMul", "Exp"], bug="1")
    assert None in found["MatMul"] and None in found["Exp"]


@pytest.mark.parametrize("name", ["MatMul-13.float32.matrix", "Gelu-20.float32.vector"])
def test_a_small_error_alone_is_no_sign_of_a_narrower_type(name):
    case = sweep_case(name)
    output = specimen(trial_of(case).expected[0]) * np.float32(1.0005)
    verdict = sweep.judge(answering([output]), case)
    assert (verdict.outcome, verdict.computed_as, "as accurate" in verdict.message) == ("fail", None, False)


def test_nor_is_a_zero_in_place_of_a_tiny_result():
    case, _ = conformance_case("test_sce_small_loss_float32_sum")
    verdict = conformance.judge(answering([np.zeros((), np.float32)]), case)
    assert (verdict.outcome, verdict.computed_as) == ("fail", None)


@pytest.mark.thorough
def test_a_narrowed_case_fails_and_is_timed(tmp_path):
    report = measured(tmp_path, NARROW, "--suite=timing", "--case=MatMul.float32.2^12")
    (result,) = report["results"]
    assert (result["outcome"], result["computed_as"], len(report["timings"])) == ("fail", "tfloat32", 1)


@pytest.mark.thorough
def test_a_faulty_one_is_not(tmp_path):
    report = measured(
        tmp_path, f"{NARROW}:npu", "--option=bug=1", "--suite=timing", "--case=Gemm.float32.2^12"
    )
    assert (report["results"][0]["outcome"], report["timings"]) == ("fail", [])


@pytest.mark.thorough
def test_large_cases_are_narrowed_across_a_step_too(tmp_path):
    """Among so many values, some lie within float16's rounding of a whole number."""
    report = measured(tmp_path, f"{NARROW}:npu", "--suite=determinism", "--op=Floor", "--op=Sub")
    assert {(result["outcome"], result["computed_as"]) for result in report["results"]} == {
        ("fail", "float16")
    }
    assert {observed["class"] for observed in report["determinism"]} == {"Deterministic"}


@pytest.mark.thorough
def test_openvino_in_bfloat16(tmp_path):
    require_backend("openvino-cpu")
    name = "MatMul-13.float32.matrix"
    report = measured(
        tmp_path, "openvino-cpu", "--option=INFERENCE_PRECISION_HINT=bf16", "--suite=sweep", f"--case={name}"
    )
    if "avx512_bf16" not in report["backend"]["capabilities"]:
        pytest.skip("This processor has no bfloat16")
    assert (by_case(report)[name]["outcome"], by_case(report)[name]["computed_as"]) == ("fail", "bfloat16")


def conformance_case(name):
    case = next(case for case in conformance.cases(Wanted()) if case.name == name)
    return case, trial_of(case).expected_values[0].copy()


def test_a_wrong_whole_number_is_no_mark_of_a_type_that_holds_the_right_one_too():
    case, output = conformance_case("test_basic_conv_with_padding")
    output.flat[output.argmax()] -= 1
    verdict = conformance.judge(answering([output]), case)
    assert (verdict.outcome, verdict.computed_as) == ("fail", None)


def test_large_results_excuse_no_wrong_small_ones_where_nothing_is_summed():
    case, output = conformance_case("test_pow")
    backend = answering([np.where(output < 3, 0, output)])
    backend.narrow_floats = ["float16"]
    verdict = conformance.judge(backend, case)
    assert (verdict.outcome, verdict.computed_as) == ("fail", None)


def test_tensorfloat_32_excuses_nothing_in_float64():
    case = sweep_case("MatMul-13.float64.matrix")
    backend = answering([specimen(trial_of(case).expected[0]) * 1.0005])
    backend.narrow_floats = ["tfloat32"]
    verdict = sweep.judge(backend, case)
    assert (verdict.outcome, verdict.computed_as) == ("fail", None)
