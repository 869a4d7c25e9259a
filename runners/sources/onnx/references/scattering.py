"""Ops that write elements at given places."""

import math

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, float_info
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.gathering import element_coordinates, tuple_coordinates
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list

REDUCTIONS_SINCE = {"none": 9, "add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}


@reference("Scatter", "ScatterElements", non_finite=True)
def scatter_elements(call: Call) -> Outputs:
    data, updates = call["data"], call["updates"]
    require(updates.shape == call["indices"].shape, "Its updates must have the shape of its indices.")
    targets = np.ravel_multi_index(element_coordinates(call), data.shape)
    return [_scattered(call, targets.ravel(), updates.ravel())]


@reference("ScatterND", non_finite=True)
def scatter_nd(call: Call) -> Outputs:
    data, updates = call["data"], call["updates"]
    *tuples_shape, depth = call["indices"].shape
    require(depth or call.version >= 29, "Empty tuples came with opset 29.")
    require(updates.shape == (*tuples_shape, *data.shape[depth:]), "Its updates have a wrong shape.")
    places = np.arange(data.size).reshape(data.shape)
    targets = np.broadcast_to(places[tuple_coordinates(call)], updates.shape)
    return [_scattered(call, targets.ravel(), updates.ravel())]


def _scattered(call: Call, targets: Array, updates: Array) -> Expected:
    """Expects the data with the updates applied. `targets` are their places in the flattened data."""
    data = call["data"]
    reduction = call.get("reduction", "none")
    require(call.version >= REDUCTIONS_SINCE.get(reduction, math.inf), "This version has no such reduction.")
    counts = np.bincount(targets, minlength=data.size).reshape(data.shape) + 1  # the data counts too
    terms = int(counts.max(initial=1))
    if reduction == "none":
        require(terms <= 2, "Two updates have the same target.")
        result: Array = data.copy()
        result.put(targets, updates)
        return result
    require(data.dtype.kind != "b", "The specification does not say how to reduce booleans.")
    data, updates = precise(data), precise(updates)

    def reduced(operation: np.ufunc, start: Array, operands: Array) -> Array:
        flat = start.flatten()
        operation.at(flat, targets, operands)
        return flat.reshape(start.shape)

    if reduction in ("max", "min"):
        result = reduced(np.maximum if reduction == "max" else np.minimum, data, updates)
        return call.exact(result, undefined=np.isnan(result) & (counts > 1) if call.is_float else False)
    if reduction == "mul":
        return call.summed(reduced(np.multiply, data, updates), 0, 4 * terms)
    total, magnitudes = reduced(np.add, data, updates), reduced(np.add, np.abs(data), np.abs(updates))
    if reduction == "add":
        return call.summed(total, magnitudes, terms)
    if not call.is_float:
        return call.exact(total // counts, undefined=magnitudes > np.iinfo(call.dtype).max)
    overflows = np.isfinite(magnitudes) & (magnitudes > float(float_info(call.dtype).max))
    return call.summed(total / counts, magnitudes / counts, terms, undefined=overflows)


@reference("TensorScatter", non_finite=True)
def update_cache(call: Call) -> Outputs:
    cache = call["past_cache"].copy()
    axis = call.axis(call["axis"], cache.ndim)
    require(axis, "Its axis is the batch's.")
    slots, update = np.moveaxis(cache, axis, 1), np.moveaxis(call["update"], axis, 1)
    count, room = slots.shape[:2]
    length = update.shape[1]
    require(update.shape == (count, length, *slots.shape[2:]) and length <= room, "Its update does not fit.")
    starts = np.array(integer_list(call, "write_indices", [0] * count), np.int64)
    require(len(starts) == count and np.all(starts >= 0), "Each sample needs an index that is not negative.")
    places = starts[:, None] + np.arange(length)
    if call["mode"] == "circular":
        places %= max(room, 1)
    else:
        require(call["mode"] == "linear" and np.all(starts + length <= room), "It writes beyond the cache.")
    slots[np.arange(count)[:, None], places] = update
    return [cache]
