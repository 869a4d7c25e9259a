"""What an output must be: exactly an array, near one, or draws from a distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np

from runners.backends.base import Array, Value
from runners.documents import ONLY_AS_ACCURATE
from runners.suites.compare import Tolerance, value_difference

_FALSE_ALARM = 1e-9  # the chance that a correct generator fails one case
_ROUNDING_SHARE = 0.01  # of draws, which a 16-bit type may round across a point


@dataclass(frozen=True)
class Near:
    """Right within `ulps` units in the last place of each value, or of its `scale` if that is larger."""

    values: Array  # in higher precision than `dtype`
    dtype: np.dtype[Any]
    ulps: float
    scale: Array | float = 0
    unit: np.dtype[Any] | None = None  # whose last place is meant, if not `dtype`'s

    def last_place(self) -> Array:
        info = ml_dtypes.finfo(self.unit or self.dtype)
        size = np.maximum(np.abs(self.values), self.scale).astype(np.float64)
        # Never below the smallest normal number, since flushing the rest is a matter for `fast-math`.
        places = np.ldexp(float(info.eps), np.frexp(size)[1] - 1) * (size > 0)
        return np.asarray(np.maximum(places, float(info.tiny)))

    def errors(self, actual: Array) -> Array:
        with np.errstate(all="ignore"):
            errors = np.abs(actual.astype(self.values.dtype) - self.values) / self.last_place()
        return np.where(np.isnan(errors), np.inf, errors)


@dataclass(frozen=True)
class Draws:
    """Each of `shares` is the probability that a draw is at most the point that goes with it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    points: Sequence[float]
    shares: Sequence[float]
    only_points: bool = False

    @property
    def margin(self) -> float:
        """By the Dvoretzky-Kiefer-Wolfowitz inequality."""
        return math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * math.prod(self.shape))) + _ROUNDING_SHARE


Expected: TypeAlias = "Value | Near | Draws"


class Comparison(NamedTuple):
    problem: str | None
    ulps: float | None = None  # the largest error, where an output may have one


def specimen(expected: Expected) -> Value:
    """A value with the right shape and type."""
    if isinstance(expected, Near):
        return expected.values.astype(expected.dtype)
    return np.zeros(expected.shape, expected.dtype) if isinstance(expected, Draws) else expected


def compare(expected: Sequence[Expected], actual: Sequence[Any]) -> Comparison:
    if len(actual) != len(expected):
        return Comparison(f"Expected {len(expected)} output(s), got {len(actual)}")
    found = [
        _compare(f"Output {index}", *pair) for index, pair in enumerate(zip(expected, actual, strict=True))
    ]
    errors = [each.ulps for each in found if each.ulps is not None]
    problems = [output.problem for output in found if output.problem]
    # An output that is merely less accurate must not hide one that is wrong.
    worst = min(problems, key=lambda problem: ONLY_AS_ACCURATE in problem, default=None)
    return Comparison(worst, max(errors, default=None))


def _compare(place: str, expected: Expected, actual: Any) -> Comparison:
    if not isinstance(expected, Near | Draws):
        return Comparison(value_difference(place, expected, actual, Tolerance(0, 0)))
    if misshapen := value_difference(place, specimen(expected), actual, None):
        return Comparison(misshapen)
    if isinstance(expected, Draws):
        return Comparison(_improbable(place, expected, np.asarray(actual).astype(np.float64)))
    return _distance(place, expected, np.asarray(actual))


def _distance(place: str, expected: Near, actual: Array) -> Comparison:
    errors = expected.errors(actual)
    if not errors.size:
        return Comparison(None)
    largest = float(errors.max())
    ulps = float(f"{largest:.3g}") if math.isfinite(largest) else None
    if largest <= expected.ulps:
        return Comparison(None, ulps)
    worst = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
    problem = (
        f"{place} at {list(worst)}: expected {expected.values[worst].astype(expected.dtype)!s}, "
        f"got {actual[worst]!s}, off by {largest:.3g} ULP where {expected.ulps:.0f} are allowed "
        f"({np.count_nonzero(errors > expected.ulps)} of {errors.size} elements differ)"
    )
    single = replace(expected, unit=np.dtype(np.float32))
    if expected.dtype == np.float64 and single.errors(actual).max() <= expected.ulps:
        problem += f". {ONLY_AS_ACCURATE} float32."
    return Comparison(problem, ulps)


def _improbable(place: str, expected: Draws, draws: Array) -> str | None:
    strays = ~np.isin(draws, expected.points) if expected.only_points else ~np.isfinite(draws)
    if strays.any():
        return f"{place}: {draws[strays][0]} cannot be drawn"
    for point, share in zip(expected.points, expected.shares, strict=True):
        found = float(np.mean(draws <= point))
        if abs(found - share) > (0 if share in (0, 1) else expected.margin):
            seen = f"{found:.1%} of {draws.size:,} draws are at most {point:g}"
            return f"{place}: {seen}, where {share:.1%} should be"
    return None
