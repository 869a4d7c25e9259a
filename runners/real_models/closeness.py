"""How far apart two values of a real model are, where no reference gives a tolerance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runners.cases.comparison import compare_value, distance, wrong_form
from runners.cases.expected import Expected, Tolerance, Within
from runners.cases.values import Array, Value, float_info, is_float

# Of an element's size plus its tensor's usual size. Nobody would look for a fault below this.
_NEGLIGIBLE = {"float64": 1e-10, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}
_BETWEEN_BACKENDS = 10  # times as much, since both may err, and in an op of many steps
# Of an output's largest value. A whole model gathers far more rounding than one op.
_FOR_A_MODEL = {"float64": 1e-6, "float32": 1e-3, "float16": 3e-2}
_FOR_OTHER_FLOATS = 1e-1


class Difference(NamedTuple):
    share: float  # the largest, as a share of the largest value. Infinite for another shape or type
    largest: float
    elements: int  # that differ at all


def usual_size(array: Array) -> float:
    """The mean size of its elements, without those that stand for infinity, as in a mask."""
    sizes = np.abs(array if array.dtype.kind == "f" and array.itemsize > 2 else array.astype(np.float32))
    ordinary = sizes < float(float_info(array.dtype).max) ** 0.75
    return float(sizes.sum(where=ordinary, dtype=np.float64) / max(np.count_nonzero(ordinary), 1))


def nearly(value: Value, times: float = 1) -> Expected:
    """Lets a float be off by what is negligible, or so many times that."""
    if isinstance(value, list):
        return [nearly(item, times) for item in value]
    if value is None or value.dtype.name not in _NEGLIGIBLE:
        return value
    share = times * _NEGLIGIBLE[value.dtype.name]
    return Within(value, Tolerance(share, share * usual_size(value) + float(float_info(value.dtype).tiny)))


def as_another_backend(value: Value) -> Expected:
    """What a right backend gives for one node, if another right one gives this."""
    if isinstance(value, np.ndarray) and value.dtype.name in ("int8", "uint8"):
        return Within(value, Tolerance(absolute=1, inexact_integers=True))  # quantised, and rounded otherwise
    return nearly(value, _BETWEEN_BACKENDS)


def problem_with(names: Sequence[str], expected: Sequence[Expected], actual: Sequence[Value]) -> str | None:
    """What is wrong with the first of the named outputs that is wrong."""
    if len(actual) != len(expected):
        return f"Expected {len(expected)} output(s), got {len(actual)}"
    for name, wanted, got in zip(names, expected, actual, strict=True):
        if problem := compare_value(name, wanted, got).problem:
            return problem
    return None


def difference(trusted: Value, actual: Value) -> Difference:
    if wrong_form([trusted], [actual]):
        return Difference(math.inf, math.inf, 0)
    if isinstance(trusted, list) and isinstance(actual, list):
        return max(map(difference, trusted, actual), default=Difference(0, 0, 0))
    if trusted is None:
        return Difference(0, 0, 0)
    trusted, actual = np.asarray(trusted), np.asarray(actual)
    apart = distance(trusted, actual)
    largest, elements = float(apart.max(initial=0)), int(np.count_nonzero(apart))
    if not elements or trusted.dtype == object or math.isinf(largest):
        return Difference(min(largest, 1), largest, elements)
    return Difference(largest / max(_largest_finite(trusted), _largest_finite(actual)), largest, elements)


def agree_as_outputs(left: Value, right: Value) -> bool:
    """Whether two runs of a whole model gave the same, for all that its user can tell."""
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        return all(map(agree_as_outputs, left, right))
    tolerance = 0.0
    if isinstance(left, np.ndarray) and is_float(left.dtype):
        tolerance = _FOR_A_MODEL.get(left.dtype.name, _FOR_OTHER_FLOATS)
    return difference(left, right).share <= tolerance


def _largest_finite(array: Array) -> float:
    sizes = np.abs(array if array.dtype.kind == "c" else array.astype(np.float64))
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))
