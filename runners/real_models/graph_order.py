"""Which values a node reads, and an order in which a graph's nodes can run."""

from collections.abc import Iterator

from onnx import GraphProto, NodeProto

from runners.common.onnx_types import subgraphs


def reads_of(node: NodeProto) -> list[str]:
    """Returns the names of the node's inputs, and of the values around it that its subgraphs read."""
    names = list(node.input)
    for body in subgraphs(node):
        own = {value.name for value in (*body.input, *body.initializer)}
        own.update(sparse.values.name for sparse in body.sparse_initializer)
        own.update(name for inner in body.node for name in inner.output)
        read = [name for inner in body.node for name in reads_of(inner)]
        read += [output.name for output in body.output]
        names += [name for name in read if name not in own]
    return list(dict.fromkeys(filter(None, names)))


def needed_values(graph: GraphProto) -> set[str]:
    """Returns the names of the graph's outputs, and of all that they follow from."""
    needed = {output.name for output in graph.output}
    for node in reversed(list(in_order(graph))):
        if not needed.isdisjoint(node.output):
            needed.update(reads_of(node))
    return needed


def in_order(graph: GraphProto) -> Iterator[NodeProto]:
    """Yields each node as soon as can be after those that it reads, so nodes that may fuse are neighbours."""
    nodes = list(graph.node)
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    sources = [[makers[name] for name in reads_of(node) if name in makers] for node in nodes]
    read = {index for indices in sources for index in indices}
    ends = [index for index in range(len(nodes)) if index not in read]
    seen: set[int] = set()
    for first in (*ends, *range(len(nodes))):  # a circle has no end
        path = [] if first in seen else [first]
        seen.add(first)
        while path:
            source = next((index for index in sources[path[-1]] if index not in seen), None)
            if source is None:
                yield nodes[path.pop()]
            else:
                seen.add(source)
                path.append(source)
