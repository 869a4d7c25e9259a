"""Ops that choose elements by their values, or by a mask."""

import numpy as np

from runners.cases.values import Array, is_float
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list


@reference("Compress", non_finite=True)
def compress(call: Call) -> Outputs:
    data, condition = call["input"], call["condition"]
    require(data.ndim and condition.ndim == 1, "A rank is wrong.")
    data, axis = _along_axis_or_flat(call, data)
    require(len(condition) <= data.shape[axis], "Its condition is too long.")
    return [np.compress(condition, data, axis)]


@reference("Trilu", non_finite=True)
def triangle(call: Call) -> Outputs:
    data = call["input"]
    diagonal = call.get("k", 0)
    require(np.ndim(diagonal) == 0, "Its k must be a scalar.")
    rows, columns = data.shape[-2:]
    diagonals = np.arange(columns) - np.arange(rows)[:, None]
    is_kept = diagonals >= diagonal if call["upper"] else diagonals <= diagonal
    return [np.where(is_kept, data, np.zeros((), data.dtype))]


@reference("NonZero", non_finite=True)
def non_zero(call: Call) -> Outputs:
    return [np.argwhere(call["X"] != 0).T.astype(np.int64)]


@reference("Unique", non_finite=True)
def unique(call: Call) -> Outputs:
    data, axis = _along_axis_or_flat(call, call["X"])
    keys = np.moveaxis(_sort_keys(data), axis, 0)
    require(keys.size or not len(keys), "The specification does not say whether empty slices are equal.")
    _, firsts, inverse, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True, axis=0
    )
    order = np.arange(len(firsts)) if call["sorted"] else np.argsort(firsts)
    places = firsts[order], np.argsort(order)[inverse.ravel()], counts[order]
    return [np.take(data, firsts[order], axis), *(place.astype(np.int64) for place in places)]


@reference("TopK", non_finite=True)
def top_k(call: Call) -> Outputs:
    data = call["X"]
    axis = -1 if call["axis"] == -1 else call.axis(call["axis"], data.ndim)
    (count,) = integer_list(call, "K") if call.has("K") else [call["k"]]
    require(1 <= count <= data.shape[axis], "Its k is out of range.")
    keys = _sort_keys(data)
    if call.get("largest", 1):
        keys = -keys if call.is_float else ~keys  # unlike negating an integer, inverting it never overflows
    indices = np.argsort(keys, axis, kind="stable").take(np.arange(count), axis).astype(np.int64)
    values = np.take_along_axis(data, indices, axis)
    if call.get("sorted", 1) or count == 1:
        return [values, indices]
    order_matters = np.any(values != values.take([0], axis), axis, keepdims=True)
    return [call.exact(values, undefined=order_matters), Accuracy(np.int64).exact(indices, undefined=True)]


def _along_axis_or_flat(call: Call, data: Array) -> tuple[Array, int]:
    """Returns the data and the node's axis, or the flattened data and 0 if it has none."""
    if call.get("axis") is None:
        return data.ravel(), 0
    return data, call.axis(call["axis"], data.ndim)


def _sort_keys(data: Array) -> Array:
    """Returns the same values, in a type that NumPy sorts well."""
    if not is_float(data.dtype):
        return data
    keys = data.astype(np.float64)
    require(not np.isnan(keys).any(), "The specification does not say how NaN is ordered.")
    return keys
