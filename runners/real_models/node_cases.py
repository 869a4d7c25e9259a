"""A model's nodes as cases, each named by its op, types, shapes and attributes, and by nothing else."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, defs, helper, numpy_helper

from runners.cases.case import Case
from runners.cases.values import Array, Value, dtype_name
from runners.common.node_features import ML_DOMAIN, is_free_text, node_features, number_phrases
from runners.common.onnx_types import all_nodes, bound_types, domain_name, subgraphs
from runners.common.schemas import schema_of
from runners.documents import DEFAULT_DOMAIN, OF_RANK, WIDE, ZERO_SIZE
from runners.real_models.pieces import type_of_value
from runners.real_models.stand_ins import (
    MOST_SETTINGS,
    bits_of,
    formal_input,
    has_reduced_range,
    keeps_its_values,
    keeps_its_zeros,
)
from runners.real_models.trace import Trace, TraceStep, ValueOrigin

_LONGEST_NAME = 400
_DIGEST_DIGITS = 10
_SIZED_BY_VALUES = ("Compress", "NonMaxSuppression", "NonZero")  # a case's generated data give other sizes
_WIDE_BITS = 31  # beyond int32, as a check has it


class NodeCase(NamedTuple):
    """A case, with the first node of the model that has its name."""

    case: Case
    trace: Trace
    step: TraceStep
    schema: defs.OpSchema | None


def node_cases(traces: list[Trace]) -> dict[str, NodeCase]:
    """Returns the cases of the traces' nodes, by name. A function's nodes stand for its calls."""
    found: dict[str, NodeCase] = {}
    for trace in traces:
        constants = [TraceStep(node, [], ValueOrigin.CONSTANT) for node in trace.constants]
        for step in (*constants, *trace.steps, *trace.stuck):
            if trace.model.function_of(step.node):
                continue
            domain = domain_name(step.node.domain)
            opset = trace.model.opsets.get(domain, 1)
            schema = schema_of(domain, step.node.op_type, opset)
            name = _name(trace, step, schema, opset)
            if name not in found:
                found[name] = NodeCase(_case(name, trace, step, schema, opset), trace, step, schema)
    return found


def _case(name: str, trace: Trace, step: TraceStep, schema: defs.OpSchema | None, opset: int) -> Case:
    node = step.node
    dtype, types = _types(trace, step, schema)
    held = [
        formal_input(schema, position).name
        for position, given in enumerate(node.input)
        if schema and given and trace.values.origin(given) is not ValueOrigin.DATA
    ]
    return Case(
        name=name,
        op=node.op_type,
        domain=domain_name(node.domain),
        version=schema.since_version if schema else None,
        opset=opset,
        dtype=dtype,
        types=types,
        constants=list(dict.fromkeys(held)),
        features=list(dict.fromkeys([*node_features(schema, node), *_phrases(trace, node, schema)])),
    )


def _types(trace: Trace, step: TraceStep, schema: defs.OpSchema | None) -> tuple[str | None, dict[str, str]]:
    """Returns the case's type, and the type of each type variable.

    Without a schema, or the types of its outputs, the node goes by its first input.
    """
    graph = GraphProto(node=[NodeProto(input=step.node.input, output=step.node.output)])
    for name in filter(None, (*step.node.input, *step.node.output)):
        graph.input.add(name=name, type=type_of_value(trace, name))
    try:
        if schema:
            return bound_types(schema, graph)
    except (KeyError, StopIteration):
        pass
    first = trace.values.get(graph.input[0].name)
    dtype = dtype_name(first.dtype) if isinstance(first, np.ndarray) else None
    return dtype, {}


def _phrases(trace: Trace, node: NodeProto, schema: defs.OpSchema | None) -> Iterator[str]:
    """Yields what is special about the node's inputs, in the words of the suite `explore`."""
    first = trace.values.get(node.input[0] if node.input else node.output[0])
    if isinstance(first, np.ndarray):
        yield f"{OF_RANK}{first.ndim}"
        if first.ndim == 1 and node.op_type == "MatMul":
            yield "rank 1"
    if _has_an_empty_tensor(trace, node, schema):
        yield ZERO_SIZE
    for position, name in enumerate(node.input):
        value = trace.values.get(name)
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "iu":
            continue
        if not keeps_its_values(trace, node, schema, position):
            if bits_of(value) > _WIDE_BITS:
                yield WIDE
        elif schema and value.size:
            yield from number_phrases(
                formal_input(schema, position).name, [int(value.min()), int(value.max())]
            )


def _has_an_empty_tensor(trace: Trace, node: NodeProto, schema: defs.OpSchema | None) -> bool:
    """True if its case has an empty input or output. A setting, such as a Resize's roi, does not count."""
    data = [
        name
        for position, name in enumerate(node.input)
        if name and not (position and keeps_its_values(trace, node, schema, position))
    ]
    outputs = () if node.op_type in _SIZED_BY_VALUES else node.output
    values = map(trace.values.get, (*data, *outputs))
    return any(isinstance(value, np.ndarray) and not value.size for value in values)


def _name(trace: Trace, step: TraceStep, schema: defs.OpSchema | None, opset: int) -> str:
    """Returns a name such as `Conv@13(float32[1,3,48,320]; const float32[16,3,3,3]) strides=[2,2]`."""
    node = step.node
    arguments = [_argument(trace, node, schema, position) for position in range(len(node.input))]
    attributes = sorted(
        f"{attribute.name}={_attribute(node, schema, attribute)}" for attribute in node.attribute
    )
    if node.op_type == "Constant":
        attributes = [f"{node.attribute[0].name}={_form(trace.values.get(node.output[0]))}"]
    if len(node.output) > 1:
        attributes.append("outputs=" + "".join("y" if name else "-" for name in node.output))
    if any(subgraphs(node)):
        attributes.append("reads=" + _digest(" ".join(_form(trace.values[name]) for name in step.reads)))
    op = node.op_type if domain_name(node.domain) == DEFAULT_DOMAIN else f"{node.domain}.{node.op_type}"
    name = " ".join([f"{op}@{opset}({'; '.join(arguments)})", *attributes])
    if len(name) <= _LONGEST_NAME and name.isprintable():
        return name
    return f"{ascii(name)[1:_LONGEST_NAME]}… {_digest(name)}"


def _argument(trace: Trace, node: NodeProto, schema: defs.OpSchema | None, position: int) -> str:
    """Returns the text for one input in a case's name."""
    name = node.input[position]
    if not name:
        return "none"
    value = trace.values[name]
    is_held = trace.values.origin(name) is not ValueOrigin.DATA
    text = f"const {_form(value)}" if is_held else _form(value)
    if not isinstance(value, np.ndarray):
        return text
    if keeps_its_values(trace, node, schema, position):
        return text + _settings(value, is_held=is_held)
    if keeps_its_zeros(trace, node, schema, position):
        return f"{text}=0"
    if has_reduced_range(trace, node, schema, position):
        return f"{text} of 7 bits"
    if value.dtype.kind in "iu" and value.itemsize > 1:
        return f"{text} of {bits_of(value) + 1} bits"
    return text


def _settings(value: Array, *, is_held: bool) -> str:
    """Returns the text for the values of an input such as axes.

    Of those that follow from the user's data, it tells only their kind.
    """
    if is_held and value.size <= MOST_SETTINGS:
        return f"={','.join(map(str, value.flat))}"
    if is_held:
        return f"={_digest(value.tobytes().hex())}"
    numbers = [int(value.min()), int(value.max())] if value.size and value.dtype.kind in "iu" else []
    return "".join(f" {phrase.strip()}" for phrase in number_phrases("", numbers))


def _form(value: Value) -> str:
    """Returns a value's type and shape as text."""
    if isinstance(value, list):
        return f"seq({' '.join(map(_form, value))})"
    return "none" if value is None else f"{dtype_name(value.dtype)}[{','.join(map(str, value.shape))}]"


def _attribute(node: NodeProto, schema: defs.OpSchema | None, attribute: AttributeProto) -> str:
    """Returns an attribute's value as text.

    A table, which may be what the model has learnt, stands only as a digest.
    """
    value = helper.get_attribute_value(attribute)
    is_learnt = node.domain == ML_DOMAIN and attribute.type != AttributeProto.STRING
    if is_learnt or is_free_text(schema, attribute):
        return _digest(attribute.SerializeToString().hex())
    if attribute.type == AttributeProto.GRAPH:
        return _digest(" ".join(map(_outline, all_nodes(value))))
    if attribute.type == AttributeProto.TENSOR and list(value.dims) in ([], [1]) and not value.data_location:
        return f"{_form(numpy_helper.to_array(value))}={numpy_helper.to_array(value).flat[0]!s}"
    if attribute.type == AttributeProto.FLOAT:
        return str(np.float32(value))
    if attribute.type == AttributeProto.INT:
        return str(value)
    if attribute.type == AttributeProto.STRING:
        return str(value.decode(errors="replace"))
    if attribute.type == AttributeProto.INTS and len(value) <= MOST_SETTINGS:
        return f"[{','.join(map(str, value))}]"
    return _digest(attribute.SerializeToString().hex())


def _outline(node: NodeProto) -> str:
    """Returns a node in a body as text, without its weights."""
    numbers = [(attribute.name, attribute.i, *attribute.ints, attribute.s) for attribute in node.attribute]
    return f"{node.domain}.{node.op_type}{numbers}"


def _digest(text: str) -> str:
    return "#" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:_DIGEST_DIGITS]
