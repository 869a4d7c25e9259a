"""The other operand of an op that broadcasts: its shape, where it comes from, and which side it is on."""

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.tensor_picker import Shape

_NUMBERS = {"zeros": 0, "ones": 1, "minus ones": -1, "twos": 2}


def operand_shape(graph: GraphBuilder, x: Tensor, usual: str = "last axis") -> Shape:
    shapes = {
        "last axis": x.shape[-1:],
        "scalar": (),
        "channels": (*x.shape[1:2], *[1] * (x.rank - 2)),
        "same": x.shape,
        "one element": (1,),
        "channels in full rank": (1, *x.shape[1:2], *[1] * (x.rank - 2)),
        "last is one": (*x.shape[:-1], 1),
        "higher rank": (1,) * (x.rank + 1),
        "larger": tuple(max(size, 2) for size in x.shape),
    }
    return shapes[graph.choice("broadcast", [usual, *shapes])]


def operand(
    graph: GraphBuilder, x: Tensor, source: str = "weights", along: str = "last axis", low: float = -2
) -> Tensor:
    """Adds another operand for `x`.

    `source` and `along` name the usual options. Drawn values are at least `low`.
    """
    sources = [source, source, "weights", "weights", "input", "input", "itself", "earlier value", *_NUMBERS]
    source = graph.choice("operand", sources)
    if source == "itself":
        return x
    if source == "earlier value":
        return earlier_value(graph, x)
    shape = operand_shape(graph, x, along)
    if source in _NUMBERS:
        return graph.constant("c", np.full(shape, _NUMBERS[source]), x.dtype)
    return graph.data("y", shape, low) if source == "input" else graph.weights("w", shape, low)


def earlier_value(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Returns the first value of the graph that is like `x`, as a residual connection takes it."""
    return next(value for value in graph.variables if (value.shape, value.dtype) == (x.shape, x.dtype))


def on_either_side(graph: GraphBuilder, op: str, x: Tensor, other: Tensor | float) -> Tensor:
    """Adds a node of two operands, with `x` as the first or as the second."""
    return graph.node(op, other, x) if graph.flag("comes second") else graph.node(op, x, other)


def mask(graph: GraphBuilder, shape: Shape) -> Tensor:
    """Adds a condition, fed or constant."""
    source = graph.choice("mask", ["input", "input", "constant", "all true", "all false"])
    values = graph.tensor("mask", shape, dtype=bool, plain=True)
    if source.startswith("all"):
        values = np.full(shape, source == "all true")
    return graph.fed("mask", values) if source == "input" else graph.constant("mask", values)
