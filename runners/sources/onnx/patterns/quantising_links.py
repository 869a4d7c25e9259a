"""Links that quantise and dequantise."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.oracle import all_values
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.registry import LINKS, pattern
from runners.sources.onnx.references.call import require

QUANTIZED_OPSETS = (21, 17, 13, 19, 23, 10)
QUANTIZED_FLOATS = ("float32", "float16")
# Kernels for x86 are documented to saturate a pair of products of uint8 and int8 in 16 bits.
LARGEST_WEIGHT = 63

_INTEGER_PRODUCTS = {"MatMulInteger", "ConvInteger"}
_PRODUCTS = {"MatMul", "Gemm", "Conv", *_INTEGER_PRODUCTS}

link = partial(pattern, opsets=QUANTIZED_OPSETS, registry=LINKS)


class Grid(NamedTuple):
    """The values that a quantised tensor can stand for."""

    scale: Tensor
    zero_point: Tensor | None
    axis: int | None = None

    def quantize(self, graph: GraphBuilder, x: Tensor) -> Tensor:
        return graph.node("QuantizeLinear", x, self.scale, self.zero_point, axis=self.axis)

    def dequantize(self, graph: GraphBuilder, x: Tensor) -> Tensor:
        return graph.node("DequantizeLinear", x, self.scale, self.zero_point, axis=self.axis)

    def snap(self, graph: GraphBuilder, x: Tensor) -> Tensor:
        """Quantises, and dequantises again."""
        return self.dequantize(graph, self.quantize(graph, x))


def grid(graph: GraphBuilder, x: Tensor, usual_zero: str = "middle", usual_scale: float = 0.07) -> Grid:
    """Picks a grid for a tensor of floats, or for one that is quantised already."""
    require(graph.is_float or x.dtype.kind in "iu", "Only numbers are quantised.")
    types = ["uint8", "uint8", "int8", "int8"]
    if graph.opset >= 21:
        types += ["uint16", "int16"]
    dtype = np.dtype(graph.choice("quantised type", types)) if graph.is_float else x.dtype
    limits = np.iinfo(dtype)
    middle = (limits.min + limits.max + 1) // 2
    zeros = {"middle": middle, "off centre": middle - 9, "lowest": limits.min, "highest": limits.max}
    zero = graph.choice("zero point", [usual_zero, "off centre", *zeros, "left out"])
    scales = np.array(graph.choice("scale", [usual_scale, 0.07, 0.125, 0.011, 0.9]))
    axis = None
    if x.rank and graph.has("QuantizeLinear", "axis") and graph.choice("per axis", [False] * 3 + [True]):
        axis = graph.axis(x.rank, usual=1)
        scales = scales * (1 + np.arange(x.shape[axis]) % 3)
    scale = graph.constant("scale", scales, x.dtype if graph.is_float else np.float32)
    if zero == "left out":
        return Grid(scale, None, axis)
    return Grid(scale, graph.constant("zero", np.full(scales.shape, zeros[zero], dtype)), axis)


def quantized_weights(graph: GraphBuilder, shape: tuple[int, ...], axis: int) -> tuple[Tensor, Grid]:
    """Adds quantised weights and their grid, which may have a scale for each place along the axis."""
    dtype = np.dtype(graph.choice("weights' type", ["int8", "uint8"]))
    middle = 128 if dtype.kind == "u" else 0
    values = graph.tensor("w", shape, middle - LARGEST_WEIGHT, middle + LARGEST_WEIGHT, dtype, plain=True)
    is_per_axis = graph.has("DequantizeLinear", "axis") and graph.flag("weights per axis")
    steps = np.arange(shape[axis]) % 3 if is_per_axis else np.array(0)
    zeros = middle + graph.choice("weights' zero point", [0, 3]) * (1 + steps)
    scale = graph.constant("w scale", (1 + steps) / 256, graph.dtype if graph.is_float else np.float32)
    zero_point = graph.constant("w zero", zeros, dtype)
    return graph.constant("w", values), Grid(scale, zero_point, axis if is_per_axis else None)


def may_saturate(graph: Graph) -> bool:
    """True if a product's second operand follows from signed weights beyond the safe range."""
    if "DequantizeLinear" not in graph.ops and not _INTEGER_PRODUCTS.intersection(graph.ops):
        return False
    operands = [node.inputs[1] for node in graph.nodes if node.op in _PRODUCTS]
    values = all_values(replace(graph, outputs=operands).pruned()).values()
    signed = [value.astype(int) for value in values if value.dtype == np.int8]
    return any(np.any(np.abs(value) > LARGEST_WEIGHT + 1) for value in signed)


@link("quantize", dtypes=QUANTIZED_FLOATS)
def quantize(graph: GraphBuilder, x: Tensor) -> Tensor:
    return grid(graph, x).quantize(graph, x)


@link("dequantize", dtypes=("uint8", "int8"))
def dequantize(graph: GraphBuilder, x: Tensor) -> Tensor:
    return grid(graph, x).dequantize(graph, x)


@link("snap-to-grid", dtypes=QUANTIZED_FLOATS)
def snap_to_grid(graph: GraphBuilder, x: Tensor) -> Tensor:
    return grid(graph, x).snap(graph, x)
