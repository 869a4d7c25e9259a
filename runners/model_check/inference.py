"""Infers the types of a model's values, through ONNX Runtime's own ops too."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, shape_inference

from runners.common.onnx_types import all_nodes, domain_name, subgraphs
from runners.common.schemas import inferred_by_onnx, schema_of
from runners.documents import DEFAULT_DOMAIN
from runners.model_check.contrib_types import OUTPUT_TYPES, output_type
from runners.model_check.walk import shown

_ANY_SHAPE = "opmatrix: any shape"


def inferred(model: ModelProto, opsets: Mapping[str, int]) -> tuple[ModelProto, str]:
    """Returns the model with its values' types, and ONNX's objection to it, or ""."""
    typed, fault = inferred_by_onnx(model)
    if DEFAULT_DOMAIN not in opsets or not any(_is_contrib(node, opsets) for node in all_nodes(model.graph)):
        return typed, fault
    # ONNX stops at an op that it does not know. So it gets a copy with ops of its own in their place.
    copy = ModelProto()
    copy.CopyFrom(model)
    copy.graph.input.append(helper.make_tensor_value_info(_ANY_SHAPE, TensorProto.INT64, [None]))
    _put_stand_ins(copy.graph, opsets)
    with suppress(shape_inference.InferenceError):
        _copy_types(shape_inference.infer_shapes(copy).graph, typed.graph)
    return typed, fault


def _is_contrib(node: NodeProto, opsets: Mapping[str, int]) -> bool:
    if (domain_name(node.domain), node.op_type) not in OUTPUT_TYPES:
        return False
    domain = domain_name(shown(node.domain))
    return schema_of(domain, node.op_type, opsets.get(domain, 0)) is None


def _put_stand_ins(graph: GraphProto, opsets: Mapping[str, int]) -> None:
    """Adds ops of ONNX's own that give the outputs of each op that it does not know.

    The unknown node stays, without its outputs, so that the subgraphs keep their order.
    """
    nodes: list[NodeProto] = []
    for node in graph.node:
        for subgraph in subgraphs(node):
            _put_stand_ins(subgraph, opsets)
        nodes.append(node)
        if _is_contrib(node, opsets):
            nodes += list(_stand_ins(node))
            node.ClearField("output")
    reordered = GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(reordered.node)


def _stand_ins(node: NodeProto) -> Iterator[NodeProto]:
    """Yields nodes that give values of the same names and types, and of unknown shapes."""
    for position, name in enumerate(node.output):
        source = output_type(domain_name(node.domain), node, position) if name else None
        if isinstance(source, int):
            yield helper.make_node("Cast", [_ANY_SHAPE], [f"{_ANY_SHAPE} {name}"], to=source)
            source = f"{_ANY_SHAPE} {name}"
        if source:
            yield helper.make_node("Reshape", [source, _ANY_SHAPE], [name])


def _copy_types(source: GraphProto, target: GraphProto) -> None:
    for field in ("value_info", "output"):
        target.ClearField(field)
        getattr(target, field).extend(getattr(source, field))
    # The inputs of a loop's body may be inferred too.
    for source_input, target_input in zip(source.input, target.input, strict=False):
        target_input.CopyFrom(source_input)
    for pair in zip(_direct_subgraphs(source), _direct_subgraphs(target), strict=True):
        _copy_types(*pair)


def _direct_subgraphs(graph: GraphProto) -> list[GraphProto]:
    return [subgraph for node in graph.node for subgraph in subgraphs(node)]
