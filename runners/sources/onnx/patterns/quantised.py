"""Quantised models: ops between a DequantizeLinear and a QuantizeLinear, and products of integers."""

import math
from functools import partial

import numpy as np

from runners.cases.values import dtype_named
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import add, clip, leaky_relu, relu, s_curve
from runners.sources.onnx.patterns.image_links import average_pool, conv_form, global_pool, max_pool, resize
from runners.sources.onnx.patterns.moving_links import gather, pad, reshape, sliced, transpose, unsqueeze
from runners.sources.onnx.patterns.operands import mask, operand_shape
from runners.sources.onnx.patterns.quantising_links import (
    LARGEST_WEIGHT,
    QUANTIZED_FLOATS,
    QUANTIZED_OPSETS,
    Grid,
    grid,
    quantized_weights,
    snap_to_grid,
)
from runners.sources.onnx.patterns.registry import (
    IMAGES,
    MATRICES,
    AddNodes,
    any_link,
    in_turn,
    one_of,
    pattern,
)
from runners.sources.onnx.patterns.summing_links import columns, softmax

_quantized = partial(pattern, dtypes=QUANTIZED_FLOATS, opsets=QUANTIZED_OPSETS, variants=14)
_of_images = partial(_quantized, ranks=IMAGES, takes_image=True)
_moving = one_of(transpose, reshape, gather, unsqueeze, sliced, pad)


def _quantize_from_zero(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Quantises, usually to the range from 0 to 6, which makes a Relu or a Clip before it needless."""
    return grid(graph, x, "lowest", 0.0235).quantize(graph, x)


def _between_grids(step: AddNodes) -> AddNodes:
    """Returns a function that adds the step between two quantisations, on the same grid or on two."""

    def add_nodes(graph: GraphBuilder, x: Tensor) -> Tensor:
        first = graph.part("input", grid, x)
        y = graph.part("op", step, first.snap(graph, x))
        return _onto_a_grid(graph, y, first)

    return add_nodes


def _onto_a_grid(graph: GraphBuilder, y: Tensor, first: Grid) -> Tensor:
    last = graph.part("output", grid, y) if graph.flag("another grid") else first
    return last.snap(graph, y) if graph.flag("ends in floats") else last.quantize(graph, y)


_quantized("relu-quantize")(in_turn(relu, _quantize_from_zero))
_quantized("clip-quantize", variants=20, is_usually_inside=True)(in_turn(clip, _quantize_from_zero))
_quantized("two-grids", variants=20)(in_turn(snap_to_grid, snap_to_grid))
_quantized("grid-then-move")(in_turn(snap_to_grid, _moving))
_quantized("move-then-grid")(in_turn(_moving, snap_to_grid))
_quantized("quantized-move")(_between_grids(_moving))
_quantized("quantized-activation")(_between_grids(one_of(s_curve, leaky_relu, relu, clip)))
_quantized("quantized-softmax")(_between_grids(softmax))
_of_images("quantized-pool", variants=24)(_between_grids(one_of(average_pool, max_pool, global_pool, resize)))
_quantized("quantized-any", ranks=(4, 2, 3), variants=70)(_between_grids(any_link))


@_quantized("quantized-pair", variants=24)
def quantized_pair(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds an op with two quantised inputs."""
    op = graph.choice("op", ["Add", "Mul", "Concat", "Where", "Sub"])
    first = graph.part("input", grid, x)
    other = graph.data("y", x.shape if op == "Concat" else operand_shape(graph, x, "same"))
    second = graph.part("other", grid, other) if graph.flag("two grids") else first
    inputs = [first.snap(graph, x), second.snap(graph, other)]
    if op == "Where":
        inputs.insert(0, mask(graph, x.shape))
    axis = graph.axis(x.rank) if op == "Concat" else None
    return _onto_a_grid(graph, graph.node(op, *inputs, axis=axis), first)


@_of_images("quantized-conv", variants=24)
def quantized_conv(graph: GraphBuilder, x: Tensor) -> Tensor:
    first = graph.part("input", grid, x)
    shape, attributes = conv_form(graph, x)
    weights, weights_grid = quantized_weights(graph, shape, 0)
    bias = _bias(graph, shape[0], first, weights_grid)
    y = graph.node("Conv", first.snap(graph, x), weights_grid.dequantize(graph, weights), bias, **attributes)
    return _onto_a_grid(graph, graph.node("Relu", y) if graph.flag("Relu") else y, first)


@_quantized("quantized-gemm", ranks=(2,))
def quantized_gemm(graph: GraphBuilder, x: Tensor) -> Tensor:
    first = graph.part("input", grid, x)
    depth = x.shape[1]
    width = columns(graph, x.shape[1])
    flips = graph.flag("transB")
    shape = (width, depth) if flips else (depth, width)
    weights, weights_grid = quantized_weights(graph, shape, 0 if flips else 1)
    bias = _bias(graph, width, first, weights_grid)
    inputs = first.snap(graph, x), weights_grid.dequantize(graph, weights), bias
    y = graph.node("Gemm", *inputs, transB=flips, alpha=graph.choice("alpha", [None, None, 0.5]))
    return y if graph.flag("is left in floats") else _onto_a_grid(graph, y, first)


@_quantized("quantized-matmul", ranks=MATRICES)
def quantized_matmul(graph: GraphBuilder, x: Tensor) -> Tensor:
    first = graph.part("input", grid, x)
    y = quantized_weights_alone(graph, first.snap(graph, x))
    return y if graph.flag("is left in floats") else _onto_a_grid(graph, y, first)


def quantized_weights_alone(graph: GraphBuilder, x: Tensor) -> Tensor:
    shape = (x.shape[-1], columns(graph, x.shape[-1]))
    weights, weights_grid = quantized_weights(graph, shape, graph.choice("weights' axis", [1, 1, 0]))
    return graph.node("MatMul", x, weights_grid.dequantize(graph, weights))


_quantized("quantized-weights", ranks=MATRICES, variants=8)(quantized_weights_alone)


@_quantized("weights-in-blocks", ranks=MATRICES, opsets=(21, 23), variants=8)
def weights_in_blocks(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a product whose weights have a scale for each block of a column, as in language models."""
    depth = x.shape[-1]
    width = columns(graph, x.shape[-1])
    dtype = dtype_named(graph.choice("weights' type", ["int4", "uint4", "int8", "uint8"]))
    low, high = (0, 15) if dtype.name.startswith("u") else (-8, 7)
    block = graph.choice("block", [16, 32, 2])
    blocks = (math.ceil(depth / block), width)
    weights = graph.constant("w", graph.tensor("w", (depth, width), low, high, np.int8, plain=True), dtype)
    zeros = graph.tensor("zero", blocks, low, high, np.int8, plain=True)
    zero_point = graph.constant("zero", zeros, dtype) if graph.flag("zero point") else None
    scale = graph.weights("scale", blocks, 0.25, 0.75)
    floats = graph.node("DequantizeLinear", weights, scale, zero_point, axis=0, block_size=block)
    return graph.node("MatMul", x, floats)


@pattern("dynamic-quantization", ranks=MATRICES, dtypes=("float32",))
def dynamic_quantization(graph: GraphBuilder, x: Tensor) -> Tensor:
    return _scaled_integer_product(graph, *graph.node_with_outputs(3, "DynamicQuantizeLinear", x))


@pattern("dynamic-quantization-conv", ranks=IMAGES, dtypes=("float32",), takes_image=True)
def dynamic_quantization_conv(graph: GraphBuilder, x: Tensor) -> Tensor:
    data, scale, zero_point = graph.node_with_outputs(3, "DynamicQuantizeLinear", x)
    shape, attributes = conv_form(graph, x)
    weights = graph.constant("w", graph.tensor("w", shape, 0, LARGEST_WEIGHT, np.uint8, plain=True))
    weights_zero = graph.constant("w zero", 30, np.uint8)
    sums = graph.node("ConvInteger", data, weights, zero_point, weights_zero, **attributes)
    return graph.node("Mul", graph.node("Cast", sums, to=x.dtype), graph.node("Mul", scale, 1 / 256))


@pattern("integer-matmul", ranks=MATRICES, dtypes=("uint8", "int8"))
def integer_matmul(graph: GraphBuilder, x: Tensor) -> Tensor:
    scale = graph.fed("scale", np.array(0.07, np.float32))
    zero_point = graph.fed("zero", graph.array(graph.choice("zero", [3, 0])))
    return _scaled_integer_product(graph, x, scale, zero_point)


def _scaled_integer_product(graph: GraphBuilder, x: Tensor, scale: Tensor, zero_point: Tensor) -> Tensor:
    weights, weights_grid = quantized_weights(graph, (x.shape[-1], columns(graph, x.shape[-1])), 1)
    product = graph.node("MatMulInteger", x, weights, zero_point, weights_grid.zero_point)
    floats = graph.node("Cast", product, to=scale.dtype)
    scaled = graph.node("Mul", floats, graph.node("Mul", scale, weights_grid.scale))
    return graph.part("bias", add, scaled) if graph.choice("bias", [True, False]) else scaled


def _bias(graph: GraphBuilder, length: int, data: Grid, weights: Grid) -> Tensor | None:
    """Adds a quantised op's bias, or none.

    Integer kernels add it to their sums as it is, so they need its scale to be that of the products.
    """
    kind = graph.choice("bias", ["of the products' scale", "none", "of another scale", "floats"])
    if kind in ("none", "floats"):
        return graph.weights("bias", (length,)) if kind == "floats" else None
    scale = data.scale.values.flat[0] * weights.scale.values * (3 if kind == "of another scale" else 1)
    values = graph.constant("bias", graph.tensor("bias", (length,), -2000, 2000, np.int32, plain=True))
    bias_grid = Grid(graph.constant("bias scale", scale, graph.dtype), None, 0 if scale.ndim else None)
    return bias_grid.dequantize(graph, values)
