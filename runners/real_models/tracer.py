"""Runs a model through the references, node by node, into its subgraphs and functions too."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, SparseTensorProto, inliner, numpy_helper

from runners.cases.expected import Draws, Expected, has_open_elements, specimen
from runners.cases.values import Array, Value
from runners.common.onnx_types import domain_name, subgraphs
from runners.documents import DEFAULT_DOMAIN
from runners.errors import CannotDo
from runners.real_models.graph_order import in_order, needed_values, reads_of
from runners.real_models.model_file import ModelFile
from runners.real_models.randomness import draws_at_random
from runners.real_models.trace import Trace, TraceStep, ValueOrigin, Values
from runners.sources.onnx.graphs.models import node_of
from runners.sources.onnx.graphs.oracle import node_outputs
from runners.sources.onnx.references.call import (
    NoReference,
    RunSubgraph,
    Unspecified,
    require,
    require_reference,
)
from runners.sources.onnx.references.registry import REFERENCES

_INLINERS_SUFFIX = re.compile(r"(__\d+)+$")


class Settler(Protocol):
    """Chooses the values with which a trace goes on."""

    def with_reference(self, trace: Trace, step: TraceStep, expected: Sequence[Expected]) -> Sequence[Value]:
        """Returns a value for each of the step's outputs, given what the references expect."""

    def without_reference(self, trace: Trace, step: TraceStep, why: Unspecified) -> Sequence[Value] | None:
        """Returns the step's outputs although the references say nothing, or None if there are none."""


class Tracer:
    """Traces a model.

    With `both_branches`, it also goes as far as it can into the branch that an If does not take.
    """

    def __init__(self, model: ModelFile, settler: Settler, *, both_branches: bool = False) -> None:
        self._model = model
        self._settler = settler
        self._both_branches = both_branches

    def trace(
        self, inputs: Mapping[str, Value], on_progress: Callable[[int, int], None] | None = None
    ) -> Trace:
        graph = self._model.proto.graph
        trace = Trace(self._model, Values(self._model.folder), [output.name for output in graph.output])
        trace.needed = needed_values(graph)
        self._begin(trace, graph, inputs)
        for done, node in enumerate(in_order(graph), 1):
            self._add(trace, node)
            if on_progress:
                on_progress(done, len(graph.node))
        if missing := _missing(trace, trace.outputs):
            raise CannotDo(f"The model is invalid: nothing gives its output {missing}.")
        return trace

    def _begin(self, trace: Trace, graph: GraphProto, arguments: Mapping[str, Value]) -> None:
        """Gives the trace the graph's weights and arguments."""
        for tensor in graph.initializer:
            trace.values.add(tensor.name, tensor, ValueOrigin.CONSTANT)
        for sparse in graph.sparse_initializer:
            trace.values.add(sparse.values.name, _dense(sparse), ValueOrigin.CONSTANT)
        for name, value in arguments.items():
            trace.values.add(name, value, ValueOrigin.DATA)

    def _add(self, trace: Trace, node: NodeProto) -> None:
        """Computes the node's outputs, and adds it to the trace as a step, a stuck step or a constant."""
        if _is_plain_constant(node):
            trace.values.add(node.output[0], node.attribute[0].t, ValueOrigin.CONSTANT)
            trace.constants.append(node)
            return
        reads = reads_of(node)
        if missing := _missing(trace, reads):
            raise CannotDo(f"The model is invalid: a {node.op_type} reads {missing}, which nothing gives it.")
        if not all(name in trace.values for name in reads):
            trace.unreached += 1
            return
        step = TraceStep(node, reads, _origin(node, {trace.values.origin(name) for name in reads}))
        outputs = self._outputs(trace, step)
        if outputs is None:
            trace.stuck.append(step)
            return
        step.draws |= any(inner.draws for body in step.bodies if body.is_taken for inner in body.steps)
        if step.draws:
            step.origin = ValueOrigin.DATA
        for name, value in zip(step.outputs, outputs, strict=True):
            trace.values.add(name, value, step.origin)
        trace.steps.append(step)

    def _outputs(self, trace: Trace, step: TraceStep) -> Sequence[Value] | None:
        try:
            if self._model.function_of(step.node) or any(subgraphs(step.node)):
                return self._through_bodies(trace, step)
            expected = expected_of(self._model, step.node, trace.values)
        except Unspecified as why:
            step.draws = draws_at_random(step.node, is_training=True)
            return self._settler.without_reference(trace, step, why)
        step.draws = any(isinstance(output, Draws) for output in expected)
        return self._settler.with_reference(trace, step, expected)

    def _through_bodies(self, trace: Trace, step: TraceStep) -> Sequence[Value]:
        """Returns the outputs of a call of a function or of a node with subgraphs, by tracing its bodies."""
        run_body = partial(self._run_body, trace, step)
        try:
            if self._model.function_of(step.node):
                return run_body(self._inlined(step.node), [])
            expected = expected_of(self._model, step.node, trace.values, run_body)
            require(not has_open_elements(expected), "The specification leaves some of its elements open.")
            return list(map(specimen, expected))
        except Unspecified as why:
            raise NoReference(str(why)) from why
        finally:
            if self._both_branches and step.node.op_type == "If":
                self._try_other_branch(trace, step)

    def _try_other_branch(self, trace: Trace, step: TraceStep) -> None:
        taken = [body.place for body in step.bodies]
        for branch in subgraphs(step.node):
            if _place(step, branch) not in taken:
                with suppress(Unspecified):
                    self._run_body(trace, step, branch, [], is_taken=False)

    def _run_body(
        self,
        outer: Trace,
        step: TraceStep,
        graph: GraphProto,
        arguments: Sequence[Array],
        *,
        is_taken: bool = True,
    ) -> list[Value]:
        outputs = [output.name for output in graph.output]
        values = Values(self._model.folder, outer.values)
        body = Trace(self._model, values, outputs, _place(step, graph), is_taken and outer.is_taken)
        if outer.needs(step):
            body.needed = needed_values(graph)
        step.bodies.append(body)
        self._begin(body, graph, dict(zip((info.name for info in graph.input), arguments, strict=True)))
        for node in in_order(graph):
            self._add(body, node)
        require(all(name in values for name in outputs), "A node in its body has no answer.")
        return [values[name] for name in outputs]

    def _inlined(self, call: NodeProto) -> GraphProto:
        """Returns the function's nodes as a graph. They read and make the values that the call names."""
        proto = self._model.proto
        caller = ModelProto(
            ir_version=proto.ir_version, opset_import=proto.opset_import, functions=proto.functions
        )
        caller.graph.node.append(call)
        for name in filter(None, call.input):
            caller.graph.input.add(name=name)
        for name in filter(None, call.output):
            caller.graph.output.add(name=name)
        try:
            graph = inliner.inline_local_functions(caller, convert_version=False).graph
        except Exception as error:  # of several kinds, from native code
            raise Unspecified(f"ONNX cannot inline it: {error}") from error
        require(not any(map(self._model.function_of, graph.node)), "ONNX cannot inline it.")
        del graph.input[:]
        for node in graph.node:
            node.name = _INLINERS_SUFFIX.sub("", node.name)
        return graph


def expected_of(
    model: ModelFile,
    node: NodeProto,
    values: Mapping[str, Value],
    run_body: RunSubgraph | None = None,
) -> list[Expected]:
    """Returns what the references say of the node's outputs. Raises Unspecified if they say nothing."""
    require_reference(domain_name(node.domain) == DEFAULT_DOMAIN and node.op_type in REFERENCES, node.op_type)
    try:
        return list(node_outputs(node_of(node), model.opsets[DEFAULT_DOMAIN], values, run_body).values())
    except (TypeError, LookupError, AttributeError, ArithmeticError, MemoryError) as error:
        # Nothing has checked the user's node, and it may be far larger than any case.
        raise NoReference(f"Its reference cannot take it: {type(error).__name__}: {error}") from error


def _missing(trace: Trace, names: Sequence[str]) -> str | None:
    """Returns the first name that has no value, although every node so far has had an answer."""
    if trace.stuck:
        return None
    return next((name for name in names if name not in trace.values), None)


def _is_plain_constant(node: NodeProto) -> bool:
    return node.op_type == "Constant" and [attribute.name for attribute in node.attribute] == ["value"]


def _origin(node: NodeProto, of_reads: set[ValueOrigin]) -> ValueOrigin:
    """Returns what the node's outputs follow from, given what its inputs do."""
    if node.op_type in ("Shape", "Size") and domain_name(node.domain) == DEFAULT_DOMAIN:
        return ValueOrigin.SIZE
    if ValueOrigin.DATA in of_reads or any(subgraphs(node)):
        return ValueOrigin.DATA
    return ValueOrigin.SIZE if ValueOrigin.SIZE in of_reads else ValueOrigin.CONSTANT


def _place(step: TraceStep, body: GraphProto) -> str:
    """Returns words that say where a body is in the model."""
    for attribute in step.node.attribute:
        if attribute.g == body:
            return f"{attribute.name} of {step.node.op_type} {step.name}"
    return f"function {step.node.op_type}, as {step.name} calls it"


def _dense(sparse: SparseTensorProto) -> Array:
    values, indices = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
    dense = np.zeros(sparse.dims, values.dtype)
    dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)] = values
    return dense
