"""ONNX's types and domains under Opmatrix's names, shared by the catalog and the suites."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, TypeProto, defs, helper

from runners.documents import DEFAULT_DOMAIN

_NEUTRAL = {"dilations": 1, "strides": 1, "pads": 0}  # defaults that a schema gives only in prose
_PLAIN_VALUES = ("i", "f", "s", "ints", "floats", "strings")


def domain_name(onnx_domain: str) -> str:
    return onnx_domain or DEFAULT_DOMAIN


@cache
def element_name(element_type: int) -> str:
    if element_type == TensorProto.STRING:
        return "string"
    return helper.tensor_dtype_to_np_dtype(element_type).name


@cache
def type_name(schema_type: str) -> str:
    """Returns our name for a schema's type: `seq(tensor(float))` becomes `seq(float32)`."""
    bare = re.sub(r"\btensor\((\w+)\)", r"\1", schema_type)
    return re.sub(
        r"\b\w+\b(?!\()", lambda word: element_name(TensorProto.DataType.Value(word[0].upper())), bare
    )


def value_type_name(value_type: TypeProto) -> str:
    match value_type.WhichOneof("value"):
        case "sequence_type":
            return f"seq({value_type_name(value_type.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({value_type_name(value_type.optional_type.elem_type)})"
        case "map_type":
            entry = value_type.map_type
            return f"map({element_name(entry.key_type)}, {value_type_name(entry.value_type)})"
        case _:
            return element_name(value_type.tensor_type.elem_type)


def leading_parameters(schema: defs.OpSchema) -> Sequence[defs.OpSchema.FormalParameter]:
    """Returns the parameters that may give a case its `dtype`, in order.

    Those are the inputs whose type can vary, and then the first output.
    """
    return [*(parameter for parameter in schema.inputs if len(parameter.types) > 1), schema.outputs[0]]


def bound_types(schema: defs.OpSchema, graph: GraphProto) -> tuple[str, dict[str, str]]:
    """Returns the `dtype` and the `types` of a case whose graph is one node of this op."""
    (node,) = graph.node
    type_of = {info.name: value_type_name(info.type) for info in (*graph.input, *graph.output)}
    type_of |= {tensor.name: element_name(tensor.data_type) for tensor in graph.initializer}
    bound: dict[str, str] = {}
    for parameters, names in ((schema.inputs, node.input), (schema.outputs, node.output)):
        for index, name in enumerate(names):
            if name:  # an omitted argument has none, and the last parameter may be variadic
                bound.setdefault(parameters[min(index, len(parameters) - 1)].type_str, type_of[name])
    leading = next(formal.type_str for formal in leading_parameters(schema) if formal.type_str in bound)
    variables = {constraint.type_param_str for constraint in schema.type_constraints}
    return bound[leading], {variable: name for variable, name in bound.items() if variable in variables}


def features_of(schema: defs.OpSchema, node: NodeProto) -> list[str]:
    """Returns what the node uses beyond the plainest form: optional inputs, and changed attributes."""
    optional = defs.OpSchema.FormalParameterOption.Optional
    given = zip(schema.inputs, node.input, strict=False)
    inputs = [parameter.name for parameter, name in given if name and parameter.option == optional]
    known = schema.attributes
    changed = (
        attribute.name
        for attribute in node.attribute
        if attribute.name in known and _is_changed(attribute, known[attribute.name])
    )
    return sorted([*inputs, *changed])


def case_features(schema: defs.OpSchema, graph: GraphProto) -> list[str]:
    """Returns the features of the graph's one node.

    A MatMul of a vector has "rank 1", since it is another kernel than one of a matrix.
    """
    (node,) = graph.node
    is_of_a_vector = node.op_type == "MatMul" and len(graph.input[0].type.tensor_type.shape.dim) == 1
    return ["rank 1"] if is_of_a_vector else features_of(schema, node)


def _is_changed(attribute: AttributeProto, formal: defs.OpSchema.Attribute) -> bool:
    if formal.required:
        return False
    if attribute.name in _NEUTRAL:
        return any(number != _NEUTRAL[attribute.name] for number in attribute.ints)
    default = formal.default_value
    return not default.name or any(
        getattr(attribute, kind) != getattr(default, kind) for kind in _PLAIN_VALUES
    )


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    """Yields the graph's nodes, and those of its subgraphs."""
    for node in graph.node:
        yield node
        for subgraph in subgraphs(node):
            yield from all_nodes(subgraph)
