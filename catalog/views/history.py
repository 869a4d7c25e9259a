"""The page History: the scores over time, and the runs that changed them."""

from collections.abc import Collection
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.trend import Series, trend_chart
from catalog.queries.choices import choices_in
from catalog.queries.filters import Filters
from catalog.queries.history import TrendPoint, trends
from catalog.queries.listing import shown_backends
from catalog.queries.matrix import Matrix
from catalog.rules.support import SUPPORTS
from catalog.views.filtered import with_filters
from catalog.views.paging import page_of
from runners.documents import DEFAULT_DOMAIN

_OPS_NAMED = 12


@with_filters
def history_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    # History keeps no opsets, and the worst outcome only of whole ops.
    state = "" if filters.support or filters.dtype else filters.state
    ignored = []
    if filters.opset is not None or filters.query:
        ignored.append("History takes no opset and no query, so it shows all versions and ops.")
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN, opset=None, query="", state=state)
    matrix = Matrix(filters)
    found = matrix.facts.remember(("trends", filters), lambda: trends(matrix))
    changes = [(trend.backend, point) for trend in found for point in trend.points]
    changes.sort(key=lambda change: (change[1].run.started_at, change[1].run.pk), reverse=True)
    context = {
        "filters": filters,
        "warnings": [*matrix.warnings, *ignored],
        "choices": choices_in(matrix.facts),
        "slugs": [backend.slug for backend in shown_backends(Filters(domain=filters.domain))],
        "supports": SUPPORTS,
        "page": page_of(request, changes),
        "ops_named": _OPS_NAMED,
    }
    if found:
        units = {trend.points[0].score.unit for trend in found}
        context["figure"] = trend_chart(found, _series(filters, units))
    return render(request, "opmatrix/history.html", context)


def _series(filters: Filters, units: Collection[str]) -> Series:
    """Chooses what the chart counts: ops in a state, pairs of a support, or all that run."""
    state, support = filters.state, filters.support

    def count(point: TrendPoint) -> int:
        if state:
            return point.states.get(state, 0)
        return point.score.counts[support] if support else point.score.runs

    def words(point: TrendPoint) -> str:
        if state:
            return f"{count(point):,} / {sum(point.states.values()):,} ops {state}"
        return f"{count(point):,} / {point.score.total:,} {point.score.unit} {support or 'run'}"

    unit = " or ".join(sorted(units, reverse=True))
    if state:
        return Series(f"ops {state}", count, words)
    return Series(f"{unit}: {support}" if support else f"{unit} that run", count, words)
