"""Ops that scale by statistics."""

import math

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, DType, float_info, is_float
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import coarsest, epsilon_of, sum_error, with_room
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import require_broadcast
from runners.sources.onnx.references.standardising import (
    Estimate,
    inverse_deviation,
    mean_of,
    moments,
    scaled,
    standardised,
)

_FLOAT32 = np.dtype(np.float32)


def _per_channel(parameter: Array, shape: tuple[int, ...], rank: int) -> Array:
    """Checks the parameter's shape, and lines it up with the channels of a tensor of that rank."""
    require(parameter.shape == shape, "A parameter does not fit the channels.")
    return parameter.reshape(shape + (1,) * (rank - 1 - len(shape)))


def _stash_type(call: Call) -> DType:
    """Returns the type in which the op computes its statistics."""
    stash = call.type_named("stash_type", _FLOAT32)
    require(is_float(stash), "The statistics need a floating type.")
    return stash


def _statistic(dtype: DType, estimate: Estimate) -> Expected:
    return with_room(Accuracy(dtype).approximate(estimate.values, 0, single=True), estimate.error)


@reference("BatchNormalization")
def batch(call: Call) -> Outputs:
    data = precise(call["X"])
    require(data.ndim > (0 if call.version >= 9 else 1), "It needs a batch and channels.")
    shape = (data.shape[1:2] or (1,)) if call.get("spatial", 1) else data.shape[1:]
    scale, bias, stored_mean, stored_variance = (
        _per_channel(parameter, shape, data.ndim) for parameter in call.inputs[1:]
    )
    working = coarsest(call.dtype, scale.dtype, stored_mean.dtype)
    stored = [precise(stored_mean), precise(stored_variance)]
    if not call.get("training_mode"):  # before version 14, the text gives no formulas for training
        rounding = 2 * epsilon_of(working) * np.abs(stored[1] + call["epsilon"]) + float_info(working).tiny
        inverse = inverse_deviation(Estimate(stored[1], rounding), call["epsilon"])
        standard = standardised(data, Estimate(stored[0], np.zeros(())), inverse, working)
        return [scaled(call, standard, scale, bias, 0)]
    require(call.output_count == 3, "Training has three outputs.")
    axes = (0, *range(2, data.ndim))
    mean, variance = moments(data, axes, working, one_pass=True)
    standard = standardised(data, mean, inverse_deviation(variance, call["epsilon"]), working)
    outputs = [scaled(call, standard, scale, bias, data.size // max(scale.size, 1))]
    momentum = call["momentum"]
    for old, new in zip(stored, (mean, variance), strict=True):
        running = old.ravel() * momentum + new.values.ravel() * (1 - momentum)
        rounding = 4 * epsilon_of(working) * (np.abs(old.ravel()) + np.abs(new.values.ravel()))
        error = rounding + abs(1 - momentum) * new.error.ravel()
        outputs.append(_statistic(stored_mean.dtype, Estimate(running, error)))
    return outputs


@reference("InstanceNormalization", "GroupNormalization")
def by_group(call: Call) -> Outputs:
    data = precise(call.inputs[0])
    is_grouped = call.op == "GroupNormalization"
    require(data.ndim >= 3, "It needs a batch, channels and a further axis.")
    require(data.size or not is_grouped, "The function body cannot reshape an empty tensor.")
    batch_size, channels = data.shape[:2]
    scale, bias = (_per_channel(parameter, (channels,), data.ndim) for parameter in call.inputs[1:])
    groups = call.get("num_groups", channels)
    require(groups > 0 and channels % groups == 0, "The groups must divide the channels.")
    count = math.prod(data.shape[1:]) // groups
    lanes = data.reshape(batch_size, groups, count)
    working = _stash_type(call) if is_grouped else call.dtype
    mean, variance = moments(lanes, (2,), working, one_pass=True)  # no text rules that out
    values, error = standardised(lanes, mean, inverse_deviation(variance, call["epsilon"]), working)
    return [scaled(call, Estimate(values.reshape(data.shape), error.reshape(data.shape)), scale, bias, count)]


@reference("LayerNormalization")
def layer(call: Call) -> Outputs:
    data = precise(call["X"])
    scale = call["Scale"]
    bias = call.get("B")
    axis = call.axis(call["axis"], data.ndim)
    stash = _stash_type(call)
    require(stash.name in ("float32", "bfloat16"), "The statistics cannot have that type.")
    require_broadcast(scale, data.shape)
    if bias is not None:
        require_broadcast(bias, data.shape)
    mean, variance = moments(data, tuple(range(axis, data.ndim)), stash, one_pass=True)  # as its body is
    inverse = inverse_deviation(variance, call["epsilon"])
    output = scaled(call, standardised(data, mean, inverse, stash), scale, bias, math.prod(data.shape[axis:]))
    return [output, _statistic(stash, mean), _statistic(stash, inverse)]


@reference("RMSNormalization")
def root_mean_square(call: Call) -> Outputs:
    data = precise(call["X"])
    scale = call["scale"]
    axis = call.axis(call["axis"], data.ndim)
    stash = _stash_type(call)
    require_broadcast(scale, data.shape[axis:])
    inverse = inverse_deviation(mean_of(data**2, tuple(range(axis, data.ndim)), stash), call["epsilon"])
    zero = Estimate(np.zeros(()), np.zeros(()))
    standard = standardised(data, zero, inverse, coarsest(stash, call.dtype))
    return [scaled(Accuracy(scale.dtype), standard, scale, None, math.prod(data.shape[axis:]))]


@reference("MeanVarianceNormalization")
def mean_and_variance(call: Call) -> Outputs:
    data = precise(call["X"])
    listed = call["axes"]
    is_old = call.version < 29
    require(listed or not is_old, "This version does not say what an empty list of axes means.")
    axes = call.axes(listed, data.ndim) or tuple(range(data.ndim))
    working = call.dtype if is_old or call.dtype.itemsize > 2 else _FLOAT32
    mean, variance = moments(data, axes, working, one_pass=is_old)
    inverse = inverse_deviation(variance, 0, call.get("epsilon", 1e-9))
    count = math.prod(data.shape[axis] for axis in axes)
    standard = standardised(data, mean, inverse, working)
    return [scaled(call, standard, np.ones(()), None, count)]


@reference("LpNormalization")
def by_norm(call: Call) -> Outputs:
    data = precise(call["input"])
    order = call["p"]
    require(order in (1, 2), "Only the norms 1 and 2 are supported.")
    axis = call["axis"]
    axis = data.ndim - 1 if axis == -1 and data.ndim else call.axis(axis, data.ndim)
    powers = np.abs(data) ** order
    totals = powers.sum(axis, keepdims=True)
    values = np.where(totals == 0, 0, data / totals ** (1 / order))
    overflows = np.isinf(sum_error(call.dtype, totals, 1))
    flushed = np.where(powers < float(float_info(call.dtype).tiny), powers, 0).sum(axis, keepdims=True)
    lost = np.where(flushed == 0, 0, np.abs(values) * flushed / (totals - flushed))
    return [with_room(call.summed(values, 0, data.shape[axis], undefined=overflows), lost)]


@reference("LRN")
def local_response(call: Call) -> Outputs:
    data = precise(call["X"])
    size = call["size"]
    alpha = call["alpha"]
    beta = call["beta"]
    require(data.ndim >= 3 and size > 0, "It needs channels, a further axis and a positive size.")
    require(alpha >= 0 and call["bias"] >= 0, "The base of the power may be negative.")
    margins = [(0, 0)] * data.ndim
    margins[1] = ((size - 1) // 2, size // 2)
    squares = np.pad(data**2, margins)
    sums = sum((squares[:, start : start + data.shape[1]] for start in range(size)), np.zeros_like(data))
    base = call["bias"] + alpha / size * sums
    values = data / base**beta
    # A window may slide by adding one square and taking another away, so all channels bear on its error.
    drift = alpha / size * sum_error(call.dtype, squares.sum(1, keepdims=True), data.shape[1])
    error = np.abs(values) * np.abs((1 - drift / base) ** -beta - 1)
    overflows = np.isinf(sum_error(call.dtype, np.maximum(base, base**beta), 1))
    return [with_room(call.approximate(values, single=True, undefined=overflows), error)]
