"""Where a backend first departs from the trusted values, and how the difference grows from there."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import structs

from runners.cases.case import Verdict
from runners.cases.values import Value, is_float
from runners.diagnosis.documents import Divergence
from runners.diagnosis.stretches import PieceRunner
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import difference, nearly, problem_with
from runners.real_models.pieces import piece_of
from runners.real_models.trace import Trace, TraceStep, ValueOrigin
from runners.real_models.witnesses import run_piece
from runners.sandbox.sandbox import Sandbox

FIRST = "first divergence"
FIRST_AGAINST = "first between them"
CULPRIT = "culprit"

_EXPOSED_BYTES = 2**30
_ROWS_OF_GROWTH = 5
_LEAP = 1.5  # times the largest difference so far
_CULPRIT_ROWS = 3


def growth(
    runner: PieceRunner, trace: Trace, suspects: Sequence[Suspect], against: Sandbox | None
) -> list[Divergence]:
    """Returns a few rows that show the difference, from a run in which the model's values are outputs too."""
    steps = trace.compared_steps
    makers = _exposed(trace, steps, suspects)
    if not makers:
        return []
    piece = piece_of(trace, steps, list(makers), is_dynamic=True)
    ran = runner.run(trace, piece)
    if isinstance(ran, Verdict) or len(ran) != len(makers):
        return []
    own = dict(zip(makers, ran, strict=True))
    ran = run_piece(against, piece, trace.model.folder) if against else []
    others = {} if isinstance(ran, Verdict) else dict(zip(makers, ran, strict=False))
    positions = {step: position for position, step in enumerate(trace.steps, 1)}
    rows = []
    for name, step in makers.items():
        row = divergence(name, trace.values[name], own[name], others)
        rows.append(structs.replace(row, node=step.name, op=step.node.op_type, position=positions[step]))
    marks: dict[str, list[str]] = {}
    for mark, baseline in ((FIRST, trace.values), (FIRST_AGAINST, others)):
        if first := _first_divergence(own, baseline):
            marks.setdefault(first, []).append(mark)
    for suspect in suspects[:_CULPRIT_ROWS]:
        of_suspect = [row for row in rows if row.value in suspect.outputs]
        if worst := max(of_suspect, key=lambda row: row.share, default=None):
            marks.setdefault(worst.value, []).append(CULPRIT)
    return _telling(rows, marks)


def divergence(name: str, trusted: Value, actual: Value, against: Mapping[str, Value]) -> Divergence:
    found = difference(trusted, actual)
    is_tensor = isinstance(trusted, np.ndarray)
    from_against = difference(against[name], actual) if name in against else None
    return Divergence(
        value=name,
        share=found.share,
        largest=found.largest,
        elements=found.elements,
        size=np.asarray(trusted).size if is_tensor else 0,
        is_integer=is_tensor and not is_float(np.asarray(trusted).dtype),
        share_against=from_against.share if from_against else None,
        elements_against=from_against.elements if from_against else None,
    )


def _exposed(trace: Trace, steps: Sequence[TraceStep], suspects: Sequence[Suspect]) -> dict[str, TraceStep]:
    """Returns the values to look at, with their nodes. Not those inside a fusion, which that would stop."""
    at_fault = {name for suspect in suspects for name in suspect.outputs}
    suspected = [step for suspect in suspects for step in suspect.steps]
    hidden = {name for step in suspected for name in step.outputs} - at_fault
    makers = {
        name: step
        for step in steps
        for name in step.outputs
        if step.origin is ValueOrigin.DATA
        and name not in hidden
        and isinstance(trace.values[name], np.ndarray)
    }
    total = sum(np.asarray(trace.values[name]).nbytes for name in makers)
    shown = at_fault.union(list(makers)[:: total // _EXPOSED_BYTES + 1])
    return {name: step for name, step in makers.items() if name in shown}


def _first_divergence(own: Mapping[str, Value], baseline: Mapping[str, Value]) -> str | None:
    for name, value in own.items():
        if name in baseline and problem_with([name], [nearly(baseline[name])], [value]):
            return name
    return None


def _telling(rows: Sequence[Divergence], marks: Mapping[str, list[str]]) -> list[Divergence]:
    """Picks the marked rows, the one before them, and those at which the difference has grown most."""
    chosen = [index for index, row in enumerate(rows) if row.value in marks]
    if not chosen:
        return []
    first = chosen[0]
    chosen += [index for index in range(first) if rows[index].share][-1:]
    start = next((index for index in chosen if FIRST in marks.get(rows[index].value, ())), len(rows) - 1)
    record = rows[start].share
    leaps = {}
    for index in range(start + 1, len(rows)):
        if record and math.isfinite(record) and rows[index].share > _LEAP * record:
            leaps[index] = rows[index].share / record
            record = rows[index].share
    chosen += sorted(leaps, key=leaps.__getitem__)[-_ROWS_OF_GROWTH:]
    return [
        structs.replace(rows[index], marks=marks.get(rows[index].value, [])) for index in sorted(set(chosen))
    ]
