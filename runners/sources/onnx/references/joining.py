"""Ops that join tensors, cut them into parts, or repeat them."""

import math
from collections.abc import Sequence

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list, require_shape


@reference("Concat", non_finite=True)
def concat(call: Call) -> Outputs:
    require(len({part.dtype for part in call.inputs}) == 1, "Its inputs must have one type.")
    return [np.concatenate(call.inputs, call.axis(call["axis"], call.inputs[0].ndim))]


@reference("SequenceConstruct", non_finite=True)
def construct_sequence(call: Call) -> Outputs:
    return [list(call.inputs)]


@reference("Split", non_finite=True)
def split(call: Call) -> Outputs:
    data = call["input"]
    count = call.output_count
    axis = call.axis(call["axis"], data.ndim)
    size = data.shape[axis]
    if call.get("split") is not None:
        require(call.get("num_outputs") is None, "It has both split and num_outputs.")
        lengths = integer_list(call, "split")
    elif call.has("num_outputs"):
        require(call["num_outputs"] == count, "Its num_outputs must be the number of its outputs.")
        longest = math.ceil(size / count)
        lengths = [longest] * (count - 1) + [size - longest * (count - 1)]
    else:
        lengths = [size // count] * count
    require(len(lengths) == count, "It must have one output for each part.")
    return _parts(data, axis, lengths)


@reference("SplitToSequence", non_finite=True)
def split_to_sequence(call: Call) -> Outputs:
    data = call["input"]
    split = call.get("split", 1)
    axis = call.axis(call["axis"], data.ndim)
    size = data.shape[axis]
    require(np.all(split > 0), "Its text both allows and forbids a part of length 0.")
    if np.ndim(split):
        lengths = integer_list(call, "split")
    else:
        lengths = [min(int(split), size - start) for start in range(0, size, int(split))]
    require(lengths, "An empty sequence has no element to tell its type by.")
    parts = _parts(data, axis, lengths)
    if call.get("split") is None and not call["keepdims"]:
        parts = [part.squeeze(axis) for part in parts]
    return [parts]


def _parts(data: Array, axis: int, lengths: Sequence[int]) -> list[Array]:
    require(sum(lengths) == data.shape[axis] and min(lengths) >= 0, "The parts must add up to the axis.")
    return np.split(data, np.cumsum(lengths)[:-1], axis)


@reference("Expand", non_finite=True)
def expand(call: Call) -> Outputs:
    data = call["input"]
    shape = np.broadcast_shapes(data.shape, tuple(integer_list(call, "shape")))
    require_shape(shape)
    return [np.broadcast_to(data, shape).copy()]


@reference("Tile", non_finite=True)
def tile(call: Call) -> Outputs:
    data = call["input"]
    repeats = integer_list(call, "repeats")
    require(len(repeats) == data.ndim, "It must have one repeat for each axis.")
    require_shape([size * repeat for size, repeat in zip(data.shape, repeats, strict=True)])
    return [np.tile(data, repeats)]
