"""Gives one conformance case its verdict."""

import pickle
import re

import numpy as np

from runners.backends.base import Array, Backend, Value, narrow_floats_of
from runners.suites.attempt import NoOutputs, attempt, emulation
from runners.suites.base import Case, Verdict
from runners.suites.compare import difference
from runners.suites.conformance.example import Example
from runners.suites.conformance.randomness import is_random, judge_draws
from runners.suites.conformance.tolerances import allowance, stated_tolerance
from runners.suites.exhibit import ModelExhibit
from runners.suites.generated.expected import Expected, Near
from runners.suites.narrowing import Computation, is_wide_float, narrowed, narrower_type

_NARROW_ULPS = 4  # in a narrower type's last place
_SUMS = re.compile(
    "MatMul|Gemm|Conv|Einsum|Attention|LSTM|GRU|RNN|Reduce|Sum|Mean|Norm|Loss|Pool|Resize|Sample|Grid|Roi|FT|Det"
)


def judge_case(backend: Backend, case: Case) -> Verdict:
    example: Example = pickle.loads(case.payload)
    note, narrower = "", None
    try:
        if is_random(case, example):
            loaded, problem = judge_draws(backend, case, example)
        else:
            loaded, outputs = attempt(backend, example.model, example.inputs)
            problem, note = _compare(case, example, outputs)
            if problem:
                narrower = _narrower_type(backend, example, outputs)
    except NoOutputs as ending:
        return ending.verdict
    verdict = Verdict(
        "fail" if problem else "pass", problem or note, computed_as=emulation(loaded, case.dtype)
    )
    return narrowed(verdict, case.dtype, narrower)


def _narrower_type(backend: Backend, example: Example, outputs: list[Value]) -> str | None:
    sums = any(_SUMS.search(node.op_type) for node in example.model.graph.node)
    expected = [_near(output, sums=sums) for output in example.expected]
    return narrower_type(
        Computation(example.model, example.inputs, expected, outputs), narrow_floats_of(backend)
    )


def _near(expected: Value, *, sums: bool) -> Expected:
    """ONNX's cases do not say how large the terms of a sum are, so the largest result stands for them."""
    if not isinstance(expected, np.ndarray) or not is_wide_float(expected):
        return expected
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    scale = float(largest if sums else min(largest, 1))  # a function's error does not shrink near its zeros
    return Near(expected.astype(np.float64), expected.dtype, _NARROW_ULPS, scale)


def _compare(case: Case, example: Example, outputs: list[Value]) -> tuple[str | None, str]:
    """What is wrong, and the note for a pass that needed an allowance."""
    stated = [stated_tolerance(example, each) for each in example.expected]
    problem = difference(example.expected, outputs, stated)
    if not problem:
        return None, ""
    allowances = [allowance(case.op or "", example, each) for each in example.expected]
    widened = [each.tolerance if each else usual for each, usual in zip(allowances, stated, strict=True)]
    excuses = dict.fromkeys(each.excuse for each in allowances if each)
    return difference(example.expected, outputs, widened), " ".join([*excuses, problem])


def exhibit_of(case: Case) -> ModelExhibit:
    example: Example = pickle.loads(case.payload)

    def allowed(expected: Value) -> Array | float:
        if is_random(case, example):
            return np.inf
        if isinstance(expected, list):
            return max((float(np.max(allowed(item), initial=0)) for item in expected), default=0)
        widened = allowance(case.op or "", example, expected)
        return (widened.tolerance if widened else stated_tolerance(example, expected)).around(expected)

    return ModelExhibit(example.model, example.inputs, example.expected, list(map(allowed, example.expected)))
