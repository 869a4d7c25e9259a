"""Small changes to a graph, after which a rewrite that was right for it may be wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto

from runners.cases.values import Array, is_float
from runners.sources.onnx.graphs.graph import Graph, Node, signature_under
from runners.sources.onnx.graphs.near_miss import ELEMENTWISE, NearMiss
from runners.sources.onnx.graphs.near_sources import of_source
from runners.sources.onnx.graphs.near_values import of_constant, of_input
from runners.sources.onnx.graphs.oracle import all_values

_SIMILAR_OPS = (
    ("Add", "Sub"),
    ("Mul", "Div"),
    ("Max", "Min"),
    ("ReduceMean", "ReduceSum", "ReduceMax"),
    ("Sigmoid", "Tanh", "Erf"),
    ("Softmax", "LogSoftmax"),
    ("Relu", "LeakyRelu"),
    ("MaxPool", "AveragePool"),
    ("Less", "Greater"),
    ("Sqrt", "Abs"),
)
_SWAPPABLE = (*ELEMENTWISE, "MatMul", "Concat", "Gemm", "Conv")
_AXES = ([-1], [0], [1], [-2], [-2, -1], [1, 2], [0, -1])
_CAST_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT32, TensorProto.UINT8, TensorProto.BOOL)
_NO_LIMIT = 1e30  # an old Clip's bounds are beyond it, unless they are given
_NOT_SWITCHES = (
    "axis",
    "group",
    "stash_type",
    "output_dtype",
    "block_size",
    "precision",
    "training_mode",
    "saturate",
)


def near_misses(graph: Graph) -> list[NearMiss]:
    """Returns every near miss of the graph, always in the same order."""
    values = all_values(graph)
    misses = [*_of_attributes(graph)]
    for index in range(len(graph.nodes)):
        misses += [*_of_node(graph, index), *_of_links(graph, index, values)]
    rank = max(np.ndim(value) for value in values.values())
    for name in graph.constants:
        misses += of_constant(graph, name, values, rank)
    for name in graph.fed:
        misses += of_input(graph, name)
    for name in dict.fromkeys(name for node in graph.nodes for name in node.inputs if name):
        misses += of_source(graph, name, values)
    return misses


def _of_node(graph: Graph, index: int) -> Iterator[NearMiss]:
    """Yields the changes to a node's operands, and to its op."""
    node = graph.nodes[index]
    place = node.outputs[0]
    first = 1 if node.op == "Where" else 0
    operands = node.inputs[first : first + 2]

    def with_operands(*names: str) -> Graph:
        inputs = (*node.inputs[:first], *names, *node.inputs[first + 2 :])
        return graph.with_node(index, node._replace(inputs=inputs))

    if node.op in _SWAPPABLE and len(set(operands)) == 2:
        yield NearMiss(f"{place} swapped", "swapped operands", partial(with_operands, *operands[::-1]))
        variables = _variables(graph, operands)
        if len(variables) == 1:
            doubled = partial(with_operands, *variables, *variables)
            yield NearMiss(f"{place} of one value", "one value as both operands", doubled)
    for other in next((ops for ops in _SIMILAR_OPS if node.op in ops), ()):
        if other != node.op:
            change = partial(graph.with_node, index, node._replace(op=other))
            yield NearMiss(f"{place} as {other}", "another op", change)


def _variables(graph: Graph, names: Sequence[str]) -> list[str]:
    return [name for name in names if name and name not in graph.constants]


def _of_attributes(graph: Graph) -> Iterator[NearMiss]:
    """Yields each change of an attribute, made to one node and to all the nodes of its op at once."""
    counts = Counter(node.op for node in graph.nodes)
    for index, node in enumerate(graph.nodes):
        alike = [number for number, other in enumerate(graph.nodes) if other.op == node.op]
        for name, value in _other_settings(graph, node):
            feature = "another axis" if name in ("axis", "axes", "perm") else f"another {name}"
            change = partial(_with_setting, graph, name, value)
            yield NearMiss(f"{node.outputs[0]} {name}={value}", feature, partial(change, [index]))
            if counts[node.op] > 1 and index == alike[0]:
                yield NearMiss(f"every {node.op} {name}={value}", feature, partial(change, alike))


def _other_settings(graph: Graph, node: Node) -> Iterator[tuple[str, Any]]:
    """Yields other values for a node's attributes and its axes, each with the name."""
    signature = signature_under(node.op, graph.opset)
    own = {**signature.defaults, **node.attributes}
    if signature.has("axes") and node.op != "Slice":
        yield from (("axes", axes) for axes in _AXES if axes != own.get("axes"))
    for name, attribute_type in signature.attribute_types.items():
        value = own.get(name)
        options: Sequence[Any] = []
        if name == "axis":
            options = [-1, 0, 1, -2]
        elif name == "perm" and value:
            options = [sorted(value), value[::-1], [*value[1:], value[0]], [*value[:-2], *value[:-3:-1]]]
        elif name == "to":
            options = _CAST_TYPES
        elif attribute_type == AttributeProto.FLOAT and value is not None and abs(value) < _NO_LIMIT:
            options = [float(np.float32(value * 2 + 0.25))]
        elif attribute_type == AttributeProto.INT and value in (0, 1) and name not in _NOT_SWITCHES:
            options = [1 - value]
        yield from ((name, option) for option in options if option != value)


def _with_setting(graph: Graph, name: str, value: Any, indices: Sequence[int]) -> Graph:
    """Returns the graph with an attribute, or the input of that name, set in the nodes at `indices`."""
    for index in indices:
        node = graph.nodes[index]
        formal = signature_under(node.op, graph.opset).inputs
        if name not in formal:
            graph = graph.with_node(index, node._replace(attributes={**node.attributes, name: value}))
            continue
        constant = f"{node.outputs[0]}_{name}"
        inputs = [*node.inputs, *[""] * (formal.index(name) + 1 - len(node.inputs))]
        inputs[formal.index(name)] = constant
        graph = graph.with_value(constant, np.array(value)).with_node(
            index, node._replace(inputs=tuple(inputs))
        )
    return graph


def _of_links(graph: Graph, index: int, values: Mapping[str, Any]) -> Iterator[NearMiss]:
    """Yields the changes to who reads a node's output, and to what it shares with other nodes."""
    node = graph.nodes[index]
    name = node.outputs[0]
    if name not in graph.outputs:
        also_given = partial(replace, graph, outputs=[*graph.outputs, name])
        yield NearMiss(f"{name} is an output", "a value that is an output too", also_given)
        yield NearMiss(
            f"{name} is read again", "a value that is read twice", partial(_read_again, graph, name, values)
        )
    variables = _variables(graph, node.inputs)
    if len(variables) == 1 and any(np.size(graph.constants.get(source, 0)) > 1 for source in node.inputs):
        change = partial(_with_twin, graph, node, variables[0], values[variables[0]])
        yield NearMiss(f"{name} has a twin", "a constant that is shared", change)
    readers = Counter(source for other in graph.nodes for source in other.inputs)
    for position, source in enumerate(node.inputs):
        is_shared = source and readers[source] > 1 and source not in graph.constants
        if is_shared and is_float(values[source].dtype):
            change = partial(_with_new_operand, graph, index, position, values[source])
            yield NearMiss(f"{name} input {position} differs", "another operand", change)


def _read_again(graph: Graph, name: str, values: Mapping[str, Any]) -> Graph:
    """Returns the graph with one more reader of the value, an op that no optimiser drops."""
    reader = Node("Not" if values[name].dtype == bool else "Abs", (name,), (f"{name}_again",))
    return replace(graph, nodes=[*graph.nodes, reader], outputs=[*graph.outputs, *reader.outputs])


def _with_twin(graph: Graph, node: Node, source: str, like: Array) -> Graph:
    """Returns the graph with a copy of the node that reads a new input, so its constants must stay."""
    name = f"other{len(graph.fed)}"
    inputs = tuple(name if own == source else own for own in node.inputs)
    twin = node._replace(inputs=inputs, outputs=tuple(f"{output}_twin" for output in node.outputs))
    fed = {**graph.fed, name: np.array(np.flip(like))}
    return replace(graph, nodes=[*graph.nodes, twin], outputs=[*graph.outputs, *twin.outputs], fed=fed)


def _with_new_operand(graph: Graph, index: int, position: int, like: Array) -> Graph:
    """Returns the graph with a new input in place of a value that the node shared with others."""
    node = graph.nodes[index]
    name = f"other{len(graph.fed)}"
    inputs = (*node.inputs[:position], name, *node.inputs[position + 1 :])
    values = np.asarray(like.astype(np.float64) / 2 + 1).astype(like.dtype)
    return replace(graph, fed={**graph.fed, name: values}).with_node(index, node._replace(inputs=inputs))
