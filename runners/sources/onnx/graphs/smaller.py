"""The graphs that are one step smaller than a given one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.graphs.graph import Graph, Node
from runners.sources.onnx.graphs.oracle import all_values

Change: TypeAlias = tuple[str, Callable[[], Graph]]  # with a name

_QUARTERS = 4
_FEW_ELEMENTS = 6  # which a reader can take in as they are


def with_fewer_nodes(graph: Graph) -> Iterator[Change]:
    """Yields the changes that drop an output, an end of the graph, or one node."""
    if len(graph.nodes) < 2:
        return
    if len(graph.outputs) > 1:
        for name in graph.outputs:
            yield f"without the output {name}", partial(_without_output, graph, name)
    results = [node.outputs[0] for node in graph.nodes]
    for name in results[1:-1]:
        yield f"end at {name}", partial(_ending_at, graph, name)
    for name in reversed(results[:-1]):
        yield f"begin at {name}", partial(_beginning_at, graph, name)
    for node in graph.nodes:
        for source in dict.fromkeys(filter(None, node.inputs[:2])):
            yield f"{source} for {node.outputs[0]}", partial(_bypassing, graph, node, source)


def with_smaller_tensors(graph: Graph) -> Iterator[Change]:
    """Yields the changes that cut off half of an axis, in all data that has it.

    Smaller choices would draw other values.
    """
    data = [value for name, value in graph.given.items() if name in graph.data]
    axes = {(axis - value.ndim, size) for value in data for axis, size in enumerate(value.shape) if size > 1}
    for axis, size in sorted(axes):
        for part in (slice(size // 2), slice(size // 2, None)):
            yield f"axis {axis} of {size} to {part}", partial(_cropped, graph, axis, size, part)


def with_plainer_values(graph: Graph) -> Iterator[Change]:
    """Yields the changes that put ones in all of a tensor, or in half of what is not ones yet."""
    for name, value in graph.given.items():
        left = np.flatnonzero(value != 1)
        if name not in graph.data or not len(left) or _is_readable(value):
            continue
        half = len(left) // 2
        for part in (left, left[half:], left[:half]) if half else (left,):
            change = partial(graph.with_value, name, _with_ones(value, part))
            yield f"ones in {name} from {part[0]} to {part[-1]}", change


def node_alone(graph: Graph, node: Node, values: dict[str, Any]) -> Graph:
    """Returns a graph of one node, with the values that it has here.

    Those that follow from constants are constants.
    """
    constant = _constant_names(graph)
    given = {name: values[name] for name in node.reads}
    fed = {name: value for name, value in given.items() if name not in constant}
    static_inputs = graph.fed.keys() - graph.dynamic
    dynamic = fed.keys() - static_inputs if graph.dynamic else set()
    return Graph(
        graph.opset,
        [node],
        [name for name in node.outputs if name],
        fed,
        {name: value for name, value in given.items() if name in constant},
        dynamic=frozenset(dynamic),
    )


def _constant_names(graph: Graph) -> set[str]:
    """Returns the names of the constants, and of all values that follow from them alone."""
    names = {"", *graph.constants}
    for node in graph.nodes:
        if names.issuperset(node.reads):
            names.update(node.outputs)
    return names


def _without_output(graph: Graph, name: str) -> Graph:
    return replace(graph, outputs=[output for output in graph.outputs if output != name]).pruned()


def _ending_at(graph: Graph, name: str) -> Graph:
    return replace(graph, outputs=[name]).pruned()


def _beginning_at(graph: Graph, name: str) -> Graph:
    """Returns the graph with the node that gives `name` replaced by its values."""
    values = all_values(graph)
    (gone,) = (node for node in graph.nodes if name in node.outputs)
    given = {output: values[output] for output in gone.outputs if output}
    rest = replace(
        graph,
        nodes=[node for node in graph.nodes if node is not gone],
        outputs=[output for output in graph.outputs if output not in given],
        data=graph.data | {name} if graph.data.intersection(gone.inputs[:1]) else graph.data,
    )
    if name in _constant_names(graph):
        return replace(rest, constants={**graph.constants, **given}).pruned()
    dynamic = graph.dynamic | {name} if graph.dynamic else graph.dynamic
    return replace(rest, fed={**graph.fed, **given}, dynamic=dynamic).pruned()


def _bypassing(graph: Graph, gone: Node, source: str) -> Graph:
    """Returns the graph without the node `gone`, whose readers read `source` instead."""

    def renamed(names: Any) -> tuple[str, ...]:
        return tuple(source if name == gone.outputs[0] else name for name in names)

    nodes = [node._replace(inputs=renamed(node.inputs)) for node in graph.nodes if node is not gone]
    return replace(graph, nodes=nodes, outputs=list(dict.fromkeys(renamed(graph.outputs)))).pruned()


def _cropped(graph: Graph, axis: int, size: int, part: slice) -> Graph:
    """Cuts all data with that axis and size to `part`.

    The axis is counted from the end, as in broadcasting.
    """
    for name, value in graph.given.items():
        if name in graph.data and value.ndim >= -axis and value.shape[axis] == size:
            graph = graph.with_value(name, np.take(value, np.arange(size)[part], axis))
    return graph


def _is_readable(tensor: Array) -> bool:
    """True for a few small multiples of a quarter, which a reader can compute with."""
    if tensor.size > _FEW_ELEMENTS:
        return False
    values = tensor.astype(np.float64)
    return bool(np.all(np.abs(values) < 100) and np.all(values * _QUARTERS % 1 == 0))


def _with_ones(tensor: Array, places: Any) -> Array:
    changed = tensor.copy()
    changed.flat[places] = 1
    return changed
