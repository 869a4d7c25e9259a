"""How coverage, and one cell, came to be as they are."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from catalog.models import Backend, Op, OpTurn, Run
from catalog.rules.cells import State
from catalog.rules.history import Step, Turn, steps

_RUNS_THAT_MARK_FLAKY = 30


@dataclass(frozen=True)
class Trend:
    backend: Backend
    points: Sequence[tuple[Run, Step]]  # oldest first


def trends(backends: Sequence[Backend], ops: Sequence[Op]) -> list[Trend]:
    turns = OpTurn.objects.filter(op__in=ops)
    found = (Trend(backend, _with_runs(turns.filter(state__backend=backend))) for backend in backends)
    return [trend for trend in found if trend.points]


def cell_states(backend: Backend, op: Op) -> list[tuple[Run, State]]:
    """Over all its cases, newest first."""
    points = _with_runs(OpTurn.objects.filter(state__backend=backend, op=op))
    return [(run, step.changed[op.pk]) for run, step in reversed(points)]


def flaky_cases(backend: Backend) -> set[tuple[str, str]]:
    """Each with its suite."""
    recent = Run.objects.shaping_the_matrix_of(backend).reverse()[:_RUNS_THAT_MARK_FLAKY]
    return {(suite, case) for suite, cases in recent.values_list("suite", "flaky") for case in cases}


def _with_runs(turns: QuerySet[OpTurn]) -> list[tuple[Run, Step]]:
    ordered = turns.order_by("run__started_at", "run").values_list("run", "state", "op", "outcomes")
    found = list(steps(Turn(*each) for each in ordered))
    runs = Run.objects.in_bulk([step.run for step in found])
    return [(runs[step.run], step) for step in found]
