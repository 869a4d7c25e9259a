"""Decides whether outputs are right, and names the worst element when they are not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runners.backends.base import Array, Value
from runners.common.onnx_types import numpy_name


@dataclass(frozen=True)
class Tolerance:
    """A float is right within `absolute + relative * |expected|`. Any other type must be exact."""

    relative: float
    absolute: float
    inexact_integers: bool = False  # an integer may be off by one, where that is within the same bound
    undefined: Array | None = None  # true for the elements that may have any value

    def around(self, expected: Array | None) -> Array | float:
        """How far each element may be off."""
        if expected is None or expected.dtype.kind in "OSUT":
            return 0
        size = np.nan_to_num(np.abs(expected.astype(np.complex128)), posinf=0)
        bound = self.absolute + self.relative * size
        if "float" not in expected.dtype.name and expected.dtype.kind != "c":
            bound = np.minimum(np.floor(bound), self.inexact_integers)
        return np.where(False if self.undefined is None else self.undefined, np.inf, bound)


def difference(
    expected: Sequence[Value], actual: Sequence[Any], tolerances: Sequence[Tolerance | None]
) -> str | None:
    """The first thing wrong with `actual`. An output without a tolerance is checked for form only."""
    if len(actual) != len(expected):
        return f"Expected {len(expected)} output(s), got {len(actual)}"
    outputs = enumerate(zip(expected, actual, tolerances, strict=True))
    found = (value_difference(f"Output {index}", *output) for index, output in outputs)
    return next(filter(None, found), None)


def value_difference(place: str, expected: Value, actual: Any, tolerance: Tolerance | None) -> str | None:
    if _kind(expected) != _kind(actual):
        return f"{place}: expected {_kind(expected)}, got {_kind(actual)}"
    if expected is None:
        return None
    if not isinstance(expected, list):
        return _tensor_difference(place, expected, np.asarray(actual), tolerance)
    if len(actual) != len(expected):
        return f"{place}: expected a sequence of {len(expected)}, got one of {len(actual)}"
    items = enumerate(zip(expected, actual, strict=True))
    found = (value_difference(f"{place}, item {index}", *item, tolerance) for index, item in items)
    return next(filter(None, found), None)


def _kind(value: Any) -> str:
    if value is None:
        return "no value"
    if isinstance(value, list | tuple):
        return "a sequence"
    return "a tensor" if hasattr(value, "__array__") else f"a Python {type(value).__name__}"


def _tensor_difference(place: str, expected: Array, actual: Array, tolerance: Tolerance | None) -> str | None:
    dtype = numpy_name(expected.dtype)
    if numpy_name(actual.dtype) != dtype:
        return f"{place}: expected type {dtype}, got {numpy_name(actual.dtype)}"
    if actual.shape != expected.shape:
        return f"{place}: expected shape {list(expected.shape)}, got {list(actual.shape)}"
    if tolerance is None or (dtype != "string" and actual.tobytes() == expected.tobytes()):
        return None
    if dtype == "string":
        expected, actual = _as_text(expected), _as_text(actual)
        excess = np.asarray(expected != actual, dtype=np.float64)
    elif "float" in dtype or "complex" in dtype:
        excess = _float_excess(expected, actual, tolerance)
    else:
        # Python's integers neither wrap nor round.
        excess = np.array([float(abs(a - e)) for a, e in zip(_items(actual), _items(expected), strict=True)])
        if tolerance.inexact_integers:
            excess = np.where(
                (excess == 1) & (_float_excess(expected, actual, tolerance).ravel() == 0), 0, excess
            )
    if tolerance.undefined is not None:
        excess = np.where(tolerance.undefined.ravel(), 0, excess.ravel())
    wrong = np.count_nonzero(excess)
    if not wrong:
        return None
    worst = tuple(map(int, np.unravel_index(np.argmax(excess), expected.shape)))
    where = f"{place} at {list(worst)}" if worst else place
    show = repr if dtype == "string" else str
    return (
        f"{where}: expected {show(expected[worst])}, got {show(actual[worst])}"
        f" ({wrong} of {expected.size} elements differ)"
    )


def _float_excess(expected: Array, actual: Array, tolerance: Tolerance) -> Array:
    """How far each element is outside its tolerance: 0 inside it, infinite for a misplaced NaN."""
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    with np.errstate(all="ignore"):
        want, got = expected.astype(wide), actual.astype(wide)
        right = np.isclose(got, want, tolerance.relative, tolerance.absolute, equal_nan=True)
        excess = np.abs(got - want) - tolerance.absolute - tolerance.relative * np.abs(want)
    return np.where(right, 0, np.where(excess > 0, excess, np.inf))


def _items(array: Array) -> list[int]:
    return [int(item) for item in array.flat]


def _as_text(array: Array) -> Array:
    texts = [
        item.decode(errors="replace") if isinstance(item, bytes) else item for item in array.ravel().tolist()
    ]
    return np.array(texts, dtype=object).reshape(array.shape)
