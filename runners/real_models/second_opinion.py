"""Judges a node that the references say nothing of, by what other backends make of it."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from runners.cases.case import Verdict
from runners.cases.expected import Expected
from runners.cases.values import Value, is_float
from runners.real_models.closeness import as_another_backend, difference, problem_with
from runners.real_models.failures import cause_of, is_refusal
from runners.real_models.pieces import Piece, node_alone
from runners.real_models.settling import declared_ones
from runners.real_models.trace import Trace, TraceStep
from runners.real_models.witnesses import Witnesses, WitnessRun, agree, run_piece
from runners.sandbox.sandbox import Sandbox
from runners.sources.onnx.references.call import NoReference, Unspecified


class Accusation(NamedTuple):
    """What a backend has done wrong in one node, and which other backend says so."""

    detail: str
    expected: Sequence[Expected] = ()
    expected_from: str = ""
    failure: Verdict | None = None  # None for wrong outputs
    error: float = 0  # the largest in wrong outputs


class Opinion(NamedTuple):
    """What the other backends make of one node: it is right, wrong, or in doubt."""

    values: Sequence[Value] | None  # with which the trace goes on
    judge: str = ""  # the backend that has decided
    accusation: Accusation | None = None
    doubt: str = ""
    excused: Verdict | None = None  # how it has failed, on inputs that may be invalid


def judge_by_witnesses(
    backend: Sandbox, witnesses: Witnesses, trace: Trace, step: TraceStep, why: Unspecified
) -> Opinion:
    """Runs a node alone, and holds the backend's outputs against other backends'.

    One witness that agrees clears it. It takes the named one, or two that agree with each other, to accuse
    it.
    """
    piece = node_alone(trace, step)
    ran = run_piece(backend, piece, trace.model.folder)
    if not isinstance(ran, Verdict) and len(ran) != len(step.outputs):
        ran = Verdict("error", f"Expected {len(step.outputs)} output(s), got {len(ran)}")
    if isinstance(ran, Verdict):
        return _after_a_failure(witnesses, trace, step, piece, ran, why)
    if step.draws or not trace.is_taken:
        return Opinion(ran)
    others: list[WitnessRun] = []
    for answer in witnesses.answers(piece, trace.model.folder):
        if agree(answer.outputs, ran):
            return Opinion(ran, answer.witness)
        others.append(answer)
    if not others:
        return Opinion(ran, doubt=f"{why} No other backend here runs it. Name one with --against.")
    first, *rest = others
    expected = list(map(as_another_backend, first.outputs))
    problem = f"{problem_with(step.outputs, expected, ran)}."
    seconded = [answer.witness for answer in rest if agree(first.outputs, answer.outputs)]
    if not _has_an_answer(trace, step, why, first.outputs):
        return Opinion(ran, doubt=f"{why} It differs from {first.witness}. {problem}")
    if not (seconded or first.witness == witnesses.named):
        remedy = f"If you trust that one, give --against {first.witness}."
        return Opinion(ran, doubt=f"{why} It differs from {first.witness}. {problem} {remedy}")
    judge = " and ".join([first.witness, *seconded])
    error = max(found.largest for found in map(difference, first.outputs, ran))
    return Opinion(first.outputs, first.witness, Accusation(problem, expected, judge, error=error))


def _after_a_failure(
    witnesses: Witnesses, trace: Trace, step: TraceStep, piece: Piece, failure: Verdict, why: Unspecified
) -> Opinion:
    """Judges a node that the backend has failed to run, by whether another can run it."""
    cause = cause_of(failure)
    others_fail = False
    for witness, ran in witnesses.attempts(piece, trace.model.folder):
        if isinstance(ran, Verdict):
            if ran.outcome == "error":
                others_fail = True
        elif failure.outcome == "skipped":
            return Opinion(ran, doubt=f"It cannot be tried alone. {cause}")
        elif _has_an_answer(trace, step, why, ran) or is_refusal(failure):
            expected = [as_another_backend(value, is_random=step.draws) for value in ran]
            detail = f"{cause} It runs on {witness}."
            return Opinion(ran, witness, Accusation(detail, expected, witness, failure))
        else:
            doubt = f"{why} It ends in an error, which {witness} does not: {cause}"
            return Opinion(ran, doubt=doubt, excused=failure)
    may_be_invalid = others_fail or not isinstance(why, NoReference)
    if failure.outcome == "skipped" or (may_be_invalid and failure.reason not in ("op", "type", "version")):
        return Opinion(None, doubt=f"No backend here runs it with these inputs. {why} {cause}")
    return Opinion(declared_ones(trace, step), accusation=Accusation(cause, failure=failure))


def _has_an_answer(trace: Trace, step: TraceStep, why: Unspecified, outputs: Sequence[Value]) -> bool:
    """True unless the specification leaves the result undefined. An infinity, as in a mask, does not."""
    if isinstance(why, NoReference):
        return True
    values = chain((trace.values[name] for name in step.reads), outputs)
    floats = [value for value in values if isinstance(value, np.ndarray) and is_float(value.dtype)]
    has_infinity = any(np.isinf(value).any() for value in floats)
    return has_infinity and not any(np.isnan(value).any() for value in floats)
