"""Changes of type."""

import ml_dtypes
import numpy as np

from runners.cases.expected import Expected, Near, Tolerance, Within
from runners.cases.values import Array, DType, float_info, is_float
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.references.call import Call, require, require_reference
from runners.sources.onnx.references.registry import Outputs, reference

FLOAT8_TYPES: tuple[DType, ...] = (
    np.dtype(ml_dtypes.float8_e4m3fn),
    np.dtype(ml_dtypes.float8_e5m2),
    np.dtype(ml_dtypes.float8_e4m3fnuz),
    np.dtype(ml_dtypes.float8_e5m2fnuz),
)

_RULES_SINCE = 13  # the version that says what becomes of values out of range


def integers_between(
    values: Array, low: Array, high: Array, dtype: DType, undefined: Array | bool = False
) -> Expected:
    """Expects any integer from `low` to `high`, of which `values` is the likeliest. All must fit the type."""
    values, low, high = (np.asarray(numbers).astype(dtype) for numbers in (values, low, high))
    if np.any(undefined):
        undefined = np.broadcast_to(undefined, values.shape)
    if np.any(low != high):
        return Within(values, Tolerance(undefined=undefined, bounds=(low, high)))
    return Within(values, Tolerance(undefined=undefined)) if np.any(undefined) else values


def to_float8(x: Array, target: DType, *, saturate: bool) -> Array:
    """Converts by the tables in the text of Cast. Without saturation, ml_dtypes has the same rules."""
    require_reference(target in FLOAT8_TYPES, f"a conversion to {target}")
    largest = float(float_info(target).max)
    return np.asarray(np.clip(x, -largest, largest) if saturate else x).astype(target)


@reference("Cast", "CastLike", non_finite=True)
def cast(call: Call) -> Outputs:
    x = call.inputs[0]
    target = call.type_named("to", x.dtype) if call.op == "Cast" else call.inputs[1].dtype
    require_reference(np.dtype(object) not in (x.dtype, target), "a cast of strings")
    is_silent = call.version < _RULES_SINCE
    if target.kind == "b":
        return [Accuracy(target).exact(x.astype(np.float64) != 0, undefined=is_silent & np.isnan(x))]
    if is_float(target) and target.itemsize == 1:
        return [_cast_to_float8(call, x.astype(np.float64), target)]
    if is_float(target):
        return [_cast_to_float(x, target, is_silent=is_silent)]
    if is_float(x.dtype):
        return [_float_to_integer(x.astype(np.float64), target)]
    wide = x if x.dtype == np.uint64 else x.astype(np.int64)
    wrapped = wide.astype(target)
    is_changed = (wrapped.astype(wide.dtype) != wide) | ((wrapped.astype(np.float64) < 0) != (wide < 0))
    return [integers_between(wrapped, wrapped, wrapped, target, undefined=is_silent & is_changed)]


def _cast_to_float8(call: Call, x: Array, target: DType) -> Expected:
    # The table has NaN here until version 24, but ONNX's own evaluator saturates in every version.
    is_disputed = "fnuz" in target.name and call.version < 24 and bool(call["saturate"])
    y = to_float8(x, target, saturate=call["saturate"])
    return Accuracy(target).exact(y, undefined=is_disputed & np.isinf(x))


def _cast_to_float(x: Array, target: DType, *, is_silent: bool) -> Expected:
    """Expects either neighbour of each value: the specification names no rounding for these types."""
    is_long = x.dtype.kind in "iu" and x.dtype.itemsize == 8
    exact = x.astype(np.longdouble if is_long else np.float64)
    info = float_info(target)
    size = np.abs(exact)
    overflows = size / 2 >= 2.0 ** (info.maxexp - 1)
    # Just beyond the largest value, one neighbour is finite and the other is not.
    is_undefined = ((size > float(info.max)) & ~overflows) | (is_silent & (overflows | np.isnan(exact)))
    exact = np.where(is_undefined, 0, np.where(overflows, np.copysign(np.inf, exact), exact))
    nearest = exact.astype(np.float64).astype(target)
    is_subnormal = (size > 0) & (size < float(info.tiny))
    if np.array_equal(nearest.astype(np.float64), exact, equal_nan=True) and not is_subnormal.any():
        return Accuracy(target).exact(nearest, undefined=is_undefined)
    return Near(exact, target, ulps=1, undefined=is_undefined if is_undefined.any() else False)


def _float_to_integer(x: Array, target: DType) -> Expected:
    """Expects each value truncated or rounded, since the text does not say which."""
    limits = ml_dtypes.iinfo(target)
    truncated = np.trunc(x)
    rounded = truncated + np.trunc(2 * (x - truncated))
    fits = (np.floor(x) >= limits.min) & (np.ceil(x) < float(limits.max + 1))
    truncated, rounded = np.where(fits, truncated, 0), np.where(fits, rounded, 0)
    low, high = np.minimum(truncated, rounded), np.maximum(truncated, rounded)
    return integers_between(truncated, low, high, target, undefined=~fits)


@reference("BitCast", non_finite=True)
def bit_cast(call: Call) -> Outputs:
    (x,) = call.inputs
    target = call.type_named("to", x.dtype)
    require(target.itemsize == x.dtype.itemsize, "The types differ in width.")
    if target.kind == "b":
        require(np.all(x.view(np.uint8) <= 1), "No boolean has such bits.")
    return [x.view(target)]
