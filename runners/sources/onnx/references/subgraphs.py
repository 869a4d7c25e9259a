"""Evaluates the subgraph of an If, a Loop or a Scan, node by node."""

from collections.abc import Sequence

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

from runners.cases.expected import Expected, Near
from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, Unspecified, require
from runners.sources.onnx.references.registry import outputs_of
from runners.sources.onnx.signatures import attribute_value, signature_of

_EXACT_WHERE_POSSIBLE = ("Add", "Sub", "Mul", "Neg", "Abs", "Relu", "Cast")


def subgraph_outputs(call: Call, graph: GraphProto, arguments: Sequence[Array]) -> list[Expected]:
    """Returns the subgraph's outputs for these arguments.

    Tolerances are not carried along, so every value that a node reads must be exact.
    """
    if call.run_subgraph:
        return list(call.run_subgraph(graph, arguments))
    values: dict[str, Expected] = {**call.scope}
    values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for info, argument in zip(graph.input, arguments, strict=True):
        values[info.name] = _as_declared(info, argument)
    for node in graph.node:
        signature = signature_of(node.op_type, call.opset)
        if signature is None:
            raise Unspecified(f"Opset {call.opset} has no {node.op_type}.")
        require(
            all(name in values for name in node.input if name), "A node reads a value that nothing gives."
        )
        inputs = [exact_tensor(values[name]) if name else None for name in node.input]
        attributes = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
        scope = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        outputs = outputs_of(Call(signature, inputs, attributes, len(node.output), call.opset, scope))
        if node.op_type in _EXACT_WHERE_POSSIBLE:
            outputs = list(map(_without_needless_tolerance, outputs))
        values.update(zip(node.output, outputs, strict=True))
    return [values[info.name] for info in graph.output]


def exact_tensor(value: Expected) -> Array:
    """Returns the value as an array. Raises Unspecified if it has a tolerance."""
    if not isinstance(value, np.ndarray | np.generic):
        raise Unspecified("A subgraph goes on with a value that is not exact.")
    return np.asarray(value)


def declared_zeros(info: ValueInfoProto) -> Array:
    """Returns a tensor of the type and the shape that the subgraph declares."""
    declared = info.type.tensor_type
    is_static = declared.HasField("shape") and all(size.HasField("dim_value") for size in declared.shape.dim)
    require(is_static, "Without an iteration, nothing gives the shape of a scan output.")
    shape = [size.dim_value for size in declared.shape.dim]
    return np.zeros(shape, helper.tensor_dtype_to_np_dtype(declared.elem_type))


def _as_declared(info: ValueInfoProto, argument: Array) -> Array:
    """Checks the argument against the shape that the subgraph declares, and returns it as an array."""
    argument = np.asarray(argument)
    declared = info.type.tensor_type
    if declared.HasField("shape"):
        sizes = zip(declared.shape.dim, argument.shape, strict=True)
        fits = all(size.dim_value == actual for size, actual in sizes if size.HasField("dim_value"))
        require(fits, "A value does not have the shape that the subgraph declares.")
    return argument


def _without_needless_tolerance(output: Expected) -> Expected:
    """Returns the result of a basic operation as exact, if it needs no rounding."""
    if not isinstance(output, Near) or np.any(output.undefined):
        return output
    nearest = output.values.astype(output.dtype)
    return nearest if np.all(nearest == output.values) else output
