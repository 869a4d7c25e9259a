"""The page Cost: each op's cost class on each backend, beside its contract's hint."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import cost_heatmap
from catalog.models import Op, TimingPoint
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.costs import Rate, Rates, current_timings, timed_backends
from catalog.queries.filters import Filters
from catalog.queries.matrix import Matrix
from catalog.rules.timings import against_hint
from catalog.templatetags.opmatrix import cost_url
from catalog.views.filtered import with_filters
from catalog.wording.looks import COST_LOOKS, ClassLook
from runners.contracts.costs import Cost, is_two_classes_away
from runners.documents import DEFAULT_DOMAIN

_DIRECTIONS = {"dearer": "Dearer than the hint", "cheaper": "Cheaper than the hint"}


class CostCell(NamedTuple):
    """One op's cost on one backend."""

    cost: Cost | None  # None for a timing without bytes, as most imported ones are
    point: TimingPoint | None
    rate: Rate | None
    off_hint: Sequence[tuple[str, Cost]]  # "dearer" or "cheaper", with that type's cost


_CostRow = tuple[Op, list[CostCell]]


@with_filters
def cost_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    asked = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    matrix = Matrix(replace(asked, differences=False), timed_backends(asked.backends, asked.domain))
    timed = _timed_rows(matrix)
    if asked.differences:
        groups = [(title, _off_hint(timed, direction)) for direction, title in _DIRECTIONS.items()]
    else:
        names = dict.fromkeys(op.category_name for op, _ in timed)
        groups = [(name, [row for row in timed if row[0].category_name == name]) for name in names]
    shown = {op: cells for _, rows in groups for op, cells in rows}
    costs = [(op, [cell.cost for cell in cells]) for op, cells in shown.items()]

    context = {
        "activity": activity,
        "asked": asked,
        "filters": matrix.filters,
        "warnings": matrix.warnings,
        "choices": choices_in(matrix.facts),
        "dtypes": sorted(set(current_timings(matrix.backends).values_list("dtype", flat=True)) - {""}),
        "backends": matrix.backends,
        "looks": COST_LOOKS.values(),
        "cards": [(backend, _count_classes(timed, column)) for column, backend in enumerate(matrix.backends)],
        "timed_count": len(timed),
        "shown_count": len(shown),
        "groups": [(title, rows) for title, rows in groups if rows],
    }
    if costs:
        context["figure"] = cost_heatmap(costs, matrix.backends, lambda _, op: cost_url(op, matrix.filters))
    return render(request, "opmatrix/cost.html", context)


def _count_classes(rows: Sequence[_CostRow], column: int) -> list[tuple[ClassLook, int]]:
    """Counts the ops of each cost class in one backend's column."""
    costs = (cells[column].cost for _, cells in rows)
    counts = Counter(cost.name if cost else None for cost in costs)
    return [(look, counts[name]) for name, look in COST_LOOKS.items()]


def _timed_rows(matrix: Matrix) -> list[_CostRow]:
    """Returns a row for each of the matrix's ops that has a timing."""
    layers, filters = matrix.layers, matrix.filters
    points = current_timings(matrix.backends).filter(op__domain__name=filters.domain).select_related("state")
    if filters.dtype:
        points = points.filter(dtype=filters.dtype)
    points = points.order_by("-dtype", "median")
    largest = {(point.state.backend_id, point.op_id): point for point in points}
    by_case = {(point.state.backend_id, point.state.suite, point.case): point for point in points}
    rates = Rates(matrix.backends)

    def cell(op: Op, index: int, column: int) -> CostCell:
        backend_id = matrix.facts.backends[column].pk
        cost = layers.costs.get((index, column))
        point = largest.get((backend_id, op.pk))
        if cost:
            point = by_case.get((backend_id, cost.timed.suite, cost.timed.case))
        # The type that the cell shows, and any other that is far enough off to be a finding.
        telling = (
            own
            for own in layers.costs_by_type(index, column)
            if own == cost or is_two_classes_away(own.name, op.cost_hint)
        )
        off_hint = [
            (direction, own) for own in telling if (direction := against_hint(own.name, op.cost_hint))
        ]
        return CostCell(cost, point, rates.of(backend_id, point) if point else None, off_hint)

    timed_ops = {op_id for _, op_id in largest}
    return [
        (row.op, [cell(row.op, row.index, column) for column in layers.shown_backends])
        for row in matrix.rows
        if row.op.pk in timed_ops
    ]


def _off_hint(rows: Sequence[_CostRow], direction: str) -> list[_CostRow]:
    """Keeps the rows in which some cost is off the hint in this direction."""
    return [
        (op, cells)
        for op, cells in rows
        if any(found == direction for cell in cells for found, _ in cell.off_hint)
    ]
