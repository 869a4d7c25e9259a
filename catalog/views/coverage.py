from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.coverage import coverage_heatmap
from catalog.queries.activity import change_stamp, last_jobs, pending_jobs
from catalog.queries.choices import choices_in, misspelt
from catalog.queries.filters import LAYERS, Filters
from catalog.queries.fleet import Fleet
from catalog.queries.matrix import listed_ops, matrix, shown_backends
from catalog.rules.cells import STATES
from catalog.rules.contracts import CHOICES
from catalog.rules.declared import DECLARED_STATES
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters
from runners.documents import DEFAULT_DOMAIN

_MATCHES_ELSEWHERE = 20


@with_filters
def coverage(request: HttpRequest, filters: Filters) -> HttpResponse:
    stamp = change_stamp(pending_jobs())  # first, so that a change while the page is made is noticed
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    backends = shown_backends(filters, with_pending=True)
    found = matrix(filters, backends)
    lanes = [column.lane for column in found.columns]
    jobs = last_jobs(backends)
    elsewhere = listed_ops(replace(filters, domain="")).exclude(domain__name=filters.domain).order_by("name")
    context = {
        "stamp": stamp,
        "fleet": Fleet(),
        "filters": filters,
        "choices": choices_in(filters.domain),
        "states": STATES,
        "declared_states": DECLARED_STATES,
        "side_effects": CHOICES["side_effect"],
        "layers": LAYERS,
        "shows_measured": any(lane.measured for lane in lanes),
        "shows_declared": any(lane.declared for lane in lanes),
        "warnings": misspelt(replace(filters, backends=()), []),
        "all_backends": shown_backends(Filters(), with_pending=True),
        "matrix": found,
        "cards": [(column, jobs.get(column.backend.pk)) for column in found.columns],
        "rows": [(row.op, list(zip(lanes, row.cells, strict=True))) for row in found.rows],
        "elsewhere": elsewhere[:_MATCHES_ELSEWHERE] if filters.q else [],
    }
    if backends and found.rows:
        context["figure"] = coverage_heatmap(found, lambda backend, op: cell_url(backend, op, filters))
    return render(request, "opmatrix/coverage.html", context)
