"""Decides whether outputs are right, and names the worst element when they are not."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from runners.cases.expected import (
    ANY_VALUES,
    Draws,
    Expected,
    Near,
    Tolerance,
    Within,
    allowed_error,
    specimen,
    within,
)
from runners.cases.values import Array, Value, dtype_name, has_same_bits, is_float
from runners.documents import ONLY_AS_ACCURATE


class Comparison(NamedTuple):
    """What is wrong with some outputs, if anything."""

    problem: str | None = None
    ulps: float | None = None  # the largest error, where an output may have one


def compare(expected: Sequence[Expected], actual: Sequence[Any]) -> Comparison:
    if len(actual) != len(expected):
        return Comparison(f"Expected {len(expected)} output(s), got {len(actual)}")
    pairs = enumerate(zip(expected, actual, strict=True))
    return _worst([compare_value(f"Output {index}", *pair) for index, pair in pairs])


def compare_value(place: str, expected: Expected, actual: Any) -> Comparison:
    """Compares one output, which may be a tensor, a sequence or an empty optional.

    `place` begins the message.
    """
    if _kind(expected) != _kind(actual):
        return Comparison(f"{place}: expected {_kind(expected)}, got {_kind(actual)}")
    if expected is None:
        return Comparison()
    if not isinstance(expected, Sequence):
        return _compare_tensor(place, expected, np.asarray(actual))
    if len(actual) != len(expected):
        return Comparison(f"{place}: expected a sequence of {len(expected)}, got one of {len(actual)}")
    pairs = enumerate(zip(expected, actual, strict=True))
    return _worst([compare_value(f"{place}, item {index}", *pair) for index, pair in pairs])


def wrong_form(expected: Sequence[Value], actual: Sequence[Any]) -> str | None:
    """Returns what is wrong with the outputs' count, types or shapes, if anything."""
    return compare([within(value, ANY_VALUES) for value in expected], actual).problem


def zeros_would_pass(expected: Sequence[Expected]) -> bool:
    """True if some output may be all zeros. One without elements is checked by its shape."""
    for output in expected:
        shaped = specimen(output)
        if isinstance(output, Draws) or not isinstance(shaped, np.ndarray) or not shaped.size:
            continue
        if not compare([output], [np.zeros_like(shaped)]).problem:
            return True
    return False


def distance(expected: Array, actual: Array) -> Array:
    """Returns how far each element is off.

    That is 0 where both are the same or NaN, and infinite for a misplaced NaN.
    """
    if dtype_name(expected.dtype) == "string":
        return np.asarray(_as_text(expected) != _as_text(actual), np.float64)
    if expected.dtype.kind in "iub" and actual.dtype == expected.dtype:
        # The difference fits 64 bits without a sign, even where each side wraps.
        high, low = np.maximum(expected, actual), np.minimum(expected, actual)
        return np.asarray(np.subtract(high, low, dtype=np.uint64, casting="unsafe"), np.float64)
    if not (is_float(expected.dtype) or expected.dtype.kind == "c"):
        # Python's integers neither wrap nor round.
        exact = [abs(int(got) - int(want)) for got, want in zip(actual.flat, expected.flat, strict=True)]
        return np.array(exact, np.float64).reshape(expected.shape)
    wide = np.result_type(expected.dtype, np.float64)
    with np.errstate(all="ignore"):
        want, got = expected.astype(wide, copy=False), actual.astype(wide)
        apart = np.abs(got - want)
    if np.isnan(apart).any():
        is_same = (got == want) | (np.isnan(got) & np.isnan(want))
        apart = np.where(is_same, 0, np.where(np.isnan(apart), np.inf, apart))
    return np.asarray(apart)


def errors_in_ulps(expected: Near, actual: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.where(expected.undefined, 0, distance(expected.values, actual) / expected.last_place())


def _worst(comparisons: Sequence[Comparison]) -> Comparison:
    errors = [found.ulps for found in comparisons if found.ulps is not None]
    problems = [found.problem for found in comparisons if found.problem]
    # An output that is merely less accurate must not hide one that is wrong.
    worst = min(problems, key=lambda problem: ONLY_AS_ACCURATE in problem, default=None)
    return Comparison(worst, max(errors, default=None))


def _kind(value: Any) -> str:
    if value is None:
        return "no value"
    if isinstance(value, list | tuple):
        return "a sequence"
    if isinstance(value, Near | Within | Draws) or hasattr(value, "__array__"):
        return "a tensor"
    return f"a Python {type(value).__name__}"


def _compare_tensor(place: str, expected: Array | Near | Within | Draws, actual: Array) -> Comparison:
    shaped = np.asarray(specimen(expected))
    dtype, actual_dtype = dtype_name(shaped.dtype), dtype_name(actual.dtype)
    if actual_dtype != dtype:
        return Comparison(f"{place}: expected type {dtype}, got {actual_dtype}")
    if actual.shape != shaped.shape:
        return Comparison(f"{place}: expected shape {list(shaped.shape)}, got {list(actual.shape)}")
    if isinstance(expected, Near):
        return _compare_in_ulps(place, expected, actual)
    if isinstance(expected, Draws):
        return Comparison(_improbable(place, expected, actual.astype(np.float64)))
    bounded = expected if isinstance(expected, Within) else Within(shaped, Tolerance())
    return Comparison(_out_of_bounds(place, bounded, actual))


def _out_of_bounds(place: str, expected: Within, actual: Array) -> str | None:
    """Describes the worst element that is past its tolerance, if there is one."""
    values = expected.values
    is_text = dtype_name(values.dtype) == "string"
    if expected.tolerance.undefined is True or (not is_text and has_same_bits(actual, values)):
        return None
    apart = distance(values, actual)
    allowed = allowed_error(expected)
    is_wrong = apart > allowed
    if bounds := expected.tolerance.bounds:
        is_wrong = ((actual < bounds[0]) | (actual > bounds[1])) & ~np.asarray(expected.tolerance.undefined)
        allowed = 0
    if not is_wrong.any():
        return None
    worst = _index_of_largest(np.where(is_wrong, apart, 0) - np.where(is_wrong, allowed, 0))
    where = f"{place} at {list(worst)}" if worst else place
    if is_text:
        want, got = repr(_as_text(values)[worst]), repr(_as_text(actual)[worst])
    else:
        want, got = str(values[worst]), str(actual[worst])
    return (
        f"{where}: expected {want}, got {got} ({np.count_nonzero(is_wrong)} of {values.size} elements differ)"
    )


def _compare_in_ulps(place: str, expected: Near, actual: Array) -> Comparison:
    errors = errors_in_ulps(expected, actual)
    if not errors.size:
        return Comparison()
    largest = float(errors.max())
    ulps = float(f"{largest:.3g}") if math.isfinite(largest) else None
    if largest <= expected.ulps:
        return Comparison(None, ulps)
    worst = _index_of_largest(errors)
    problem = (
        f"{place} at {list(worst)}: expected {expected.values[worst].astype(expected.dtype)!s}, "
        f"got {actual[worst]!s}, off by {largest:.3g} ULP where {_rounded(expected.ulps)} are allowed "
        f"({np.count_nonzero(errors > expected.ulps)} of {errors.size} elements differ)"
    )
    single = replace(expected, unit=np.dtype(np.float32))
    if expected.dtype == np.float64 and errors_in_ulps(single, actual).max() <= expected.ulps:
        problem += f". {ONLY_AS_ACCURATE} float32."
    return Comparison(problem, ulps)


def _improbable(place: str, expected: Draws, draws: Array) -> str | None:
    """Says how the draws depart from their distribution, if they do."""
    strays = ~np.isin(draws, expected.points) if expected.only_points else ~np.isfinite(draws)
    if strays.any():
        return f"{place}: {draws[strays][0]} cannot be drawn"
    for point, share in zip(expected.points, expected.shares, strict=True):
        found = float(np.mean(draws <= point))
        if abs(found - share) > (0 if share in (0, 1) else expected.margin):
            seen = f"{found:.1%} of {draws.size:,} draws are at most {point:g}"
            return f"{place}: {seen}, where {share:.1%} should be"
    return None


def _rounded(ulps: float) -> str:
    return f"{ulps:g}" if ulps < 2 else f"{ulps:.0f}"


def _index_of_largest(array: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(array), np.shape(array))))


def _as_text(array: Array) -> Array:
    texts = [
        text.decode(errors="replace") if isinstance(text, bytes) else text for text in array.ravel().tolist()
    ]
    return np.array(texts, dtype=object).reshape(array.shape)
