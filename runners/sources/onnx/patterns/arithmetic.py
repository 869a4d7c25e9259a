"""Arithmetic with constants, which optimisers fold, reorder or drop."""

from runners.sources.onnx.patterns.book import NUMBERS, pattern
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor


@pattern("scale-and-shift", dtypes=NUMBERS)
def scale_and_shift(graph: GraphBuilder, x: Tensor) -> Tensor:
    scale = graph.weights("scale", graph.broadcast("scale", x.shape))
    return graph.node("Add", graph.node("Mul", x, scale), 3)
