"""Runs each node alone on trusted inputs, so that its own error is told from one that it inherits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from runners.cases.case import Verdict
from runners.cases.expected import Expected, Near, has_open_elements, specimen
from runners.cases.values import Value
from runners.diagnosis.documents import REFERENCES, Doubt
from runners.diagnosis.suspect import Suspect, doubt_about
from runners.real_models.closeness import difference, nearly, problem_with
from runners.real_models.failures import cause_of
from runners.real_models.model_file import bytes_of
from runners.real_models.pieces import Piece, node_alone, objection_to, side_by_side
from runners.real_models.second_opinion import judge_by_witnesses
from runners.real_models.settling import PlainSettler, is_for_other_inputs
from runners.real_models.trace import Trace, TraceStep
from runners.real_models.witnesses import Ran, Witnesses, run_piece
from runners.sandbox.sandbox import Sandbox
from runners.sources.onnx.references.call import Unspecified

# A load costs more than a small node's run, so many nodes share one.
_BATCH_NODES = 64
_BATCH_BYTES = 64 * 2**20


class _Check(NamedTuple):
    """A node to run alone, and what it must give."""

    trace: Trace
    step: TraceStep
    expected: Sequence[Expected]


class NodeChecks(PlainSettler):
    """Checks the nodes as a trace is made. Call `finish` before reading what it has found."""

    def __init__(self, backend: Sandbox, witnesses: Witnesses) -> None:
        super().__init__(backend, witnesses)
        self.suspects: list[Suspect] = []
        self.imprecise: dict[TraceStep, Suspect] = {}  # past their tolerance, but by a negligible amount
        self.excused: list[Suspect] = []  # they do not run, but their inputs may be invalid
        self.doubts: list[Doubt] = []
        self.unspecified_steps: set[TraceStep] = set()  # nothing says which values they must give
        self.partly_judged: dict[tuple[str, ...], str] = {}  # the ops of steps with open elements, by key
        self.judged_by: dict[str, set[tuple[str, ...]]] = defaultdict(set)  # the keys of steps
        self.errors_in_16_bits: dict[str, float] = {}  # the largest, by output
        self._waiting: list[_Check] = []
        self._waiting_bytes = 0

    @property
    def has_only_references(self) -> bool:
        """False if the trace may have gone on with some of the backend's own values."""
        return not self.unspecified_steps and self.judged_by.keys() <= {REFERENCES}

    def with_reference(self, trace: Trace, step: TraceStep, expected: Sequence[Expected]) -> Sequence[Value]:
        if trace.is_taken:
            self.judged_by[REFERENCES].add(trace.key_of(step))
        check = _Check(trace, step, expected)
        values = super().with_reference(trace, step, expected)
        if has_open_elements(expected):
            return self._with_own_open_elements(check, values)
        if len(self._waiting) == _BATCH_NODES or self._waiting_bytes > _BATCH_BYTES:
            self.finish()  # without this step, whose outputs are not yet in the trace
        self._waiting.append(check)
        self._waiting_bytes += sum(_bytes_of(trace, name) for name in step.reads) + sum(map(_size, values))
        return values

    def without_reference(self, trace: Trace, step: TraceStep, why: Unspecified) -> Sequence[Value] | None:
        if is_for_other_inputs(trace, why):
            return None
        opinion = judge_by_witnesses(self.backend, self.witnesses, trace, step, why)
        if opinion.judge and trace.is_taken:
            self.judged_by[opinion.judge].add(trace.key_of(step))
        if opinion.accusation:
            detail, expected, judge, failure, error = opinion.accusation
            self._add_suspect(Suspect(trace, [step], step.outputs, expected, detail, failure, error, judge))
        if opinion.excused:
            self.excused.append(Suspect(trace, [step], step.outputs, [], opinion.doubt, opinion.excused))
        if not opinion.judge:
            self.unspecified_steps.add(step)
        is_for_its_body = any(body.stuck for body in step.traces_within if body.is_taken)
        if opinion.doubt and trace.is_taken and not is_for_its_body:
            self.doubts.append(doubt_about([step], opinion.doubt))
        return opinion.values

    def finish(self) -> None:
        """Checks the nodes that are still waiting for their batch to fill."""
        waiting = self._waiting
        self._waiting = []
        self._waiting_bytes = 0
        if waiting:
            self._check_together([(check, node_alone(check.trace, check.step)) for check in waiting])

    def _with_own_open_elements(self, check: _Check, values: Sequence[Value]) -> Sequence[Value]:
        """Returns the backend's outputs if they are right, since some elements may have any value."""
        trace, step, expected = check
        self.unspecified_steps.add(step)
        ran = self._check_alone(check, node_alone(trace, step))
        if isinstance(ran, Verdict) or problem_with(step.outputs, expected, ran):
            return values
        used = [output for name, output in zip(step.outputs, expected, strict=True) if name in trace.needed]
        if trace.is_taken and has_open_elements(used):
            self.partly_judged[trace.key_of(step)] = step.node.op_type
        return ran

    def _check_together(self, batch: Sequence[tuple[_Check, Piece]]) -> None:
        """Runs the nodes side by side, and any that goes wrong again alone. Only that counts against it."""
        if len(batch) == 1:
            self._check_alone(*batch[0])
            return
        model = batch[0][0].trace.model
        together = side_by_side([piece for _, piece in batch], model)
        ran = run_piece(self.backend, together, model.folder)
        if isinstance(ran, Verdict) and ran.outcome == "timeout":  # each halving would wait as long
            for check, piece in batch:
                self._check_alone(check, piece)
            return
        if isinstance(ran, Verdict) or len(ran) != len(together.outputs):
            by_op = sorted(batch, key=lambda entry: entry[0].step.node.op_type)  # an op's nodes fail alike
            self._check_together(by_op[: len(batch) // 2])
            self._check_together(by_op[len(batch) // 2 :])
            return
        outputs = iter(ran)
        for check, piece in batch:
            own = [next(outputs) for _ in check.step.outputs]
            if problem_with(check.step.outputs, check.expected, own):
                self._check_alone(check, piece)
            else:
                self._note_errors(check, own)

    def _check_alone(self, check: _Check, piece: Piece) -> Ran:
        trace, step, expected = check
        ran = run_piece(self.backend, piece, trace.model.folder)
        if isinstance(ran, Verdict):
            if ran.outcome != "skipped":
                self._add_suspect(Suspect(trace, [step], step.outputs, expected, cause_of(ran), ran))
            return ran
        problem = problem_with(step.outputs, expected, ran)
        if not problem:
            self._note_errors(check, ran)
        elif trace.is_taken:
            self._accuse(check, piece, ran, f"{problem.rstrip('.')}.")
        return ran

    def _add_suspect(self, suspect: Suspect) -> None:
        """Adds the suspect, unless it fails and is invalid. A backend need not run an invalid node."""
        objection = objection_to(suspect.piece) if suspect.failure else None
        if objection:
            self.excused.append(suspect)
            self.doubts.append(doubt_about(suspect.steps, f"ONNX holds it invalid: {objection}."))
        else:
            self.suspects.append(suspect)

    def _accuse(self, check: _Check, piece: Piece, outputs: Sequence[Value], problem: str) -> None:
        """Files a wrong node as imprecise, doubtful or suspect, by its error and by other backends."""
        trace, step, expected = check
        nearest = list(map(specimen, expected))
        error = max((found.largest for found in map(difference, nearest, outputs)), default=np.inf)
        suspect = Suspect(trace, [step], step.outputs, expected, problem, error=error)
        if not step.draws and not problem_with(step.outputs, list(map(nearly, nearest)), outputs):
            self.imprecise[step] = suspect
            return
        with_expected, with_backend = self.witnesses.sides(piece, trace.model.folder, expected, outputs)
        if with_backend:
            self.unspecified_steps.add(step)
            doubt = f"{problem} But {with_backend} gives the same, and no backend gives what is expected."
            self.doubts.append(doubt_about([step], doubt))
        elif with_expected:
            self.suspects.append(replace(suspect, detail=f"{problem} It is right on {with_expected}."))
        else:
            self.suspects.append(suspect)

    def _note_errors(self, check: _Check, outputs: Sequence[Value]) -> None:
        for name, expected, actual in zip(check.step.outputs, check.expected, outputs, strict=True):
            if isinstance(expected, Near) and expected.dtype.itemsize == 2:
                self.errors_in_16_bits[name] = difference(specimen(expected), actual).largest


def _bytes_of(trace: Trace, name: str) -> int:
    weight = trace.values.weight(name)
    return bytes_of(weight) if weight else _size(trace.values[name])


def _size(value: Value) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return 0 if value is None else value.nbytes
