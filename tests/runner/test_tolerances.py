"""An error just within each of the manual's tolerances passes, and one just beyond it fails."""

import math
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from runners.cases.case import Wanted
from runners.cases.comparison import compare
from runners.cases.expected import Draws
from runners.cases.trial import trial_of
from runners.model_check.trial import compared
from runners.suites import conformance, sweep


def answering(outputs):
    loaded = SimpleNamespace(run=lambda inputs: outputs, computed_as=lambda dtype: None)
    return SimpleNamespace(load=lambda model: loaded)


def sweep_case(name):
    return next(case for case in sweep.cases(Wanted(cases=[name])) if case.name == name)


def last_place(size, dtype):
    return 2.0 ** math.floor(math.log2(size)) * float(ml_dtypes.finfo(dtype).eps)


def the_result(result, inputs):
    return abs(result)


def at_least_one(result, inputs):
    return max(abs(result), 1)


def its_terms(result, inputs):
    return np.abs(inputs[0][0].astype(float)).sum()


@pytest.mark.parametrize(
    ("name", "ulps", "size", "unit"),
    [
        ("Mul-14.float32.vector", 3, the_result, np.float32),
        ("Mul-14.float16.vector", 3, the_result, np.float16),
        ("ReduceSum-13.float32.rows", 4 + 2 * math.sqrt(67) + 67 / 64, its_terms, np.float32),
        ("Exp-13.bfloat16.vector", 8, the_result, ml_dtypes.bfloat16),
        ("Exp-13.float16.vector", 16, the_result, np.float16),
        ("Exp-13.float32.vector", 2**10, the_result, np.float32),
        ("Exp-13.float64.vector", 2**16, the_result, np.float64),
        ("Tanh-13.float32.vector", 2**10, at_least_one, np.float32),
        ("Sin-22.float32.vector", 2**12, at_least_one, np.float32),
        ("Gelu-20.float64.vector", 2**10, at_least_one, np.float32),
        ("Cast-13.float32.to-float16", 1, the_result, np.float16),
    ],
)
def test_the_sweep(name, ulps, size, unit):
    case = sweep_case(name)
    trial = trial_of(case)
    (expected,) = trial.expected
    right = expected.values.flat[0]
    step = last_place(size(right, trial.inputs), unit)

    def outcome(error):
        output = expected.values.astype(expected.dtype)
        output.flat[0] = right + error * step * np.sign(right)
        return sweep.judge(answering([output]), case).outcome

    margin = 0.51  # storing the output rounds it by up to half a unit
    assert (outcome(ulps - margin), outcome(ulps + margin)) == ("pass", "fail")


@pytest.mark.parametrize("name", ["Transpose-21.float32.vector", "Relu-14.float64.vector"])
def test_moved_data_may_not_be_off_at_all(name):
    op_and_type = name.rpartition(".")[0]
    case = next(case for case in sweep.cases(Wanted(cases=[name])) if case.name.startswith(op_and_type))
    (expected,) = trial_of(case).expected
    output = expected.copy()
    output.flat[output.argmax()] = np.nextafter(output.max(), np.inf, dtype=output.dtype)
    outcomes = [sweep.judge(answering([answer]), case).outcome for answer in (expected, output)]
    assert outcomes == ["pass", "fail"]


@pytest.mark.parametrize(("share_of_ones", "is_right"), [(0.54, True), (0.545, False)])
def test_draws(share_of_ones, is_right):
    """Of 10,000 draws the bound allows 3.3%, and rounding 1% more."""
    draws = (np.arange(10_000) < 10_000 * share_of_ones).astype(np.float32)
    expected = Draws(draws.shape, draws.dtype, [0, 1], [0.5, 1], only_points=True)
    assert (compare([expected], [draws]).problem is None) == is_right


@pytest.fixture(scope="module")
def node_cases():
    return {case.name: case for case in conformance.cases(Wanted())}


@pytest.mark.parametrize(
    ("name", "within", "beyond"),
    [
        ("test_exp", 0.9e-3, 1.1e-3),
        ("test_cast_FLOAT_to_BFLOAT16", 2**-7, 3 * 2**-7),
    ],
)
def test_onnxs_cases(node_cases, name, within, beyond):
    (expected,) = trial_of(node_cases[name]).expected_values

    def outcome(share):
        output = expected.copy()
        output.flat[0] = float(expected.flat[0]) * (1 + share)
        return conformance.judge(answering([output]), node_cases[name]).outcome

    assert (outcome(within), outcome(beyond)) == ("pass", "fail")


@pytest.mark.parametrize(("epsilons", "outcome"), [(7.5, "pass"), (8.5, "fail")])
def test_a_transforms_empty_bin(node_cases, epsilons, outcome):
    (expected,) = trial_of(node_cases["test_dft"]).expected_values
    output = expected.copy()
    output.flat[np.abs(expected).argmin()] += epsilons * np.finfo(np.float32).eps * np.abs(expected).max()
    assert conformance.judge(answering([output]), node_cases["test_dft"]).outcome == outcome


@pytest.mark.parametrize(("dtype", "share"), [(np.float64, 1e-6), (np.float32, 1e-3), (np.float16, 3e-2)])
def test_two_backends_outputs_of_a_model(dtype, share):
    def agrees(factor):
        return compared([np.array([1, 0], dtype)], [np.array([1, factor * share], dtype)])[1]

    assert (agrees(0.9), agrees(1.1)) == (True, False)


@pytest.mark.parametrize(
    ("name", "dtype", "like", "ulps", "size"),
    [
        ("Exp-13.float32.vector", "float16", np.float16, 16, the_result),
        ("Exp-13.float32.vector", "bfloat16", ml_dtypes.bfloat16, 8, the_result),
        ("MatMul-13.float32.matrix", "tfloat32", np.float16, 4, None),
    ],
)
def test_a_narrower_type(name, dtype, like, ulps, size):
    case = sweep_case(name)
    trial = trial_of(case)
    (expected,) = trial.expected
    right = expected.values.flat[0]
    step = last_place(size(right, trial.inputs) if size else expected.scale.flat[0], like)

    def computed_as(error):
        output = expected.values.astype(np.float32)
        output.flat[0] = right + error * step
        backend = answering([output])
        backend.narrow_floats = [dtype]
        return sweep.judge(backend, case).computed_as

    assert (computed_as(0.95 * ulps), computed_as(1.3 * ulps)) == (dtype, None)
