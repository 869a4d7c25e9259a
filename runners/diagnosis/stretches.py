"""Runs any choice of a trace's nodes on the backend, and says how they went."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from runners.cases.case import Verdict
from runners.cases.values import Value
from runners.diagnosis.following import is_right_at_every_node
from runners.diagnosis.node_checks import NodeChecks
from runners.diagnosis.rounding import Excess, beyond_rounding
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import difference, nearly, problem_with
from runners.real_models.pieces import Piece, beside_an_identity, outputs_leaving, piece_of
from runners.real_models.settling import PlainSettler
from runners.real_models.trace import Trace, TraceStep
from runners.real_models.witnesses import Ran, run_piece
from runners.sandbox.pool import SandboxPool


@dataclass(frozen=True)
class PieceRunner:
    """Runs pieces of a model on the backend, and counts the runs."""

    pool: SandboxPool
    checks: NodeChecks
    on_run: Callable[[], None]

    def run(self, trace: Trace, piece: Piece) -> Ran:
        self.on_run()
        return run_piece(self.pool.main, piece, trace.model.folder)

    def failure(self, trace: Trace, steps: Sequence[TraceStep], *, is_dynamic: bool) -> Verdict | None:
        """Returns why the steps do not run, or None. A dead node stays dead, since a backend may drop it."""
        if not steps:
            return None
        outputs = [name for name in outputs_leaving(trace, steps) if name in trace.needed]
        piece = piece_of(trace, steps, outputs, is_dynamic=is_dynamic)
        ran = self.run(trace, piece if outputs else beside_an_identity(piece))
        return ran if isinstance(ran, Verdict) and ran.outcome != "skipped" else None

    def beyond_rounding(self, trace: Trace, piece: Piece, outputs: Sequence[Value]) -> Excess | None:
        plain = PlainSettler(self.checks.backend, self.checks.witnesses)
        return beyond_rounding(trace, piece, outputs, plain, self.checks.errors_in_16_bits)


class Stretch:
    """Some nodes, run once. Its outputs are the values that the rest of the graph needs."""

    def __init__(
        self, runner: PieceRunner, trace: Trace, steps: Sequence[TraceStep], *, is_dynamic: bool
    ) -> None:
        self._runner = runner
        self._trace = trace
        self._steps = steps
        self._is_dynamic = is_dynamic
        self.piece = piece_of(trace, steps, outputs_leaving(trace, steps), is_dynamic=is_dynamic)
        ran = runner.run(trace, self.piece) if steps else []
        self.outputs = None if isinstance(ran, Verdict) else ran
        trusted = (nearly(trace.values[name]) for name in self.piece.outputs)
        # One that does not run says nothing of values: where it was cut may be the cause.
        self.differs = bool(self.outputs and problem_with(self.piece.outputs, list(trusted), self.outputs))

    @property
    def is_right(self) -> bool:
        return self.outputs is not None and not self.differs

    def fault(self) -> Suspect | None:
        """Returns its nodes as a suspect, if its outputs are off by more than rounding explains."""
        if not (self.differs and self.outputs):
            return None
        excess = self._runner.beyond_rounding(self._trace, self.piece, self.outputs)
        if excess is None or self.is_surely_rounding:
            return None
        trusted = (self._trace.values[name] for name in self.piece.outputs)
        return Suspect(
            self._trace,
            self._steps,
            self.piece.outputs,
            excess.expected,
            f"{excess.problem}.",
            error=max(found.largest for found in map(difference, trusted, self.outputs)),
            is_dynamic=self._is_dynamic,
        )

    @cached_property
    def is_surely_rounding(self) -> bool:
        """True if no fusion changes its outputs, and each node is right for the inputs that it got."""
        if any(step.bodies for step in self._steps):
            return False
        own = self.unfused_values()
        return own is not None and is_right_at_every_node(self._trace, self.piece, own)

    def unfused_values(self) -> dict[str, Value] | None:
        """Returns all its values, from a run that exposes them, or None if that changes its outputs."""
        if not self.outputs:
            return None
        names = [name for step in self._steps for name in step.outputs]
        exposed = piece_of(self._trace, self._steps, names, is_dynamic=self._is_dynamic)
        ran = self._runner.run(self._trace, exposed)
        if isinstance(ran, Verdict) or len(ran) != len(names):
            return None
        own = dict(zip(names, ran, strict=True))
        unfused = [nearly(own[name]) for name in self.piece.outputs]
        return None if problem_with(self.piece.outputs, unfused, self.outputs) else own
