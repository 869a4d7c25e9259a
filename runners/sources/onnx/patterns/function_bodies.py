"""The bodies of ONNX's own function ops, as a model has them once the functions are inlined."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import AttributeProto, FunctionProto, NodeProto, TensorProto, defs, helper

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.registry import MOST_NODES, pattern
from runners.sources.onnx.signatures import attribute_value, schemas_by_op

_OPSETS = (21, 19, 24, 29)  # CastLike, and axes as inputs, are in all of them
_CONSTANT_TYPES = {"value_float": np.float32, "value_floats": np.float32}
# Their inputs are no tensors of floats that broadcast, or their outputs are random.
_LEFT_OUT = ("Bernoulli", "CenterCropPad", "Gemm", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")


def _inlined(schemas: Sequence[defs.OpSchema], graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds the nodes of a function body.

    Inputs after the first are weights or axes, and attributes have their defaults.
    """
    bodies = dict(_short_bodies(schemas, helper.np_dtype_to_tensor_dtype(x.dtype)))
    schema, body = bodies[graph.choice("definition", bodies)]
    defaults = {name: formal.default_value for name, formal in schema.attributes.items()}
    values = {body.input[0]: x}
    for name in body.input[1:]:
        if name == "axes":
            values[name] = graph.constant(name, graph.axes(x.rank), np.int64)
        else:
            values[name] = graph.weights(name, () if name in ("min", "max") else x.shape[-1:])
    for node in body.node:
        attributes = _attributes(node, defaults)
        if node.op_type == "Constant":
            ((kind, value),) = attributes.items()
            values[node.output[0]] = graph.constant("c", np.asarray(value, _CONSTANT_TYPES.get(kind)))
        else:
            inputs = [values.get(name) for name in node.input]
            values[node.output[0]] = graph.node(node.op_type, *inputs, **attributes)
    return values[body.output[0]]


def _attributes(node: NodeProto, defaults: Mapping[str, AttributeProto]) -> dict[str, Any]:
    """Returns a body's node's attributes, with the op's defaults where it refers to the caller's."""
    sources = {own.name: defaults[own.ref_attr_name] if own.ref_attr_name else own for own in node.attribute}
    return {name: attribute_value(source) for name, source in sources.items() if source.name}


def _short_bodies(
    schemas: Sequence[defs.OpSchema], element_type: int
) -> Iterator[tuple[str, tuple[defs.OpSchema, FunctionProto]]]:
    """Yields the bodies that fit into a case, each with a name: the op's version, and the body's opset."""
    for schema in schemas:
        for opset, body in _bodies(schema, element_type):
            nodes = [node for node in body.node if node.op_type != "Constant"]
            has_graphs = any(own.type == AttributeProto.GRAPH for node in nodes for own in node.attribute)
            if 1 < len(nodes) <= MOST_NODES and not has_graphs:
                yield f"{schema.since_version} in {opset}", (schema, body)


def _bodies(schema: Any, element_type: int) -> Iterator[tuple[int, FunctionProto]]:
    """Yields each function body of the schema, with the opset that it is written in."""
    for opset in schema.function_opset_versions:
        yield opset, FunctionProto.FromString(schema.get_function_with_opset_version(opset))
    node = helper.make_node(schema.name, [formal.name for formal in schema.inputs], [schema.outputs[0].name])
    types = [helper.make_tensor_type_proto(element_type, None).SerializeToString()] * len(schema.inputs)
    for opset in schema.context_dependent_function_opset_versions:
        body = schema.get_context_dependent_function_with_opset_version(
            opset, node.SerializeToString(), types
        )
        yield opset, FunctionProto.FromString(body)


def _register() -> None:
    """Registers a pattern for each op that has a short function body."""
    for op, history in schemas_by_op().items():
        schemas = [schema for schema in history if _needs_only_tensors(schema)]
        if op not in _LEFT_OUT and any(_short_bodies(schemas, TensorProto.FLOAT)):
            pattern(f"body-of-{op.lower()}", opsets=_OPSETS, variants=3)(partial(_inlined, schemas))


def _needs_only_tensors(schema: defs.OpSchema) -> bool:
    takes_floats = bool(schema.inputs) and "tensor(float)" in schema.inputs[0].types
    return takes_floats and not any(formal.required for formal in schema.attributes.values())


_register()
