"""One small change to a graph, with its names."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from runners.sources.onnx.graphs.graph import Graph

# The ops whose operands broadcast, and may change places.
ELEMENTWISE = ("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Where", "PRelu", "Less", "Greater")


class NearMiss(NamedTuple):
    """A small change to a graph, which is made only when `graph` is called."""

    name: str  # says where, and what
    feature: str  # says only what
    make: Callable[[], Graph]  # it may give an illegal graph, or raise Unspecified

    def __str__(self) -> str:
        return self.name

    def graph(self) -> Graph:
        graph = self.make().pruned()
        return replace(graph, notes=[*graph.notes, self.feature])
