"""From a graph to an ONNX model that the full checker accepts, and back."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, checker, helper, numpy_helper
from onnx.shape_inference import InferenceError

from runners.backends.base import identity_model, named_inputs
from runners.cases.values import Value
from runners.common.onnx_types import domain_name
from runners.documents import DEFAULT_DOMAIN
from runners.sources.onnx.graphs.graph import Graph, Node, signature_under
from runners.sources.onnx.references.call import Unspecified
from runners.sources.onnx.signatures import attribute_value


def model_of(graph: Graph, outputs: Sequence[Value]) -> ModelProto:
    """Returns the graph as a model. Raises Unspecified if the checker rejects it.

    `outputs` give their types and shapes.
    """
    model = ModelProto(ir_version=_ir_version(graph.opset))
    model.opset_import.add(domain="", version=graph.opset)
    model.graph.name = "case"
    model.graph.node.extend(_node_proto(node, graph.opset) for node in graph.nodes)
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in graph.constants.items()
    )
    for name, value in graph.fed.items():
        _set_type(model.graph.input.add(name=name).type, value, name if name in graph.dynamic else None)
    for name, output in zip(graph.outputs, outputs, strict=True):
        _set_type(model.graph.output.add(name=name).type, output, name if graph.dynamic else None)
    try:
        checker.check_model(model, full_check=True)
    except (checker.ValidationError, InferenceError) as error:
        raise Unspecified(f"ONNX's checker rejects it: {error}") from error
    return model


def graph_of(model: ModelProto, inputs: Sequence[Value]) -> Graph:
    proto = model.graph
    return Graph(
        opset=max(
            opset.version for opset in model.opset_import if domain_name(opset.domain) == DEFAULT_DOMAIN
        ),
        nodes=list(map(node_of, proto.node)),
        outputs=[info.name for info in proto.output],
        fed={name: np.asarray(value) for name, value in named_inputs(model, inputs).items()},
        constants={tensor.name: numpy_helper.to_array(tensor) for tensor in proto.initializer},
        dynamic=frozenset(
            info.name
            for info in proto.input
            if not all(size.HasField("dim_value") for size in info.type.tensor_type.shape.dim)
        ),
    )


def node_of(node: NodeProto) -> Node:
    attributes = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
    return Node(node.op_type, tuple(node.input), tuple(node.output), attributes)


@cache
def _ir_version(opset: int) -> int:
    return identity_model(opset=opset).ir_version


def _node_proto(node: Node, opset: int) -> NodeProto:
    proto = NodeProto(op_type=node.op, input=node.inputs, output=node.outputs)
    types: Mapping[str, Any] = signature_under(node.op, opset).attribute_types
    for name, value in node.attributes.items():
        if name not in types:
            raise Unspecified(f"{node.op} has no attribute {name} under opset {opset}.")
        held = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        proto.attribute.append(helper.make_attribute(name, held, attr_type=types[name]))
    return proto


def _set_type(proto: TypeProto, value: Value, symbol: str | None) -> None:
    """Sets the type of the value. With a `symbol`, its sizes are dynamic, under names that begin with it."""
    if isinstance(value, list):
        element_type = helper.np_dtype_to_tensor_dtype(np.asarray(value[0]).dtype)
        proto.sequence_type.elem_type.tensor_type.elem_type = element_type
        return
    array = np.asarray(value)
    proto.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    shape = proto.tensor_type.shape
    shape.SetInParent()  # a scalar has a shape too
    for axis, size in enumerate(array.shape):
        if symbol:
            shape.dim.add(dim_param=f"{symbol}_{axis}")
        else:
            shape.dim.add(dim_value=size)
