"""What an output must be: exactly an array, close to one, or draws from a distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from runners.cases.values import Array, DType, Value, float_info, is_float

_FALSE_ALARM = 1e-9  # the chance that a correct generator fails one case
_ROUNDING_SHARE = 0.01  # of draws, which a 16-bit type may round across a point


@dataclass(frozen=True)
class Near:
    """An output that is right within `ulps` units in the last place of each value, or of a larger `scale`."""

    values: Array  # in higher precision than `dtype`
    dtype: DType
    ulps: float
    scale: Array | float = 0
    unit: DType | None = None  # whose last place is meant, if not `dtype`'s
    # The least last place, as a share of the smallest normal number. Flushing is a matter for `fast-math`.
    finest: Array | float = 1
    undefined: Array | bool = False  # true for the elements that may have any value

    def last_place(self) -> Array:
        """Returns the size of one unit in the last place, for each element."""
        info = float_info(self.unit or self.dtype)
        size = np.maximum(np.abs(self.values), self.scale).astype(np.float64)
        size = np.where(np.isfinite(size), size, 0)  # NaN and infinities must be met exactly
        places = np.ldexp(float(info.eps), np.frexp(size)[1] - 1) * (size > 0)
        return np.asarray(np.maximum(places, self.finest * float(info.tiny)))


@dataclass(frozen=True)
class Tolerance:
    """How far an output may be off.

    A float is right within `absolute + relative * |expected|`. Any other type must be exact.
    """

    relative: float = 0
    absolute: Array | float = 0
    inexact_integers: bool = False  # an integer may be off by one, where that is within the same bound
    undefined: Array | bool = False  # true for the elements that may have any value
    bounds: tuple[Array, Array] | None = None  # for integers: any value from the first to the second is right


@dataclass(frozen=True)
class Within:
    """An output that is right within a tolerance of these values."""

    values: Array
    tolerance: Tolerance


@dataclass(frozen=True)
class Draws:
    """An output of random draws.

    Each of `shares` is the probability that a draw is at most the point that goes with it.
    """

    shape: tuple[int, ...]
    dtype: DType
    points: Sequence[float]
    shares: Sequence[float]
    only_points: bool = False

    @property
    def margin(self) -> float:
        """How far a share may be off by chance, by the Dvoretzky-Kiefer-Wolfowitz inequality."""
        return math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * math.prod(self.shape))) + _ROUNDING_SHARE


Expected: TypeAlias = "Array | Near | Within | Draws | Sequence[Expected] | None"

ANY_VALUES = Tolerance(undefined=True)  # only the type and the shape are checked


def within(value: Value, tolerance: Tolerance) -> Expected:
    """Gives each tensor of the value that tolerance."""
    if isinstance(value, list):
        return [within(element, tolerance) for element in value]
    return None if value is None else Within(value, tolerance)


def specimen(expected: Expected) -> Value:
    """Returns a value with the expected shape and type."""
    if isinstance(expected, Near):
        return expected.values.astype(expected.dtype)
    if isinstance(expected, Within):
        return expected.values
    if isinstance(expected, Draws):
        return np.zeros(expected.shape, expected.dtype)
    if isinstance(expected, Sequence):
        return [specimen(element) for element in expected]
    return expected


def undefined_elements(expected: Expected) -> Array | bool:
    if isinstance(expected, Near):
        return expected.undefined
    return expected.tolerance.undefined if isinstance(expected, Within) else False


def has_open_elements(outputs: Sequence[Expected]) -> bool:
    """True if the specification allows any value for some element."""
    return any(np.any(undefined_elements(output)) for output in outputs)


def allowed_error(expected: Expected) -> Array | float:
    """Returns how far each element may be off. A sequence gets the most that any of its elements may."""
    if isinstance(expected, Near):
        return np.where(expected.undefined, np.inf, expected.ulps * expected.last_place())
    if isinstance(expected, Draws):
        return np.inf
    if isinstance(expected, Sequence):
        return max((float(np.max(allowed_error(element), initial=0)) for element in expected), default=0.0)
    if not isinstance(expected, Within) or expected.values.dtype.kind in "OSUT":
        return 0.0
    values = expected.values
    tolerance = expected.tolerance
    if tolerance.bounds:
        low, high = tolerance.bounds
        return np.asarray(np.maximum(values - low, high - values))
    is_complex = values.dtype.kind == "c"
    size = np.nan_to_num(np.abs(values if is_complex else values.astype(np.float64)), posinf=0)
    bound = tolerance.absolute + tolerance.relative * size
    if not (is_complex or is_float(values.dtype)):
        bound = np.minimum(np.floor(bound), 1 if tolerance.inexact_integers else 0)
    return np.where(tolerance.undefined, np.inf, bound)
