"""Ops that sum up some axes, or find the extreme along them."""

import math
from dataclasses import dataclass

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, DType, float_info
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.casts import integers_between
from runners.sources.onnx.references.error_bounds import sum_error, with_room
from runners.sources.onnx.references.registry import Outputs, reference

_SILENT_ON_EMPTY_SETS = (11, 12)  # versions


@dataclass(frozen=True)
class _Lanes:
    """The axes that a node reduces. A lane is the `count` elements that make one element of its output."""

    axes: tuple[int, ...]
    keepdims: bool
    count: int

    def reduce(self, function: np.ufunc, terms: Array, initial: float) -> Array:
        terms = np.asarray(terms)
        reduced = function.reduce(terms, self.axes, keepdims=self.keepdims, initial=initial)
        return np.asarray(reduced, terms.dtype)

    def sum(self, terms: Array) -> Array:
        return self.reduce(np.add, terms, 0)


def _lanes(call: Call) -> _Lanes:
    data = call["data"]
    listed = call.get("axes")
    require(listed is None or np.ndim(listed) == 1, "The axes must be a list.")
    is_empty_attribute = isinstance(listed, list) and not listed
    require(not is_empty_attribute, "This version does not say what an empty list of axes means.")
    axes = call.axes(call.integers("axes"), data.ndim)
    if not axes and not call.get("noop_with_empty_axes"):
        axes = tuple(range(data.ndim))
    count = math.prod(data.shape[axis] for axis in axes)
    require(count or call.version not in _SILENT_ON_EMPTY_SETS, "This version is silent on empty sets.")
    return _Lanes(axes, bool(call["keepdims"]), count)


def _require_no_nan(call: Call) -> None:
    require(not (call.is_float and np.isnan(call["data"]).any()), "The specification is silent on NaN.")


def _rounded_either_way(call: Call, low: Array, high: Array, magnitudes: Array) -> Expected:
    """Expects an integer result that the specification does not round.

    `magnitudes` are the sums on the way to it.
    """
    require(np.all(magnitudes <= np.iinfo(call.dtype).max), "An integer sum may overflow.")
    low, high = np.asarray(low, call.dtype), np.asarray(high, call.dtype)
    return integers_between(low, low, high, call.dtype)


@reference("ReduceSum", "ReduceL1", "ReduceSumSquare")
def sums(call: Call) -> Outputs:
    lanes, terms = _lanes(call), precise(call["data"])
    if call.op != "ReduceSum":
        terms = np.asarray(np.abs(terms) if call.op == "ReduceL1" else terms * terms, terms.dtype)
    return [call.summed(lanes.sum(terms), lanes.sum(np.asarray(np.abs(terms), terms.dtype)), lanes.count)]


@reference("ReduceMean")
def mean(call: Call) -> Outputs:
    lanes, terms = _lanes(call), precise(call["data"])
    require(lanes.count, "The mean of an empty set is undefined.")
    total, magnitudes = lanes.sum(terms), lanes.sum(np.asarray(np.abs(terms), terms.dtype))
    if not call.is_float:
        rounded_down = total // lanes.count
        rounded_up = (total + lanes.count - 1) // lanes.count
        return [_rounded_either_way(call, rounded_down, rounded_up, magnitudes)]
    overflows = np.isinf(sum_error(call.dtype, magnitudes, 1))
    return [call.summed(total / lanes.count, magnitudes / lanes.count, lanes.count, undefined=overflows)]


@reference("ReduceL2")
def euclidean_norm(call: Call) -> Outputs:
    lanes, data = _lanes(call), precise(call["data"])
    squares = lanes.sum(np.asarray(data * data, data.dtype))
    if not call.is_float:
        root = np.sqrt(squares.astype(np.float64))
        slack = np.where(root < 2**12, 0, root * 2**-22)  # the function body takes the root in float32
        return [_rounded_either_way(call, np.floor(root - slack), np.ceil(root + slack), squares)]
    root = np.sqrt(squares)
    overflows = np.isinf(sum_error(call.dtype, squares, 1))
    flushed = lanes.sum(np.where(data * data < float(float_info(call.dtype).tiny), data * data, 0))
    lost = root - np.sqrt(np.maximum(squares - flushed, 0))
    return [with_room(call.summed(root, 0, lanes.count, undefined=overflows), lost)]


def leaves_range(dtype: DType, largest: Array, smallest: Array) -> Array:
    """True where a product may overflow or underflow on the way, given how large and small it can get."""
    if dtype.kind in "iu":
        return np.asarray(largest > np.iinfo(dtype).max, bool)
    limits = float_info(dtype)
    return np.asarray((largest > float(limits.max) / 2) | (smallest < float(limits.tiny)))


def growing_and_shrinking(factors: Array) -> tuple[Array, Array]:
    """Returns the sizes of the factors that make a product larger, and of those that make it smaller.

    A zero counts as neither.
    """
    sizes = np.abs(factors.astype(np.float64))
    return np.maximum(sizes, 1), np.where(sizes == 0, 1, np.minimum(sizes, 1))


@reference("ReduceProd")
def product(call: Call) -> Outputs:
    lanes, factors = _lanes(call), precise(call["data"])
    largest, smallest = (lanes.reduce(np.multiply, sizes, 1) for sizes in growing_and_shrinking(factors))
    undefined = leaves_range(call.dtype, largest, smallest)
    return [call.summed(lanes.reduce(np.multiply, factors, 1), 0, 2 * lanes.count, undefined=undefined)]


@reference("ReduceMax", "ReduceMin", non_finite=True)
def extreme(call: Call) -> Outputs:
    _require_no_nan(call)
    data = call["data"]
    lowest: float
    highest: float
    if call.is_float:
        data = precise(data)
        lowest, highest = -np.inf, np.inf
    elif call.dtype.kind == "b":
        lowest, highest = False, True
    else:
        lowest, highest = np.iinfo(call.dtype).min, np.iinfo(call.dtype).max
    if call.op == "ReduceMax":
        return [call.exact(_lanes(call).reduce(np.maximum, data, lowest))]
    return [call.exact(_lanes(call).reduce(np.minimum, data, highest))]


@reference("ReduceLogSum", non_finite=True)  # for the logarithm of an empty sum
def log_sum(call: Call) -> Outputs:
    require(call.is_float, NO_INTEGER_RESULT)
    lanes, terms = _lanes(call), precise(call["data"])
    require(np.isfinite(terms).all(), "The specification is silent on NaN and infinities.")
    total = lanes.sum(terms)
    if not lanes.count:
        return [call.exact(np.full(total.shape, -np.inf))]
    require((total > 0).all(), "Only a positive sum has a logarithm.")
    error = sum_error(call.dtype, lanes.sum(np.abs(terms)), lanes.count)
    return [with_room(call.approximate(np.log(total), terms=lanes.count), -np.log1p(-error / total))]


@reference("ReduceLogSumExp", non_finite=True)
def log_sum_exp(call: Call) -> Outputs:
    require(call.is_float, NO_INTEGER_RESULT)
    _require_no_nan(call)
    lanes, data = _lanes(call), precise(call["data"])
    has_body = call.version >= 18
    require(has_body or np.isfinite(data).all(), "This version is silent on infinities.")
    top = np.max(data, lanes.axes, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(top), top, 0)
    total = lanes.sum(np.exp(data - shift))
    shift = shift.reshape(total.shape)
    # Only from version 28 on must the maximum be taken out first. Version 18 takes powers in float64.
    reach = -math.log(float_info(np.dtype(np.float64) if has_body else call.dtype).tiny)
    undefined = (np.abs(shift) > reach) & (call.version < 28)
    return [call.approximate(np.log(total) + shift, terms=lanes.count, undefined=undefined)]


@reference("ArgMax", "ArgMin", non_finite=True)
def index_of_extreme(call: Call) -> Outputs:
    _require_no_nan(call)
    data = precise(call["data"]) if call.is_float else call["data"]
    axis, keepdims = call.axis(call["axis"], data.ndim), bool(call["keepdims"])
    require(data.shape[axis] and (data.size or call.version != 11), "An empty set has no extreme.")
    find = np.argmax if call.op == "ArgMax" else np.argmin
    first = find(data, axis, keepdims=keepdims)
    last = data.shape[axis] - 1 - find(np.flip(data, axis), axis, keepdims=keepdims)
    indices = np.asarray(last if call.get("select_last_index") else first, np.int64)
    has_rule_for_ties = call.has("select_last_index")
    return [Accuracy(np.int64).exact(indices, undefined=False if has_rule_for_ties else first != last)]
