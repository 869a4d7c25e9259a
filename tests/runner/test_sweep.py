"""The generated cases, held against ONNX's checker and against two real implementations."""

import numpy as np
import pytest
from onnx import checker

from runners.backends.base import with_opset
from runners.cases.case import Wanted
from runners.cases.comparison import compare
from runners.cases.expected import Near, specimen
from runners.cases.trial import Trial, trial_of
from runners.suites import sweep
from tests.support import by_case, measured, opmatrix, require_backend


@pytest.fixture(scope="module")
def cases():
    return {case.name: case for case in sweep.cases(Wanted())}


@pytest.fixture(scope="module")
def on_onnx_runtime(cases, tmp_path_factory):
    require_backend("onnxruntime-cpu")
    return by_case(measured(tmp_path_factory.mktemp("sweep"), "onnxruntime-cpu", "--suite=sweep"))


@pytest.mark.thorough
def test_it_covers_nearly_every_triple_and_says_why_not_the_rest(cases):
    covered = len({(case.op, case.version, case.dtype) for case in cases.values()})
    assert covered >= 0.98 * 4528
    listed = opmatrix("gaps").stdout
    assert f"{covered:,} of 4,528" in listed and "Erf-9 (int8, " in listed
    assert "does not fit" not in listed


@pytest.mark.thorough
def test_every_model_passes_the_full_checker_and_zeros_pass_none(cases):
    for name, case in cases.items():
        trial = trial_of(case)
        checker.check_model(with_opset(trial.program, case.opset), full_check=True)
        shaped = list(map(specimen, trial.expected))
        if all(isinstance(output, np.ndarray) and output.size for output in shaped):
            assert compare(trial.expected, list(map(np.zeros_like, shaped))).problem, name


@pytest.mark.thorough
def test_one_op_is_generated_alone_and_the_same(cases):
    alone = list(sweep.cases(Wanted(["Pow"])))
    assert [case.name for case in alone] == [name for name, case in cases.items() if case.op == "Pow"]
    for case in alone:
        assert compare(trial_of(case).inputs, trial_of(cases[case.name]).inputs).problem is None
    assert {case.types.get("T1") for case in alone} >= {"int8", "int64", "float16"}


@pytest.mark.thorough
def test_no_answer_may_fail_anyone_until_a_real_implementation_gives_it(cases, on_onnx_runtime, tmp_path):
    def answer(name):
        version, dtype, form, *_ = name.split(".")
        return version, "float" in dtype, dtype == "bool", form

    confirmed = {answer(name) for name, result in on_onnx_runtime.items() if result["outcome"] == "pass"}
    doubtful = {cases[name].op for name in cases if answer(name) not in confirmed}
    second = measured(tmp_path, "reference", "--suite=sweep", *(f"--op={op}" for op in doubtful))
    confirmed |= {answer(result["case"]) for result in second["results"] if result["outcome"] == "pass"}
    assert [name for name in cases if answer(name) not in confirmed and trial_of(cases[name]).confirmed] == []


def test_an_unconfirmed_answer_fails_nobody():
    trial = Trial(None, [], [], confirmed=False)
    assert [trial.verdict_of(problem, None).outcome for problem in (None, "wrong")] == ["pass", "skipped"]


@pytest.mark.thorough
def test_onnx_runtime_fails_only_where_its_reproductions_show_a_fault(on_onnx_runtime):
    failing = [
        result for result in on_onnx_runtime.values() if result["outcome"] not in ("pass", "unsupported")
    ]
    through_double = {"Pow", "ReduceL1", "ReduceMean", "ReduceProd", "ReduceSum", "ReduceSumSquare"}
    assert {result["op"] for result in failing if result["case"].endswith("wide")} == through_double
    assert {
        (result["op"], result["version"]) for result in failing if result["op"] not in through_double
    } == {
        ("Bernoulli", 15),
        ("Optional", 28),
    }


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("case", "facts"),
    [
        ("LSTM-14.float64.forward", {"outcome": "unsupported"}),
        ("Conv-11.float64.padded", {"outcome": "unsupported", "reason": "type"}),
        ("Conv-11.float32.padded", {"outcome": "pass", "constants": ["W", "B"], "inputs_changed": False}),
        ("Erf-13.float64.vector", {"outcome": "unsupported"}),
        ("Acos-7.float64.vector", {"outcome": "unsupported"}),
        ("MatMul-13.float16.matrix", {"outcome": "pass", "computed_as": "float32"}),
        ("Softmax-13.float16.rows", {"outcome": "pass", "computed_as": "float32"}),
        ("Softmax-11.float32.middle", {"outcome": "pass"}),
        ("LeakyRelu-16.float64.vector", {"outcome": "pass", "opset": 16}),
        ("LeakyRelu-16.float64.vector.newest-opset", {"reason": "stamp", "opset": 19}),
        ("Add-14.float32.vector.newest-opset", {"outcome": "pass", "opset": 28, "ulps": 0.5}),
        ("Pow-15.float32.int64-exponent", {"outcome": "pass"}),
        ("Pow-15.float32.int8-exponent", {"outcome": "unsupported"}),
        ("Clip-13.bfloat16.vector", {"outcome": "unsupported", "reason": "type"}),
    ],
)
def test_known_behaviour_of_onnx_runtime(on_onnx_runtime, case, facts):
    assert {name: on_onnx_runtime[case][name] for name in facts} == facts


@pytest.mark.parametrize(
    ("actual", "ulps", "passes"), [(1 + 2**-22, 2, True), (1 + 2**-21, 4, False), (np.nan, None, False)]
)
def test_an_error_is_counted_in_the_last_place(actual, ulps, passes):
    found = compare([Near(np.ones(1), np.dtype(np.float32), 3)], [np.array([actual], np.float32)])
    assert (found.ulps, found.problem is None) == (ulps, passes)


def test_an_output_that_is_only_less_accurate_does_not_hide_a_wrong_one():
    exact = np.array([1 / 3])
    expected = [Near(exact, exact.dtype, ulps=4)] * 2
    rough = exact.astype(np.float32).astype(np.float64)
    assert "only as accurate" in compare(expected, [rough, exact]).problem
    assert "only as accurate" not in compare(expected, [rough, exact + 1]).problem
