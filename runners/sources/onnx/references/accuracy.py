"""How far a result may be off, by the kind of arithmetic that gives it."""

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from runners.cases.expected import Expected, Near, Tolerance, Within
from runners.cases.values import Array, DType, float_info, is_float

WHOLE_IN_FLOAT32 = 2**24  # it holds every integer up to this one

_ROUNDING_ULPS = 2  # and one for each step. Vulkan lets a division be off by 2.5
_SUM_ULPS = 4
_APPROXIMATION_ULPS = {"bfloat16": 8, "float16": 16, "float32": 2**10, "float64": 2**16}
_ANGLE_ULPS = 2**12  # what Vulkan and WGSL allow float32's trigonometric functions
_HEADROOM = 0.95  # of a type's largest value, beyond which a rounding may overflow


def precise(array: ArrayLike) -> Array:
    """Returns floats in a type with more digits, and integers as Python's own, which never overflow."""
    array = np.asarray(array)
    if is_float(array.dtype):
        return array.astype(np.longdouble if array.dtype.itemsize >= 8 else np.float64)
    return array if array.dtype.kind == "b" else array.astype(object)


class Accuracy:
    """Turns precise values into what an output of type `dtype` must be.

    An element may have any value if it overflows the type, or if the terms that it is made of do.
    So may those that `undefined` marks.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype: DType = np.dtype(dtype)
        self.is_float = is_float(self.dtype)
        self.is_unsigned = self.dtype.kind == "u"

    def exact(self, values: ArrayLike, *, undefined: Array | bool = False) -> Expected:
        """Expects these very values, for a result that is chosen or counted, and never rounded."""
        values = np.asarray(values)
        if self.dtype.kind in "iu" and values.dtype != self.dtype:
            undefined = undefined | self._is_beyond_integers(values)
        if not np.any(undefined):
            return values.astype(self.dtype)
        undefined = np.broadcast_to(undefined, values.shape)
        return Within(np.where(undefined, 0, values).astype(self.dtype), Tolerance(undefined=undefined))

    def rounded(
        self,
        values: ArrayLike,
        steps: int = 1,
        scale: Array | float = 0,
        *,
        single: bool = False,
        undefined: Array | bool = False,
    ) -> Expected:
        """Expects the result of a few basic operations.

        `scale` is their operands' size, where they may cancel.

        `single`: the op's definition has a float32 constant or step, which bounds float64's accuracy.
        """
        return self._near(values, _ROUNDING_ULPS + steps, scale, single, undefined)

    def summed(
        self,
        values: ArrayLike,
        magnitudes: Array | float,
        terms: int,
        *,
        single: bool = False,
        undefined: Array | bool = False,
    ) -> Expected:
        """Expects a sum, added in any order. `magnitudes` is the same sum of the terms' absolute values."""
        return self._near(values, _SUM_ULPS + _growth(terms), magnitudes, single, undefined)

    def approximate(
        self,
        values: ArrayLike,
        scale: Array | float = 1,
        terms: int = 0,
        *,
        single: bool = False,
        angle: bool = False,
        undefined: Array | bool = False,
    ) -> Expected:
        """Expects a function that backends approximate, with an error that does not shrink near its zeros."""
        unit = "float32" if single and self.dtype == np.float64 else self.dtype.name
        ulps = _ANGLE_ULPS if angle and unit == "float32" else _APPROXIMATION_ULPS.get(unit, 0)
        return self._near(values, ulps + _growth(terms), scale, single, undefined)

    def _near(
        self, values: ArrayLike, ulps: float, scale: Array | float, single: bool, undefined: Array | bool
    ) -> Expected:
        """Expects the values to within `ulps` last places of their own size, or of a larger `scale`."""
        if not self.is_float:
            return self.exact(values, undefined=undefined | self._is_beyond_integers(np.asarray(scale)))
        unit = np.dtype(np.float32) if single and self.dtype == np.float64 else None
        values = np.asarray(values, np.longdouble if self.dtype == np.float64 else np.float64)
        largest = float(float_info(unit or self.dtype).max)
        size = np.maximum(np.abs(values), scale)
        # The largest value itself is no overflow, as when a zero is added to it.
        overflows = (size > _HEADROOM * largest) & (size != largest) & np.isfinite(values)
        undefined = undefined | overflows
        scale = np.asarray(scale, np.float64 if self.dtype == np.float64 else np.float32)
        if not np.any(undefined):
            return Near(values, self.dtype, ulps, scale, unit)
        undefined = np.broadcast_to(undefined, values.shape)
        return Near(np.where(undefined, 0, values), self.dtype, ulps, scale, unit, undefined=undefined)

    def _is_beyond_integers(self, values: Array) -> Array:
        """True for each value that the integer type cannot hold."""
        if self.dtype.kind == "b":
            return np.zeros(values.shape, bool)
        limits = np.iinfo(self.dtype)
        exact = values.astype(object)  # Python compares a float with an integer exactly
        return ~np.asarray((exact >= limits.min) & (exact <= limits.max), bool)


def _growth(terms: int) -> float:
    """Returns the last places that a sum of so many terms may lose.

    Roundings mostly cancel, but in a very long sum they lean one way.
    """
    return 2 * math.sqrt(terms) + terms / 64
