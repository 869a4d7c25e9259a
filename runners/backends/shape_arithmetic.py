"""Finds the nodes of a model that work out sizes, and that no input's values reach."""

from collections.abc import Iterator

from onnx import GraphProto, NodeProto

from runners.common.onnx_types import all_nodes, subgraphs

_GIVE_SIZES = ("Shape", "Size")


def shape_arithmetic(graph: GraphProto) -> list[NodeProto]:
    """Returns the nodes that compute only from sizes and constants, unless they are the whole graph."""
    found = list(_on_sizes(graph, set(), set()))
    working = sum(node.op_type != "Constant" for node in all_nodes(graph))
    return found if len(found) < working else []


def _on_sizes(graph: GraphProto, outer_constants: set[str], outer_sizes: set[str]) -> Iterator[NodeProto]:
    constants = outer_constants | {tensor.name for tensor in graph.initializer}
    sizes = set(outer_sizes)
    for node in graph.node:
        inputs = set(filter(None, node.input))
        bodies = list(subgraphs(node))
        for body in bodies:
            yield from _on_sizes(body, constants, sizes)
        if bodies:  # they may read any value
            continue
        if inputs <= constants:
            constants.update(node.output)
        elif node.op_type in _GIVE_SIZES or not inputs - constants - sizes:
            sizes.update(node.output)
            yield node
