"""How the scores, and one cell, came to be as they are."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from catalog.models import Backend, Op, OpTurn, Run
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.queries.freshness import cached_in_page_batch
from catalog.queries.matrix import Column, Matrix
from catalog.rules.cells import State
from catalog.rules.history import HistoryStep, OpState, Turn, steps
from catalog.rules.score import Score, scored_supports
from catalog.rules.support import Support, combined

_RUNS_THAT_MARK_FLAKY = 30
_WORST_FIRST = ("broken", "buggy", "unsupported", "narrowed", "limited", "untested", "works")


class SupportChange(NamedTuple):
    """The worst support that an op has in the types that a run changed."""

    op: Op
    support: Support
    dtypes: Sequence[str]  # that have it. Empty: all of the op's


class TrendPoint(NamedTuple):
    """A run that changed something, and how things stood after it."""

    run: Run
    score: Score
    states: Mapping[State, int]  # of the ops, as the API's `measured` has them
    changed: Sequence[SupportChange]  # the worst first


class Trend(NamedTuple):
    """One backend's score over time."""

    backend: Backend
    points: Sequence[TrendPoint]  # oldest first


class CellChange(NamedTuple):
    """A run that changed a cell's support."""

    run: Run
    support: Support  # from then on
    is_first_of_suite: bool  # then the evidence changed, and perhaps not the backend


def trends(matrix: Matrix) -> list[Trend]:
    """Returns each column's trend, over the pairs that the matrix scores today.

    History keeps no opsets, so the matrix must have none chosen.
    """
    found = (Trend(column.backend, list(_points(matrix, column))) for column in matrix.columns)
    return [trend for trend in found if trend.points]


def cell_history(facts: Facts, backend: Backend, op: Op, filters: Filters) -> list[CellChange]:
    """Returns the cell's changes under the filters' type and suite, newest first.

    It is empty under an opset, which history does not keep.
    """
    if filters.opset is not None:
        return []
    turns = _turns(backend, filters).filter(op=op)
    first_runs: dict[int, int] = {}
    for state, run_id in turns.order_by("run__started_at", "run").values_list("state", "run"):
        first_runs.setdefault(state, run_id)
    history = []
    for run, step in _with_runs(facts, turns, [op]):
        before, after = (combined(_supports(state, filters).values()) for state in step.changed[op.pk])
        if before != after:
            history.append(CellChange(run, after, run.pk in first_runs.values()))
    return history[::-1]


@cached_in_page_batch
def flaky_cases(backend: Backend) -> set[tuple[str, str]]:
    """Returns the suite and name of each case that a recent run found flaky."""
    recent = Run.objects.shaping_the_matrix_of(backend).reverse()[:_RUNS_THAT_MARK_FLAKY]
    return {(suite, case) for suite, cases in recent.values_list("suite", "flaky") for case in cases}


def _points(matrix: Matrix, column: Column) -> Iterator[TrendPoint]:
    """Replays the backend's history, and yields the score after each run that changed it."""
    facts, filters, grid = matrix.facts, matrix.filters, matrix.layers.support
    scored_types: dict[int, tuple[str, ...]] = {}  # by op id
    for index in np.flatnonzero(matrix.counted).tolist():
        types = grid.scored_types[index]
        if types is not None:
            scored_types[facts.ops[index].pk] = () if column.index in grid.scored_by_ops else types
    ops = {op.pk: op for op in facts.ops if op.pk in scored_types}
    supports: Counter[Support] = Counter({"untested": column.score.total})
    states: Counter[State] = Counter({"untested": len(ops)})
    turns = _turns(column.backend, filters).filter(op__domain__name=filters.domain)
    for run, step in _with_runs(facts, turns, list(ops.values())):
        changed = []
        for op_id, (before, after) in step.changed.items():
            old, new = (
                scored_supports(scored_types[op_id], _supports(state, filters)) for state in (before, after)
            )
            supports.subtract(old)
            supports.update(new)
            states[before.measured] -= 1
            states[after.measured] += 1
            if old != new:
                changed.append(_change(ops[op_id], scored_types[op_id], old, new))
        changed.sort(key=lambda change: (_WORST_FIRST.index(change.support), change.op.name))
        if changed or (filters.state and step.changed):
            yield TrendPoint(run, Score.of(supports, column.score.unit), dict(states), changed)


def _change(op: Op, types: Sequence[str], old: Sequence[Support], new: Sequence[Support]) -> SupportChange:
    changed = [index for index in range(len(new)) if old[index] != new[index]]
    worst = min((new[index] for index in changed), key=_WORST_FIRST.index)
    having = [index for index in changed if new[index] == worst]
    return SupportChange(op, worst, [] if len(having) == len(new) else [types[index] for index in having])


def _supports(state: OpState, filters: Filters) -> Mapping[str, Support]:
    return {dtype: support for dtype, support in state.supports.items() if filters.dtype in ("", dtype)}


def _turns(backend: Backend, filters: Filters) -> QuerySet[OpTurn]:
    turns = OpTurn.objects.filter(state__backend=backend)
    return turns.filter(state__suite=filters.suite) if filters.suite else turns


def _with_runs(facts: Facts, turns: QuerySet[OpTurn], ops: Sequence[Op]) -> list[tuple[Run, HistoryStep]]:
    """Folds the turns of these ops into steps, each with its run."""
    versions = {op.pk: facts.versions_of(op) for op in ops}
    ordered = turns.order_by("run__started_at", "run").values_list("run", "state", "op", "outcomes", "signs")
    of_ops = (turn for turn in map(Turn._make, ordered.iterator()) if turn.op in versions)
    found = list(steps(of_ops, versions))
    runs = Run.objects.in_bulk([step.run for step in found])
    return [(runs[step.run], step) for step in found]
