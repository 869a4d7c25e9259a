"""Goes through a model's nodes, and counts those that are alike."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onnx import GraphProto, NodeProto, defs

from runners.common.node_features import node_features
from runners.common.onnx_types import domain_name, subgraphs
from runners.common.schemas import schema_of
from runners.documents import EMPTY_OUTPUT, EMPTY_TENSOR, WIDE, ZERO_SIZE
from runners.model_check.documents import Variant
from runners.model_check.node_phrases import node_phrases
from runners.model_check.values import (
    Origin,
    TensorType,
    Value,
    initializer_value,
    output_value,
    possible_phrases,
    shape_phrases,
    tensor_type,
)

_LONGEST_TEXT = 200


class Argument(NamedTuple):
    """An input or an output of a node."""

    dtype: str | None
    origin: Origin


class NodeForm(NamedTuple):
    """A node, as far as a check tells nodes apart. An omitted argument is None."""

    domain: str
    op: str
    inputs: tuple[Argument | None, ...]
    outputs: tuple[Argument | None, ...]
    variant: Variant


def shown(text: str | bytes, longest: int = _LONGEST_TEXT) -> str:
    """Returns a name from the model as short, printable text.

    protobuf gives bytes for a name that is not UTF-8.
    """
    return "".join(letter if letter.isprintable() else " " for letter in str(text)[:longest]).strip()


class Walk:
    """Counts a model's nodes by form. `fault` names the first value that nothing makes."""

    def __init__(self, opsets: Mapping[str, int]) -> None:
        self._opsets = opsets
        self.counts: Counter[NodeForm] = Counter()
        self.examples: dict[NodeForm, str] = {}
        self.fault = ""

    def graph(self, graph: GraphProto, outer: ChainMap[str, Value], *, in_branch: bool = False) -> None:
        """Counts the nodes of a graph and of its subgraphs. `outer` has the values in scope around it."""
        stated = {info.name: tensor_type(info.type) for info in (*graph.value_info, *graph.output)}
        is_main = len(outer.maps) == 1
        values = outer.new_child(
            {info.name: Value(tensor_type(info.type), is_input=is_main) for info in graph.input}
        )
        for tensor in graph.initializer:
            values[tensor.name] = initializer_value(tensor)
        for sparse in graph.sparse_initializer:
            nonzeros = initializer_value(sparse.values)
            dense_type = TensorType(nonzeros.type.dtype, tuple(sparse.dims))
            values[sparse.values.name] = nonzeros._replace(type=dense_type)
        made = {name for node in graph.node for name in node.output}
        for node in graph.node:
            for name in node.input:
                if name and name not in values:
                    if name not in made:  # else the nodes are out of order, which runtimes put right
                        self.fault = self.fault or f"Nothing makes {name}, an input of {node.op_type}."
                    values[name] = Value(stated.get(name, TensorType()))
            for subgraph in subgraphs(node):
                self.graph(subgraph, values, in_branch=in_branch or node.op_type == "If")
            form = self._form(node, values, stated, in_branch=in_branch)
            self.counts[form] += 1
            self.examples.setdefault(form, node.name)
        if lost := [info.name for info in graph.output if info.name not in values]:
            self.fault = self.fault or f"Nothing makes the output {lost[0]}."

    def _form(
        self,
        node: NodeProto,
        values: ChainMap[str, Value],
        stated: Mapping[str, TensorType],
        *,
        in_branch: bool,
    ) -> NodeForm:
        """Returns the node's form, and adds its outputs to `values`."""
        domain = domain_name(shown(node.domain))
        op = shown(node.op_type)
        inputs = [values[name] if name else None for name in node.input]
        given = output_value(node, op, [value for value in inputs if value])
        values.update({name: given._replace(type=stated.get(name, TensorType())) for name in node.output})
        outputs = [values[name] if name else None for name in node.output]
        schema = schema_of(domain, op, self._opsets.get(domain, 0))
        features = node_features(schema, node)
        possible = set(node_phrases(op, node, inputs))
        if first := next(iter(inputs or outputs), None):  # a Constant goes by what it gives
            features += shape_phrases(first)
        if any(EMPTY_TENSOR in shape_phrases(value) for value in outputs if value):
            possible.add(EMPTY_OUTPUT)
        is_empty = not {EMPTY_TENSOR, EMPTY_OUTPUT}.isdisjoint((*features, *possible))
        if is_empty or any(value.size is None for value in (*inputs, *outputs) if value):
            possible.add(ZERO_SIZE)
        if not given.numbers.are_small:
            possible.add(WIDE)
        for name, value in zip(_formal_names(schema, len(inputs)), inputs, strict=True):
            if value:
                possible.update(possible_phrases(name, value))
        variant = Variant(
            features=tuple(features),
            possible=tuple(sorted(possible)),
            on_host=given.on_host,
            in_branch=in_branch,
        )
        return NodeForm(domain, op, _arguments(inputs), _arguments(outputs), variant)


def _arguments(values: Sequence[Value | None]) -> tuple[Argument | None, ...]:
    return tuple(Argument(value.type.dtype, value.origin) if value else None for value in values)


def _formal_names(schema: defs.OpSchema | None, count: int) -> list[str]:
    """Returns the schema's names for so many inputs. The last parameter may be variadic."""
    names = [parameter.name for parameter in schema.inputs] if schema else []
    return [names[min(position, len(names) - 1)] if names else "input" for position in range(count)]
