from collections import Counter
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import cost_heatmap
from catalog.models import Backend, Op, TimingPoint
from catalog.queries.activity import change_stamp, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.costs import Rates, current_timings, timed_backends
from catalog.queries.filters import Filters
from catalog.queries.matrix import matrix
from catalog.rules.cells import Cell
from catalog.rules.timings import CLASSES, COST_LOOKS
from catalog.templatetags.opmatrix import cost_url
from catalog.views.filtered import with_filters
from runners.documents import DEFAULT_DOMAIN


@with_filters
def cost_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    backends = timed_backends(filters.backends, filters.domain)
    points = current_timings(backends).filter(op__domain__name=filters.domain).select_related("state")
    dtypes = sorted(set(points.values_list("dtype", flat=True)) - {""})
    if filters.dtype:
        points = points.filter(dtype=filters.dtype)
    largest = {(each.state.backend_id, each.op_id): each for each in points.order_by("-dtype", "median")}
    by_case = {(each.state.backend_id, each.state.suite, each.case): each for each in points}
    rates = Rates(backends)

    def shown(backend: Backend, op: Op, cell: Cell) -> tuple[object, ...]:
        """A timing without bytes, as most imported ones are, has a time and no class."""
        point: TimingPoint | None = largest.get((backend.pk, op.pk))
        if cell.cost:
            point = by_case.get((backend.pk, cell.cost.timed.suite, cell.cost.timed.case))
        return backend, cell, point, point and rates.of(backend.pk, point)

    timed_ops = {op_id for _, op_id in largest}
    every = matrix(replace(filters, differences=False), backends).rows if backends else []
    timed = [row for row in every if row.op.pk in timed_ops]
    rows = [
        row for row in timed if not filters.differences or any(_differs(each, row.op) for each in row.cells)
    ]
    shares = (Counter(row.cells[index].cost_class for row in timed) for index in range(len(backends)))
    context = {
        "stamp": stamp,
        "filters": filters,
        "choices": choices_in(filters.domain),
        "dtypes": dtypes,
        "backends": backends,
        "looks": COST_LOOKS.values(),
        "cards": [
            (backend, [(look, counts[name]) for name, look in COST_LOOKS.items()])
            for backend, counts in zip(backends, shares, strict=True)
        ],
        "timed_count": len(timed),
        "rows": [
            (row.op, [shown(each, row.op, cell) for each, cell in zip(backends, row.cells, strict=True)])
            for row in rows
        ],
        "figure": rows and cost_heatmap(rows, backends, lambda each, op: cost_url(op, filters)),
    }
    return render(request, "opmatrix/cost.html", context)


def _differs(cell: Cell, op: Op) -> bool:
    return cell.cost_class in CLASSES and cell.cost_class != op.cost_hint
