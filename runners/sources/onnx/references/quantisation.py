"""Linear quantisation, and its inverse."""

import math

import ml_dtypes
import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, DType, float_info, is_float
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.references.binary import is_power_of_two
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.casts import integers_between, to_float8
from runners.sources.onnx.references.error_bounds import SINGLE_EPSILON, epsilon_of
from runners.sources.onnx.references.registry import Outputs, reference

_FLOAT32, _UINT8 = np.dtype(np.float32), np.dtype(np.uint8)
_SLACK_ULPS = 4  # for a quotient that is computed with a reciprocal, or with several scales


def quotient_slack(quotient: Array, zero: Array, precision: DType, is_exact: Array) -> Array:
    """Returns how far a quotient may be off before it is rounded.

    Where `is_exact`, no step on the way rounds.
    """
    size = np.minimum(np.abs(quotient), 2**32)  # beyond which it saturates anyway
    own = np.where(is_exact, 0, epsilon_of(precision) * size)
    # The zero point may be added before the rounding, as long as ties still go the right way.
    with_zero = SINGLE_EPSILON * (size + np.abs(zero))
    return np.where(is_exact & (size % 1 == 0.5), 0, _SLACK_ULPS * np.maximum(own, with_zero))


def quantised(quotient: Array, slack: Array, zero: Array, target: DType) -> Expected:
    """Rounds, adds the zero point and saturates. Within `slack` of a tie, it may tip either way."""
    limits = ml_dtypes.iinfo(target)
    values, low, high = (
        np.clip(np.rint(moved) + zero, limits.min, limits.max)
        for moved in (quotient, quotient - slack, quotient + slack)
    )
    return integers_between(values, low, high, target)


def is_held_by(values: Array, dtype: DType) -> Array:
    """True for each value that the type holds exactly."""
    return np.asarray(np.asarray(values).astype(dtype).astype(np.float64) == values)


def excludes_vectors(op: str, version: int) -> bool:
    """True if the text says that an input of rank 1 always has one scale."""
    return version >= 21 if op == "QuantizeLinear" else version == 19


def _spread_parameters(call: Call) -> tuple[Array, Array]:
    """Returns the scale and the zero point, as float64 in a shape that broadcasts to the input's."""
    x, scale, zero = call.padded_inputs(3)
    require(zero is None or zero.shape == scale.shape, "The scale and the zero point differ in shape.")
    scale = scale.astype(np.float64)
    require(np.isfinite(scale).all(), "A scale is not finite.")
    zero = np.zeros(scale.shape) if zero is None else zero.astype(np.float64)
    return _spread(call, scale, x.shape), _spread(call, zero, x.shape)


def _spread(call: Call, parameter: Array, shape: tuple[int, ...]) -> Array:
    """Shapes a scale or a zero point to fit the input: for the whole tensor, an axis or blocks."""
    block = call.get("block_size", 0)
    if not parameter.ndim:
        require(not block, "One scale has no blocks.")
        return parameter
    require(call.has("axis"), "This version has one scale for the whole tensor.")
    require(len(shape) > 1 or not excludes_vectors(call.op, call.version), "A vector has one scale.")
    axis = call.axis(call["axis"], len(shape))
    if not block:
        require(parameter.shape == (shape[axis],), "There must be a scale for each index of the axis.")
        return parameter.reshape(shape[axis], *[1] * (len(shape) - axis - 1))
    blocked = (*shape[:axis], math.ceil(shape[axis] / block), *shape[axis + 1 :])
    require(block > 0 and parameter.shape == blocked, "There must be a scale for each block.")
    return np.asarray(np.take(parameter, np.arange(shape[axis]) // block, axis))


@reference("QuantizeLinear", non_finite=True)
def quantise(call: Call) -> Outputs:
    given, given_scale, given_zero = call.padded_inputs(3)
    target = call.type_named("output_dtype", _UINT8 if given_zero is None else given_zero.dtype)
    require(given_zero is None or given_zero.dtype == target, "The zero point is not of the output's type.")
    x = given.astype(np.float64)
    scale, zero = _spread_parameters(call)
    require(np.all(scale != 0), "It divides by zero.")
    quotient = x / scale
    precision = call.type_named("precision", given_scale.dtype)
    if not is_float(precision):
        require(np.all(quotient % 1 == 0), "It is not said how a division in an integer type rounds.")
        precision = _FLOAT32
    for values in (x, quotient):
        overflows = np.isinf(np.asarray(values).astype(precision)) & np.isfinite(values)
        require(precision.itemsize >= 4 or not overflows.any(), "The division overflows its precision.")
    is_exact = is_power_of_two(scale) & is_held_by(x, precision)
    if not is_float(target):
        require(not np.isnan(x).any(), "It is not said which integer NaN becomes.")
        offset = np.abs(zero) - ml_dtypes.iinfo(target).min  # steps may be counted from the least code
        return [quantised(quotient, quotient_slack(quotient, offset, precision, is_exact), zero, target)]
    require(np.isfinite(x).all() and not zero.any(), "The text is unclear on this for an 8-bit float.")
    slack = np.where(is_exact, 0, quotient_slack(quotient, zero, precision, is_exact))
    values, low, high = (
        to_float8(moved, target, saturate=call["saturate"])
        for moved in (quotient, quotient - slack, quotient + slack)
    )
    return [Accuracy(target).exact(values, undefined=low.view(np.uint8) != high.view(np.uint8))]


@reference("DequantizeLinear")
def dequantise(call: Call) -> Outputs:
    given, given_scale, _ = call.padded_inputs(3)
    x = given.astype(np.float64)
    scale, zero = _spread_parameters(call)
    require(given.dtype != np.int32 or not zero.any(), "An int32 has no zero point.")
    target = call.type_named("output_dtype", given_scale.dtype)
    overflows = np.abs(x - zero) > float(float_info(target).max)
    # The input and the zero point may each be scaled before they are subtracted.
    cancelled = np.where(is_power_of_two(scale), 0, np.abs(zero * scale))
    return [Accuracy(target).rounded((x - zero) * scale, scale=cancelled, undefined=overflows)]


@reference("DynamicQuantizeLinear")
def quantise_dynamically(call: Call) -> Outputs:
    x = call.inputs[0].astype(np.float64)
    require(x.size, "An empty tensor has no range.")
    least = x.min(initial=0)
    width = x.max(initial=0) - least
    require(width < float(np.finfo(np.float32).max), "Its range overflows.")
    scale = np.asarray(width / 255 if width else 1.0)
    require(scale > float(np.finfo(np.float32).tiny), "Its scale is subnormal.")
    is_exact = is_power_of_two(scale)
    no_zero_point = np.zeros(())
    shift = np.asarray(-least / scale)
    shift_slack = quotient_slack(shift, no_zero_point, _FLOAT32, is_exact)
    zero = np.rint(shift)
    slack = quotient_slack(x / scale, zero, _FLOAT32, is_exact)
    zero_may_tip = np.rint(shift - shift_slack) != np.rint(shift + shift_slack)
    if zero_may_tip:
        slack = slack + 1
    y = quantised(x / scale, slack, zero, _UINT8)
    return [y, call.rounded(scale), quantised(shift, shift_slack, no_zero_point, _UINT8)]
