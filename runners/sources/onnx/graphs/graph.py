"""A small model with the values of its inputs, in a form that is quick to make and to change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from onnx import GraphProto

from runners.cases.values import Array
from runners.sources.onnx.references.call import Unspecified
from runners.sources.onnx.signatures import Signature, signature_of


class Node(NamedTuple):
    """One op applied to named values."""

    op: str
    inputs: tuple[str, ...]  # "" for one that is left out, as for the outputs
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = {}

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the values around it that its subgraphs read."""
        names = list(filter(None, self.inputs))
        for body in self.attributes.values():
            if isinstance(body, GraphProto):
                own = {value.name for value in (*body.input, *body.initializer)}
                own.update(name for node in body.node for name in node.output)
                names += [name for node in body.node for name in node.input if name and name not in own]
        return names


@dataclass(frozen=True)
class Graph:
    """Nodes under one opset, with the values of their inputs and constants."""

    opset: int
    nodes: Sequence[Node]  # each after those that it reads
    outputs: Sequence[str]
    fed: Mapping[str, Array] = field(default_factory=dict)
    constants: Mapping[str, Array] = field(default_factory=dict)
    dynamic: frozenset[str] = frozenset()  # the fed inputs whose sizes the model leaves open
    data: frozenset[str] = frozenset()  # the inputs and constants that may hold ones instead
    notes: Sequence[str] = ()  # features that cannot be read off the model, such as "ties"
    confirmed: bool = True  # whether a second implementation gives the references' answers in such a case

    @property
    def given(self) -> dict[str, Array]:
        """The values of the fed inputs and of the constants."""
        return {**self.fed, **self.constants}

    @property
    def ops(self) -> list[str]:
        return sorted({node.op for node in self.nodes})

    def with_value(self, name: str, value: Array) -> "Graph":
        """Returns the graph with another value for an input or a constant. A new name becomes a constant."""
        if name in self.fed:
            return replace(self, fed={**self.fed, name: value})
        return replace(self, constants={**self.constants, name: value})

    def with_node(self, index: int, node: Node) -> "Graph":
        return replace(self, nodes=[*self.nodes[:index], node, *self.nodes[index + 1 :]])

    def pruned(self) -> "Graph":
        """Returns the graph without what no output needs."""
        needed = set(self.outputs)
        nodes = []
        for node in reversed(self.nodes):
            if needed.intersection(filter(None, node.outputs)):
                nodes.append(node)
                needed.update(node.reads)
        return replace(
            self,
            nodes=nodes[::-1],
            fed={name: value for name, value in self.fed.items() if name in needed},
            constants={name: value for name, value in self.constants.items() if name in needed},
            dynamic=self.dynamic & needed,
        )


def signature_under(op: str, opset: int) -> Signature:
    """Returns the op's signature under that opset. Raises Unspecified if the opset lacks the op."""
    signature = signature_of(op, opset)
    if signature is None:
        raise Unspecified(f"Opset {opset} has no {op}.")
    return signature
