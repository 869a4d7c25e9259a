"""Links that take a batch of images: convolutions, pools, resizing and normalisations by channel."""

from functools import partial
from typing import Any

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.registry import (
    ALL_TYPES,
    FLOATS,
    IMAGES,
    LINKS,
    OPSETS,
    WITH_OLD_OPSETS,
    pattern,
)

link = partial(pattern, ranks=IMAGES, takes_image=True, opsets=WITH_OLD_OPSETS, registry=LINKS)


@link("conv")
def conv(graph: GraphBuilder, x: Tensor) -> Tensor:
    shape, attributes = conv_form(graph, x)
    bias = graph.weights("bias", shape[:1]) if graph.choice("bias", [True, False]) else None
    return graph.node("Conv", x, graph.weights("filters", shape, -1, 1), bias, **attributes)


def conv_form(graph: GraphBuilder, x: Tensor) -> tuple[tuple[int, ...], dict[str, Any]]:
    """Picks the shape of a Conv's weights, and its attributes."""
    channels = x.shape[1]
    groups = {"one": 1, "depthwise": channels, "two": 2 - channels % 2}
    group = groups[graph.choice("groups", ["one", *groups])]
    counts = {"as many": channels, "one": 1, "three": 3, "eight": 8, "sixteen": 16}
    filters = max(counts[graph.choice("filters", ["as many", *counts], "free")] // group, 1) * group
    kernel = _kernel(graph, x, [3, 1, 2])
    attributes = _window(graph, kernel, "kept") | {"group": group if group > 1 else None}
    return (filters, channels // group, *kernel), attributes


@link("conv-operand", ranks=(4, 1, 3), takes_image=False)
def as_conv_operand(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a Conv with `x` as its bias if it is a vector, and otherwise as its weights."""
    if x.rank == 1:
        filters = graph.weights("filters", (x.shape[0], 2, 1, 1))
        return graph.node("Conv", graph.data("image", (1, 2, 2, 3)), filters, x)
    return graph.node("Conv", graph.data("image", (1, x.shape[1], *(size + 1 for size in x.shape[2:]))), x)


@link("conv-transpose")
def conv_transpose(graph: GraphBuilder, x: Tensor) -> Tensor:
    channels = x.shape[1]
    sides = x.rank - 2
    group = graph.choice("groups", [1, 1, 2]) if channels % 2 == 0 else 1
    filters = graph.choice("filters", [channels // group, 1, 3], "free")
    kernel = [graph.choice("kernel", [2, 1])] * sides
    weights = graph.weights("filters", (channels, filters, *kernel), -1, 1)
    bias = graph.weights("bias", (filters * group,)) if graph.choice("bias", [True, False]) else None
    strides = graph.choice("strides", [None, [2] * sides])
    pads = graph.choice("pads", [None, [0] * sides + [1] * sides])
    return graph.node("ConvTranspose", x, weights, bias, group=group, strides=strides, pads=pads)


@link("max-pool", dtypes=(*FLOATS, "int8", "uint8"))
def max_pool(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("MaxPool", x, **pool_window(graph, x))


@link("average-pool")
def average_pool(graph: GraphBuilder, x: Tensor) -> Tensor:
    counts_pads = graph.choice("count_include_pad", [None, 1])
    return graph.node("AveragePool", x, count_include_pad=counts_pads, **pool_window(graph, x))


def pool_window(graph: GraphBuilder, x: Tensor) -> dict[str, Any]:
    kernel = _kernel(graph, x, [2, 3, 1])
    ceil_mode = graph.choice("ceil_mode", [None, None, 1])
    return _window(graph, kernel, "none") | {"kernel_shape": kernel, "ceil_mode": ceil_mode}


@link("global-pool")
def global_pool(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["GlobalAveragePool", "GlobalMaxPool"]), x)


@link("resize", ranks=(4, 3), dtypes=(*FLOATS, "uint8"), opsets=OPSETS)
def resize(graph: GraphBuilder, x: Tensor) -> Tensor:
    scale = graph.choice("scale", [2, 1, 3, 0.5, 1.25])
    scales = np.array([1, 1] + [scale] * (x.rank - 2), np.float32)
    mode = graph.choice("mode", ["nearest", "linear"])
    coordinates = graph.choice("coordinates", ["asymmetric", None, "align_corners"])
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = graph.choice("nearest_mode", ["floor", None, "ceil"])
    nothing = np.zeros(0, np.float32) if graph.opset < 13 else None  # those inputs were not optional yet
    if graph.flag("by sizes"):
        sizes = np.maximum(x.shape * scales, 1).astype(np.int64)
        return graph.node("Resize", x, roi=nothing, scales=nothing, sizes=sizes, **attributes)
    return graph.node("Resize", x, roi=nothing, scales=scales, **attributes)


@link("depth-and-space", ranks=(4,), dtypes=ALL_TYPES)
def depth_and_space(graph: GraphBuilder, x: Tensor) -> Tensor:
    if x.shape[1] % 4 or graph.flag("to depth"):
        return graph.node("SpaceToDepth", x, blocksize=2)
    return graph.node("DepthToSpace", x, blocksize=2, mode=graph.choice("mode", [None, "CRD"]))


@link("batch-norm", ranks=(4, 2, 3, 5))
def batch_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    channels = x.shape[1:2]
    scale, shift, mean = (graph.weights(name, channels) for name in ("scale", "shift", "mean"))
    variance = graph.weights("variance", channels, 0.25, 2)
    epsilon = graph.choice("epsilon", [1e-3, None, 0.5])
    return graph.node("BatchNormalization", x, scale, shift, mean, variance, epsilon=epsilon)


@link("instance-norm")
def instance_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    scale, shift = (graph.weights(name, x.shape[1:2]) for name in ("scale", "shift"))
    return graph.node("InstanceNormalization", x, scale, shift, epsilon=graph.choice("epsilon", [None, 0.5]))


def _kernel(graph: GraphBuilder, x: Tensor, lengths: list[int]) -> list[int]:
    length = graph.choice("kernel", lengths)
    return [min(length, side) for side in x.shape[2:]]


def _window(graph: GraphBuilder, kernel: list[int], usual_padding: str) -> dict[str, Any]:
    """Picks the attributes that say how a kernel slides."""
    before, after = [(length - 1) // 2 for length in kernel], [length // 2 for length in kernel]
    paddings: dict[str, dict[str, Any]] = {
        "none": {},
        "kept": {"pads": before + after},
        "in front": {"pads": after + [0] * len(kernel)},
        "SAME_UPPER": {"auto_pad": "SAME_UPPER"},
        "SAME_LOWER": {"auto_pad": "SAME_LOWER"},
        "VALID": {"auto_pad": "VALID"},
    }
    steps: dict[str, dict[str, Any]] = {
        "plain": {},
        "strided": {"strides": [2] * len(kernel)},
        "dilated": {"dilations": [1] * (len(kernel) - 1) + [2]},
    }
    padding = graph.choice("padding", [usual_padding, "none", "kept", *paddings])
    return paddings[padding] | steps[graph.choice("steps", ["plain", "plain", "strided", *steps])]
