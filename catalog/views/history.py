from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.trend import trend_chart
from catalog.queries.choices import choices_in
from catalog.queries.filters import Filters
from catalog.queries.history import trends
from catalog.queries.matrix import listed_ops, shown_backends
from catalog.rules.cells import STATES
from catalog.views.cases import page_of
from catalog.views.filtered import with_filters
from runners.documents import DEFAULT_DOMAIN

_OPS_NAMED = 12


@with_filters
def history_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    states = [state for state in STATES if state != "untested"]
    state = filters.state if filters.state in states else "full"
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN, state=state)
    ops = {op.pk: op for op in listed_ops(filters) if op.counted}
    found = trends(shown_backends(filters), list(ops.values()))
    changes = [
        (
            trend.backend,
            run,
            sorted(
                ((ops[key], now) for key, now in step.changed.items()),
                key=lambda each: (each[1] != "failing", each[0].name),
            ),
            step.counts,
        )
        for trend in found
        for run, step in trend.points
    ]
    changes.sort(key=lambda each: (each[1].started_at, each[1].pk), reverse=True)
    context = {
        "filters": filters,
        "choices": choices_in(filters.domain),
        "slugs": [each.slug for each in shown_backends(Filters(domain=filters.domain))],
        "states": states,
        "figure": found and trend_chart(found, state, len(ops)),
        "page": page_of(request, changes),
        "op_count": len(ops),
        "ops_named": _OPS_NAMED,
    }
    return render(request, "opmatrix/history.html", context)
