"""How far apart two values of a real model are, where no reference gives a tolerance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runners.cases.comparison import compare_value, distance, wrong_form
from runners.cases.expected import ANY_VALUES, Expected, Tolerance, Within, within
from runners.cases.values import Array, Value, float_info, is_float
from runners.real_models.masks import least_scale, ordinary_elements, sizes_of

# Of an element's size plus its tensor's usual size. Nobody would look for a fault below this.
_NEGLIGIBLE = {"float64": 1e-10, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}
_BETWEEN_BACKENDS = 10  # times as much, since both may err, and in an op of many steps
# Of an output's largest value. A whole model gathers far more rounding than one op.
_FOR_A_MODEL = {"float64": 1e-6, "float32": 1e-3, "float16": 3e-2}
_FOR_OTHER_FLOATS = 1e-1
# An output may mix sizes, as a detector's does boxes and scores. No element may be off by so much of itself,
_FOR_AN_ELEMENT = 0.1
_NOISE = 3e-5  # unless that is below this share of the largest.


class Difference(NamedTuple):
    """How far apart two values are."""

    share: float  # of the largest value, masks aside. Infinite for another shape or type
    largest: float  # the difference that makes this share
    elements: int  # that differ at all


def usual_size(array: Array) -> float:
    """Returns the mean size of the elements, without those that stand for infinity, as in a mask."""
    sizes = sizes_of(array)
    is_ordinary = ordinary_elements(array)
    mean = float(sizes.sum(where=is_ordinary, dtype=np.float64) / max(np.count_nonzero(is_ordinary), 1))
    return max(mean, least_scale(array, is_ordinary))


def nearly(value: Value, times: float = 1) -> Expected:
    """Returns an expectation that lets a float be off by what is negligible, or `times` that."""
    if isinstance(value, list):
        return [nearly(element, times) for element in value]
    if value is None or value.dtype.name not in _NEGLIGIBLE:
        return value
    share = times * _NEGLIGIBLE[value.dtype.name]
    return Within(value, Tolerance(share, share * usual_size(value) + float(float_info(value.dtype).tiny)))


def as_another_backend(value: Value, *, is_random: bool = False) -> Expected:
    """Returns what a right backend must give for one node, if another right one gives this value."""
    if is_random:
        return within(value, ANY_VALUES)
    if isinstance(value, np.ndarray) and value.dtype.name in ("int8", "uint8"):
        return Within(value, Tolerance(absolute=1, inexact_integers=True))  # quantised, and rounded otherwise
    return nearly(value, _BETWEEN_BACKENDS)


def problem_with(names: Sequence[str], expected: Sequence[Expected], actual: Sequence[Value]) -> str | None:
    """Returns what is wrong with the first of the named outputs that is wrong, or None."""
    if len(actual) != len(expected):
        return f"Expected {len(expected)} output(s), got {len(actual)}"
    for name, wanted, got in zip(names, expected, actual, strict=True):
        if problem := compare_value(name, wanted, got).problem:
            return problem
    return None


def difference(trusted: Value, actual: Value) -> Difference:
    """Measures how far the actual value is from the trusted one."""
    if wrong_form([trusted], [actual]):
        return Difference(math.inf, math.inf, 0)
    if isinstance(trusted, list) and isinstance(actual, list):
        return max(map(difference, trusted, actual), default=Difference(0, 0, 0))
    if trusted is None:
        return Difference(0, 0, 0)
    trusted, actual = np.asarray(trusted), np.asarray(actual)
    apart = distance(trusted, actual)
    largest = float(apart.max(initial=0))
    elements = int(np.count_nonzero(apart))
    if not elements or trusted.dtype == object or math.isinf(largest):
        return Difference(min(largest, 1), largest, elements)
    scale = np.maximum(_scale(trusted), _scale(actual))  # which is zero at the zeros beside a mask
    shares = np.divide(apart, scale, out=np.zeros(apart.shape), where=apart > 0)
    worst = np.argmax(shares)
    return Difference(float(shares.flat[worst]), float(apart.flat[worst]), elements)


def share_text(share: float) -> str:
    if share == math.inf:
        return "other shape"
    if not share:
        return "0"
    return f"{share:.1%}" if share >= 0.001 else f"{share:.1e}"


def agree_as_outputs(left: Value, right: Value) -> bool:
    """True if two runs of a whole model gave the same, for all that its user can tell."""
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        return all(map(agree_as_outputs, left, right))
    share = difference(left, right).share
    if not (isinstance(left, np.ndarray) and is_float(left.dtype)):
        return share == 0
    if share > _FOR_A_MODEL.get(left.dtype.name, _FOR_OTHER_FLOATS):
        return False
    if share <= _NOISE or left.dtype != np.float32:
        return True
    is_far = distance(left, np.asarray(right)) > _FOR_AN_ELEMENT * np.maximum(sizes_of(left), 1)
    return not is_far.any()


def _scale(array: Array) -> Array | float:
    """Returns what a difference is a share of.

    That is the largest ordinary element, but in a mask the element itself.
    """
    sizes = sizes_of(array)
    is_ordinary = ordinary_elements(array)
    largest = float(sizes.max(initial=least_scale(array, is_ordinary), where=is_ordinary))
    is_mask = np.isfinite(sizes) & ~is_ordinary
    return np.where(is_mask, sizes, largest) if is_mask.any() else largest
