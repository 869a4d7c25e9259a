"""Ops that keep every element, and change at most the shape or the order."""

import math

import numpy as np

from runners.cases.expected import ANY_VALUES, Draws, Within
from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list


@reference("Identity", "Optional", "OptionalGetElement", non_finite=True)
def identity(call: Call) -> Outputs:
    return [call["input"]]


@reference("OptionalHasElement", non_finite=True)
def has_element(call: Call) -> Outputs:
    return [np.asarray(call.get("input") is not None)]


@reference("Dropout", non_finite=True)
def dropout(call: Call) -> Outputs:
    data = call["data"]
    mask = np.ones(data.shape, bool)
    if not call.has("training_mode"):
        require(
            call.version > 7 or call.output_count == 1, "Its text and its schema give the mask two types."
        )
        return [data, Within(mask, ANY_VALUES)]
    ratio, is_training = call.get("ratio", 0.5), call.get("training_mode", False)
    require(np.ndim(ratio) == np.ndim(is_training) == 0, "Its ratio and training_mode must be scalars.")
    require(0 <= ratio < 1, "Its ratio is out of range.")
    if not is_training or ratio == 0:
        return [data, mask]
    require(call.version >= 22 or call.get("ratio") is not None, "Its text gives the ratio two defaults.")
    return _dropped_at_random(data, float(ratio))


def _dropped_at_random(data: Array, ratio: float) -> Outputs:
    """Expects the outputs of a Dropout in training, for a tensor of ones.

    Only those have one distribution for all their elements.
    """
    scale = 1 / (1 - ratio)
    require(data.size and np.all(data == 1), "Its output is random.")
    require(math.log2(scale).is_integer(), "Its output is random, and rounded too.")
    output = Draws(data.shape, data.dtype, [0, scale], [ratio, 1], only_points=True)
    return [output, Draws(data.shape, np.dtype(bool), [0, 1], [ratio, 1], only_points=True)]


@reference("Reshape", non_finite=True)
def reshape(call: Call) -> Outputs:
    data = call["data"]
    shape = integer_list(call, "shape")
    require(all(size >= -1 for size in shape), "A size is below -1.")
    if not call.get("allowzero"):
        shape = [size or data.shape[axis] for axis, size in enumerate(shape)]
    require(not (-1 in shape and 0 in shape), "Any size would fit the -1.")
    return [data.reshape(shape)]


@reference("Flatten", non_finite=True)
def flatten(call: Call) -> Outputs:
    data, axis = call["input"], call["axis"]
    if axis != data.ndim:
        axis = call.axis(axis, data.ndim)
    return [data.reshape(math.prod(data.shape[:axis]), math.prod(data.shape[axis:]))]


@reference("Squeeze", non_finite=True)
def squeeze(call: Call) -> Outputs:
    data = call["data"]
    if call.get("axes") is None:
        return [data.squeeze()]
    axes = integer_list(call, "axes")
    require(axes or call.version >= 13, "An empty attribute may count as one that is left out.")
    return [data.squeeze(call.axes(axes, data.ndim))]


@reference("Unsqueeze", non_finite=True)
def unsqueeze(call: Call) -> Outputs:
    data = call["data"]
    axes = integer_list(call, "axes")
    return [np.expand_dims(data, call.axes(axes, data.ndim + len(axes)))]


@reference("Transpose", non_finite=True)
def transpose(call: Call) -> Outputs:
    data = call["data"]
    order = call.integers("perm", range(data.ndim)[::-1])
    require(sorted(order) == list(range(data.ndim)), "Its perm must have each axis once.")
    return [data.transpose(order)]


@reference("DepthToSpace", "SpaceToDepth", non_finite=True)
def move_blocks(call: Call) -> Outputs:
    data = call["input"]
    block = call["blocksize"]
    mode = call.get("mode", "DCR")
    require(block > 0 and mode in ("DCR", "CRD"), "Its blocksize or its mode is illegal.")
    count, channels, height, width = data.shape
    # The letters i and j stand for the row and the column within a block.
    deep_axes = "nijchw" if mode == "DCR" else "ncijhw"
    flat_axes = "nchiwj"
    if call.op == "DepthToSpace":
        channels //= block**2
        before, after = deep_axes, flat_axes
        shape = (count, channels, height * block, width * block)
    else:
        height, width = height // block, width // block
        before, after = flat_axes, deep_axes
        shape = (count, channels * block**2, height, width)
    sizes = {"n": count, "c": channels, "h": height, "w": width, "i": block, "j": block}
    parts = data.reshape([sizes[letter] for letter in before])
    return [parts.transpose([before.index(letter) for letter in after]).reshape(shape)]
