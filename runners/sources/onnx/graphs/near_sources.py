"""Near misses in which a node reads the same values as before, by way of one more node."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from onnx import helper

from runners.cases.values import Array
from runners.sources.onnx.graphs.graph import Graph, Node
from runners.sources.onnx.graphs.near_miss import NearMiss


def of_source(graph: Graph, name: str, values: Mapping[str, Any]) -> Iterator[NearMiss]:
    """Yields the near misses of `name`, a value that some node reads."""
    value = values[name]
    if name not in graph.constants:  # a rewrite may lose the link, once the no-op has been dropped
        cast = Node("Cast", (name,), (f"{name}_cast",), {"to": helper.np_dtype_to_tensor_dtype(value.dtype)})
        yield NearMiss(f"{name} passes a Cast", "a no-op in between", partial(_by_way_of, graph, cast))
    elif value.dtype == np.int64 and value.ndim == 1:  # a rewrite may take that link for the data's
        yield NearMiss(
            f"{name} is computed", "a parameter that is computed", partial(_computed, graph, name, value)
        )


def _by_way_of(graph: Graph, between: Node) -> Graph:
    """Inserts the node as early as it can come. The readers of its first input read its output instead."""
    source, result = between.inputs[0], between.outputs[0]
    first = next((index + 1 for index, node in enumerate(graph.nodes) if source in node.outputs), 0)
    later = [
        node._replace(inputs=tuple(result if name == source else name for name in node.inputs))
        for node in graph.nodes[first:]
    ]
    return replace(graph, nodes=[*graph.nodes[:first], between, *later])


def _computed(graph: Graph, name: str, value: Array) -> Graph:
    """Replaces a constant vector with an input of one row, which is then reshaped."""
    length = f"{name}_length"
    constants = {other: held for other, held in graph.constants.items() if other != name}
    graph = replace(
        graph, fed={**graph.fed, name: value[None]}, constants={**constants, length: np.array(value.shape)}
    )
    return _by_way_of(graph, Node("Reshape", (name, length), (f"{name}_reshaped",)))
