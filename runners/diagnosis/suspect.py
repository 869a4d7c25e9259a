"""Nodes that go wrong, with all that it takes to show it again."""

from collections.abc import Sequence
from dataclasses import dataclass

from runners.cases.case import Verdict
from runners.cases.expected import Expected
from runners.diagnosis.documents import REFERENCES, Culprit, Doubt, Symptom
from runners.real_models.failures import is_refusal
from runners.real_models.pieces import Piece, piece_of
from runners.real_models.trace import Trace, TraceStep


@dataclass(frozen=True, eq=False)
class Suspect:
    """Nodes that seem to be at fault, with their outputs and what those should have been."""

    trace: Trace
    steps: Sequence[TraceStep]
    outputs: Sequence[str]
    expected: Sequence[Expected]
    detail: str
    failure: Verdict | None = None  # None for wrong outputs
    error: float = 0  # the largest in wrong outputs
    expected_from: str = REFERENCES
    is_dynamic: bool = False

    @property
    def symptom(self) -> Symptom:
        return symptom_of(self.failure) if self.failure else "wrong"

    @property
    def piece(self) -> Piece:
        return piece_of(self.trace, self.steps, self.outputs, is_dynamic=self.is_dynamic)

    @property
    def culprit(self) -> Culprit:
        return Culprit(
            kind="node" if len(self.steps) == 1 else "fusion",
            nodes=[step.name for step in self.steps],
            ops=[step.node.op_type for step in self.steps],
            detail=self.detail,
            symptom=self.symptom,
            inside=self.trace.place,
            expected_from=self.expected_from,
        )


def doubt_about(steps: Sequence[TraceStep], detail: str) -> Doubt:
    return Doubt(
        nodes=[step.name for step in steps], ops=[step.node.op_type for step in steps], detail=detail
    )


def symptom_of(failure: Verdict) -> Symptom:
    return "refused" if is_refusal(failure) else "error"
