"""Some of a model's nodes as a model of their own, which gets the trusted values of what it reads."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, TypeProto, helper, numpy_helper

from runners.cases.values import Value
from runners.common.onnx_types import all_nodes, domain_name
from runners.common.schemas import inferred_by_onnx
from runners.documents import DEFAULT_DOMAIN
from runners.real_models.model_file import ModelFile
from runners.real_models.trace import Trace, TraceStep, ValueOrigin

_IR_WITH_CONSTANTS = 4  # before it, an initializer had to be an input too


class Piece(NamedTuple):
    """A model cut out of a larger one, with the values of its inputs."""

    model: ModelProto
    inputs: dict[str, Value]

    @property
    def outputs(self) -> list[str]:
        return [info.name for info in self.model.graph.output]


def node_alone(trace: Trace, step: TraceStep) -> Piece:
    """Returns the step as a model of one node, with all of its outputs."""
    return piece_of(trace, [step], step.outputs)


def piece_of(
    trace: Trace, steps: Sequence[TraceStep], outputs: Sequence[str], *, is_dynamic: bool = False
) -> Piece:
    """Returns the steps as a model.

    Unless `is_dynamic`, its shapes and all that follows from them are fixed.
    """
    model = _empty_model(trace.model)
    graph = model.graph
    inputs = {}
    graph.node.extend(step.node for step in steps)
    made = {name for step in steps for name in step.outputs}
    held = (ValueOrigin.CONSTANT,) if is_dynamic else (ValueOrigin.CONSTANT, ValueOrigin.SIZE)
    for name in dict.fromkeys(name for step in steps for name in step.reads if name not in made):
        if weight := trace.values.weight(name):
            graph.initializer.add().CopyFrom(weight)
            graph.initializer[-1].name = name
            continue
        value = trace.values[name]
        if trace.values.origin(name) in held and isinstance(value, np.ndarray):
            graph.initializer.append(numpy_helper.from_array(value, name))
        else:
            inputs[name] = value
            graph.input.add(name=name, type=_input_type(trace, name, is_dynamic=is_dynamic))
    for name in outputs:
        graph.output.add(name=name, type=type_of_value(trace, name))
    _import_what_it_uses(model, trace.model)
    return Piece(model, inputs)


def side_by_side(pieces: Sequence[Piece], source: ModelFile) -> Piece:
    """Joins the pieces into one model, in which they share nothing. None of them may have a subgraph."""
    model = _empty_model(source)
    inputs: dict[str, Value] = {}
    for number, piece in enumerate(pieces):
        prefix = f"n{number}_"
        graph = GraphProto()
        graph.CopyFrom(piece.model.graph)
        for named in (*graph.input, *graph.output, *graph.initializer, *graph.node):
            named.name = prefix + named.name
        for node in graph.node:
            node.input[:] = [prefix + name if name else "" for name in node.input]
            node.output[:] = [prefix + name if name else "" for name in node.output]
        model.graph.MergeFrom(graph)
        inputs |= {prefix + name: value for name, value in piece.inputs.items()}
    _import_what_it_uses(model, source)
    return Piece(model, inputs)


def beside_an_identity(piece: Piece) -> Piece:
    """Adds an Identity to a piece of dead nodes, because a model needs an output."""
    ones = np.ones(2, np.float32)
    model = ModelProto()
    model.CopyFrom(piece.model)
    model.graph.node.append(helper.make_node("Identity", ["opmatrix_input"], ["opmatrix_output"]))
    model.graph.input.add(name="opmatrix_input", type=_tensor_type(ones.dtype, ones.shape))
    model.graph.output.add(name="opmatrix_output", type=_tensor_type(ones.dtype, ones.shape))
    return Piece(model, piece.inputs | {"opmatrix_input": ones})


def objection_to(piece: Piece) -> str:
    """Returns why ONNX holds the piece's types or shapes invalid, or "" if it does not."""
    _, fault = inferred_by_onnx(piece.model)
    return " ".join(fault.split()).rstrip(".")


def outputs_leaving(trace: Trace, steps: Collection[TraceStep]) -> list[str]:
    """Returns the outputs of these steps that the rest of the graph needs, or that no node reads."""
    chosen = set(steps)
    needed = set(trace.outputs)
    read: set[str] = set()
    for step in (*trace.steps, *trace.stuck):
        if step in chosen:
            read.update(step.reads)
        else:
            needed.update(step.reads)
    names = []
    for step in steps:
        is_an_end = read.isdisjoint(step.outputs) and needed.isdisjoint(step.outputs)
        names += [name for name in step.outputs if name in needed or is_an_end]
    return names


def _empty_model(source: ModelFile) -> ModelProto:
    model = ModelProto(ir_version=max(source.proto.ir_version, _IR_WITH_CONSTANTS))
    model.graph.name = "piece"
    return model


def _import_what_it_uses(model: ModelProto, source: ModelFile) -> None:
    """Gives the model those of the source's opsets and functions that its nodes need."""
    nodes = list(all_nodes(model.graph))
    domains = {DEFAULT_DOMAIN, *(domain_name(node.domain) for node in nodes)}
    if any(map(source.function_of, nodes)):
        model.functions.extend(source.proto.functions)
        domains.update(source.opsets)
    for domain, version in source.opsets.items():
        if domain in domains:
            model.opset_import.add(domain="" if domain == DEFAULT_DOMAIN else domain, version=version)


def _input_type(trace: Trace, name: str, *, is_dynamic: bool) -> TypeProto:
    value = trace.values[name]
    if not isinstance(value, np.ndarray):
        return type_of_value(trace, name)
    sizes: list[int | str | None] = list(value.shape)
    if is_dynamic:
        known = trace.model.types.get(name, TypeProto()).tensor_type.shape.dim
        sizes = [None] * value.ndim
        if len(known) == value.ndim:
            pairs = zip(known, value.shape, strict=True)
            sizes = [size if dim.dim_value == size else None for dim, size in pairs]
    return _tensor_type(value.dtype, tuple(sizes))


def type_of_value(trace: Trace, name: str) -> TypeProto:
    """Returns the value's type without its sizes, which a backend must find for itself.

    It is empty if nothing tells the type.
    """
    value = trace.values.get(name)
    if isinstance(value, np.ndarray):
        return _tensor_type(value.dtype, (None,) * value.ndim)
    declared = TypeProto()
    if name in trace.model.types:
        declared.CopyFrom(trace.model.types[name])
        for dim in declared.tensor_type.shape.dim:
            dim.Clear()
    elif value:
        return helper.make_sequence_type_proto(_tensor_type(np.asarray(value[0]).dtype, None))
    return declared


@cache
def _tensor_type(dtype: np.dtype, sizes: tuple[int | str | None, ...] | None) -> TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), sizes)
