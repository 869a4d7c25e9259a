"""Tells whether a wrong result is what a narrower float would give, as on an NPU or with TensorFloat-32.

Being small is not enough to excuse an error, since a wrong constant gives small errors too. The backend
must say that it may use the type, or the result must bear that type's mark.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from runners.cases.case import Verdict
from runners.cases.comparison import compare, errors_in_ulps, wrong_form
from runners.cases.expected import Draws, Expected, Near, specimen
from runners.cases.trial import InputChange, Trial
from runners.cases.values import WIDE_FLOATS, Array, dtype_named, is_wide_float
from runners.documents import ONLY_AS_ACCURATE

TF32 = "tfloat32"


class NarrowFloat(NamedTuple):
    """How accurate a result is expected to be when it is computed in a narrow type."""

    like: str  # a type with as many digits
    ulps: float  # the most that it may be off, in its own last place


NARROW_FLOATS = {  # the most accurate first
    TF32: NarrowFloat("float16", 4),
    "float16": NarrowFloat("float16", 16),
    "bfloat16": NarrowFloat("bfloat16", 8),
}
_TF32_DROPPED_BITS = 13
_ROUND_NUMBERS = 2**4  # those with up to four binary digits


class _Computation(NamedTuple):
    """A case, and what the backend made of it."""

    trial: Trial
    expected: Sequence[Expected]
    outputs: Sequence[Any]


def narrower_type(trial: Trial, outputs: Sequence[Any], permitted: Sequence[str]) -> str | None:
    """Returns the narrower type that explains the outputs, or None.

    `permitted` are those that the backend says it may use.
    """
    computation = _Computation(trial, trial.expected_if_narrowed(), outputs)
    if len(computation.outputs) != len(computation.expected):
        return None
    if permitted:
        candidates = [dtype for dtype in NARROW_FLOATS if dtype in permitted]
    else:
        candidates = _types_that_hold(computation)
    for dtype in candidates:
        if _is_as_accurate(computation, dtype):
            return dtype
    if not permitted and _is_as_accurate(computation, TF32) and _has_tf32_factors(computation):
        return TF32
    return None


def is_wrong_result(verdict: Verdict) -> bool:
    """True for a failure that a narrower type might explain, and none does yet."""
    return (
        verdict.outcome == "fail" and not verdict.inputs_changed and ONLY_AS_ACCURATE not in verdict.message
    )


def narrowed(verdict: Verdict, dtype: str | None, narrower: str | None) -> Verdict:
    """Returns the failure of a case in `dtype`, with the narrower type that explains it, if one does."""
    if narrower is None:
        return verdict
    return structs.replace(
        verdict,
        message=f"{verdict.message}. {ONLY_AS_ACCURATE} {narrower}.",
        computed_as=narrower if dtype in WIDE_FLOATS else verdict.computed_as,
    )


def _is_as_accurate(computation: _Computation, dtype: str) -> bool:
    """True if the outputs are as near to the right ones as computing in `dtype` would bring them."""
    if dtype == TF32:
        gives_float64 = any(getattr(output, "dtype", None) == np.float64 for output in computation.outputs)
        applies = computation.trial.may_multiply_matrices and not gives_float64
        return applies and _all_close(computation.expected, computation.outputs, dtype)
    if _all_close(computation.expected, computation.outputs, dtype):
        return True
    if not computation.trial.is_quick_to_evaluate:
        return False
    # Rounding an input can move a result far: in a difference, near a pole, or across a step.
    moved = _expected_with(computation, lambda index, array: _rounded(array, dtype))
    if moved is None or not _all_close(moved, computation.outputs, dtype):
        return False
    return _is_evaluator_right(computation)


def _is_evaluator_right(computation: _Computation) -> bool:
    """True if the evaluator passes the unchanged trial. If not, it may share the backend's fault."""
    return _passes(computation.expected, computation.trial.evaluate(lambda index, array: array))


def _types_that_hold(computation: _Computation) -> list[str]:
    """Returns the 16-bit types that hold every float that came out, where that can hardly be chance."""
    actual = _floats_in(computation.outputs)
    expected = _floats_in(list(map(specimen, computation.expected)))
    if actual.shape != expected.shape:
        return []
    # Any fault may give a round number, such as 0 or 1, which every type holds.
    with np.errstate(invalid="ignore"):
        is_round = np.frexp(actual)[0] * _ROUND_NUMBERS % 1 == 0
    telling = np.isfinite(actual) & ~is_round & (actual != expected)

    def is_mark(dtype: str) -> bool:
        holds_all = np.array_equal(_rounded(actual, dtype), actual, equal_nan=True)
        had_to_round = _rounded(expected, dtype) != expected
        return holds_all and bool(np.any(telling & had_to_round))

    # In this order, since float16 holds bfloat16's values too.
    return list(filter(is_mark, ("bfloat16", "float16")))


def _has_tf32_factors(computation: _Computation) -> bool:
    """True if the outputs are right for factors that are rounded, or cut off, to TensorFloat-32."""
    half = 1 << (_TF32_DROPPED_BITS - 1)

    def to_nearest(bits: Array) -> Array:
        return bits + half

    def to_even(bits: Array) -> Array:
        return np.asarray(bits + (half - 1) + ((bits >> _TF32_DROPPED_BITS) & 1))

    def cut_off(bits: Array) -> Array:
        return bits

    def is_right_with(carry: Callable[[Array], Array]) -> bool:
        def shortened(index: int, array: Array) -> Array:
            if index > 1 or array.dtype != np.float32:  # a third input is a bias
                return array
            bits = carry(array.view(np.uint32)) >> _TF32_DROPPED_BITS << _TF32_DROPPED_BITS
            return np.asarray(bits, np.uint32).view(np.float32)

        moved = _expected_with(computation, shortened)
        return moved is not None and _passes(moved, computation.outputs)

    is_explained = any(map(is_right_with, (to_nearest, to_even, cut_off)))
    return is_explained and _is_evaluator_right(computation)


def _expected_with(computation: _Computation, change: InputChange) -> list[Expected] | None:
    """Returns what to expect, within the same tolerances, once the inputs are changed; None if unknown."""
    outputs = computation.trial.evaluate(change)
    if outputs is None or len(outputs) != len(computation.expected):
        return None
    moved: list[Expected] = []
    for expected, output in zip(computation.expected, outputs, strict=True):
        if wrong_form([specimen(expected)], [output]):
            return None
        if isinstance(expected, Near):
            moved.append(replace(expected, values=np.asarray(output).astype(expected.values.dtype)))
        else:
            moved.append(expected if isinstance(expected, Draws) else output)
    return moved


def _passes(expected: Sequence[Expected], outputs: Sequence[Any] | None) -> bool:
    return outputs is not None and not compare(expected, outputs).problem


def _all_close(expected: Sequence[Expected], outputs: Sequence[Any], dtype: str) -> bool:
    return all(_is_close(wanted, output, dtype) for wanted, output in zip(expected, outputs, strict=True))


def _is_close(expected: Expected, output: Any, dtype: str) -> bool:
    """True if the output is right to within a few units in the last place of `dtype`."""
    shaped = specimen(expected)
    if wrong_form([shaped], [output]):
        return False
    if isinstance(expected, list):
        return _all_close(expected, output, dtype)
    if isinstance(expected, Draws) or not is_wide_float(shaped):
        return _passes([expected], [output])
    like, most_ulps = NARROW_FLOATS[dtype]
    near = expected if isinstance(expected, Near) else Near(np.asarray(shaped), output.dtype, ulps=1)
    errors = errors_in_ulps(replace(near, unit=dtype_named(like)), output)
    # NaN, infinities and what overflows have no last place.
    rounded = _rounded(np.asarray(shaped), dtype)
    is_same = (output == rounded) | (np.isnan(output) & np.isnan(rounded))
    return bool(np.all(is_same | (errors <= min(near.ulps, most_ulps))))


def _rounded(array: Array, dtype: str) -> Array:
    """Rounds the array to as many digits as `dtype` has, and keeps its own type."""
    with np.errstate(all="ignore"):
        return array.astype(dtype_named(NARROW_FLOATS[dtype].like)).astype(array.dtype)


def _floats_in(values: Sequence[Any]) -> Array:
    """Returns all the elements of the values' float32 and float64 tensors, in one row."""
    tensors = []
    for value in values:
        if isinstance(value, list):
            tensors.extend(value)
        else:
            tensors.append(value)
    return np.concatenate([np.zeros(0), *(tensor.ravel() for tensor in tensors if is_wide_float(tensor))])
