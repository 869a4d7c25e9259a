"""The suite's own judgement, on backends whose answers the test dictates."""

from types import SimpleNamespace

import numpy as np
import pytest

from runners.cases.cache import cached_cases
from runners.cases.case import Wanted
from runners.cases.trial import trial_of
from runners.suites import conformance


@pytest.fixture(scope="module")
def cases():
    return {case.name: case for case in conformance.cases(Wanted())}


def judged(case, compute):
    loaded = SimpleNamespace(run=lambda inputs: compute(*inputs), computed_as=lambda dtype: None)
    return conformance.judge(SimpleNamespace(load=lambda model: loaded), case)


def expected_of(case):
    return trial_of(case).expected_values


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("test_add_bcast", ("ai.onnx", "Add", 14, 14, "float32", {"T": "float32"}, False)),
        (
            "test_where_long_example",
            ("ai.onnx", "Where", 16, 16, "int64", {"B": "bool", "T": "int64"}, False),
        ),
        (
            "test_pow_types_int64_float32",
            ("ai.onnx", "Pow", 15, 15, "int64", {"T": "int64", "T1": "float32"}, False),
        ),
        ("test_and2d", ("ai.onnx", "And", 7, 7, "bool", {"T": "bool", "T1": "bool"}, False)),
        ("test_constant", ("ai.onnx", "Constant", 25, 25, "float32", {"T": "float32"}, False)),
        (
            "test_identity_sequence",
            ("ai.onnx", "Identity", 25, 25, "seq(float32)", {"V": "seq(float32)"}, False),
        ),
        ("test_relu_expanded_ver18", ("ai.onnx", "Relu", 14, 18, "float32", {"T": "float32"}, True)),
        ("test_ai_onnx_ml_binarizer", ("ai.onnx.ml", "Binarizer", 1, 1, "float32", {"T": "float32"}, False)),
    ],
)
def test_a_case_knows_what_it_tries(cases, name, facts):
    case = cases[name]
    assert (case.domain, case.op, case.version, case.opset, case.dtype, case.types, case.lowered) == facts


def test_every_node_case_is_there(cases):
    assert (len(cases), sum(case.lowered for case in cases.values())) == (2228, 653)


def test_no_case_passes_on_zeros_unless_zeros_are_right(cases):
    def zeroed(value):
        return [zeroed(element) for element in value] if isinstance(value, list) else np.zeros_like(value)

    def is_zero(value):
        return all(map(is_zero, value)) if isinstance(value, list) else not value.astype(bool).any()

    def is_fooled(case):
        expected = expected_of(case)
        return not is_zero(expected) and judged(case, lambda *inputs: zeroed(expected)).outcome == "pass"

    assert [name for name, case in cases.items() if is_fooled(case)] == []


def draws(shape):
    return np.random.default_rng(5).random(shape)


@pytest.mark.parametrize(
    ("compute", "outcome"),
    [
        (lambda p: draws(p.shape) < p, "pass"),
        (lambda p: draws(p.shape) > p, "fail"),
        (lambda p: draws(p.shape) < p.mean(), "fail"),
        (lambda p: draws(p.shape) < p - 0.02, "fail"),
        (lambda p: p > 0.5, "fail"),
        (lambda p: p, "fail"),
    ],
)
def test_bernoulli_is_judged_by_its_distribution(cases, compute, outcome):
    assert judged(cases["test_bernoulli_seed"], lambda p: [compute(p).astype(p.dtype)]).outcome == outcome


def test_a_backend_is_not_blamed_for_onnxs_inverted_lowering_of_bernoulli(cases):
    verdict = judged(cases["test_bernoulli_expanded"], lambda p: [(draws(p.shape) > p).astype(p.dtype)])
    assert verdict.outcome == "skipped"


@pytest.mark.parametrize(
    ("keep_chance", "scale", "honest_mask", "outcome"),
    [(0.25, 4, True, "pass"), (0.75, 4, True, "fail"), (0.25, 1, True, "fail"), (0.25, 4, False, "fail")],
)
def test_training_dropout_is_judged_by_rate_scale_and_mask(cases, keep_chance, scale, honest_mask, outcome):
    def dropout(data, ratio, training):
        kept = draws(data.shape) < keep_chance
        return [data * kept * scale, kept if honest_mask else kept[::-1]]

    assert judged(cases["test_training_dropout_mask"], dropout).outcome == outcome


@pytest.mark.parametrize(
    ("name", "index", "change", "outcome"),
    [
        ("test_dft", 101, 2e-4, "pass"),  # rounding noise, beside bins of up to 950
        ("test_dft", 101, 0.01, "fail"),
        ("test_cast_FLOAT_to_INT4", 24, 7, "pass"),  # 15 does not fit, so the result is undefined
        ("test_cast_FLOAT_to_INT4", 16, -1, "fail"),  # 7 does
        ("test_cast_INT4_to_INT8", 0, 1, "fail"),
        ("test_quantizelinear_uint16", 2, -1, "pass"),
        ("test_quantizelinear", 1, 1, "fail"),
        ("test_max_float16", 0, 2 * 2**-9, "pass"),
        ("test_max_float16", 0, 4 * 2**-9, "fail"),
        ("test_logsoftmax_small_log_probability_float32_axis_0", 0, 3e-8, "fail"),  # atol is 0 on purpose
    ],
)
def test_an_allowance_is_narrow_and_is_said_aloud(cases, name, index, change, outcome):
    (expected,) = expected_of(cases[name])
    changed = expected.astype(np.float64)
    changed.flat[index] += change
    verdict = judged(cases[name], lambda *inputs: [changed.astype(expected.dtype)])
    assert verdict.outcome == outcome
    assert "expected" in verdict.message


def test_the_cache_follows_every_file_of_the_runner_and_survives_damage(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("runners.cases.cache._RUNNER", tmp_path / "runners")
    source = tmp_path / "runners/any/folder/source.py"
    generated = []
    source.parent.mkdir(parents=True)

    def load():
        return list(cached_cases("trial", lambda: generated.append(1) or [cases["test_abs"]]))

    source.write_text("one")
    assert (load(), load(), len(generated)) == ([cases["test_abs"]], [cases["test_abs"]], 1)
    next(tmp_path.glob("opmatrix/trial-*")).write_bytes(b"\x91cut short")
    assert (load(), len(generated)) == ([cases["test_abs"]], 2)
    source.write_text("two")
    assert (load(), len(generated)) == ([cases["test_abs"]], 3)
