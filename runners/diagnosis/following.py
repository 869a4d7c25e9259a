"""Holds each node of a piece against the references, on the values that the backend gave it."""

from collections.abc import Mapping, Sequence

from runners.cases.expected import Expected
from runners.cases.values import Value
from runners.real_models.closeness import problem_with
from runners.real_models.model_file import ModelFile
from runners.real_models.pieces import Piece
from runners.real_models.trace import Trace, TraceStep
from runners.real_models.tracer import Tracer
from runners.sources.onnx.references.call import Unspecified


def is_right_at_every_node(trace: Trace, piece: Piece, own: Mapping[str, Value]) -> bool:
    """True if each node's outputs are right for the inputs that the backend gave it.

    `own` has all that the piece's nodes gave in one run. None of them may have a body.
    """
    follower = _Follower(own)
    Tracer(ModelFile(piece.model, trace.model.folder), follower).trace(piece.inputs)
    return not follower.has_met_a_fault


class _Follower:
    """Lets a trace go on with the backend's own values, and notes any that is wrong."""

    def __init__(self, own: Mapping[str, Value]) -> None:
        self._own = own
        self.has_met_a_fault = False

    def with_reference(self, trace: Trace, step: TraceStep, expected: Sequence[Expected]) -> Sequence[Value]:
        values = [self._own[name] for name in step.outputs]
        self.has_met_a_fault |= bool(problem_with(step.outputs, expected, values))
        return values

    def without_reference(self, trace: Trace, step: TraceStep, why: Unspecified) -> Sequence[Value]:
        return [self._own[name] for name in step.outputs]
