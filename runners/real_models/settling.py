"""The plainest way for a trace to go on: with the references' nearest values, or else any backend's."""

from collections.abc import Sequence

import numpy as np
from onnx import TypeProto, helper

from runners.cases.case import Verdict
from runners.cases.expected import Draws, Expected, specimen
from runners.cases.values import Value
from runners.real_models.pieces import node_alone
from runners.real_models.randomness import drawn
from runners.real_models.trace import Trace, TraceStep
from runners.real_models.witnesses import Witnesses, run_piece
from runners.sandbox.sandbox import Sandbox
from runners.sources.onnx.references.call import NoReference, Unspecified


class PlainSettler:
    """A `Settler` that judges nothing, and takes the first answer that it can get."""

    def __init__(self, backend: Sandbox, witnesses: Witnesses) -> None:
        self.backend = backend
        self.witnesses = witnesses
        self._rng = np.random.default_rng(0)

    def with_reference(self, trace: Trace, step: TraceStep, expected: Sequence[Expected]) -> Sequence[Value]:
        return [
            drawn(output, self._rng) if isinstance(output, Draws) else specimen(output) for output in expected
        ]

    def without_reference(self, trace: Trace, step: TraceStep, why: Unspecified) -> Sequence[Value] | None:
        if is_for_other_inputs(trace, why):
            return None
        piece = node_alone(trace, step)
        ran = run_piece(self.backend, piece, trace.model.folder)
        if not isinstance(ran, Verdict) and len(ran) == len(step.outputs):
            return ran
        answer = next(self.witnesses.answers(piece, trace.model.folder), None)
        return answer.outputs if answer else declared_ones(trace, step)


def is_for_other_inputs(trace: Trace, why: Unspecified) -> bool:
    """True for a node in a branch that is not taken, and that cannot take these inputs."""
    return not trace.is_taken and not isinstance(why, NoReference)


def declared_ones(trace: Trace, step: TraceStep) -> list[Value] | None:
    """Returns ones for the outputs of a node that nothing can run.

    None unless the model gives their types and shapes.
    """
    values: list[Value] = []
    for name in step.outputs:
        declared = trace.model.types.get(name, TypeProto()).tensor_type
        sizes = [dim.dim_value for dim in declared.shape.dim]
        if not (declared.elem_type and declared.HasField("shape") and all(size > 0 for size in sizes)):
            return None
        values.append(np.ones(sizes, helper.tensor_dtype_to_np_dtype(declared.elem_type)))
    return values
