from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.contrib.messages import get_messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control

from catalog.charts.coverage import coverage_heatmap
from catalog.formats.checking import fingerprint
from catalog.models import Backend
from catalog.queries.activity import change_stamp, last_jobs, pending_jobs
from catalog.queries.choices import choices_in, misspelt
from catalog.queries.filters import LAYERS, Filters
from catalog.queries.fleet import Fleet
from catalog.queries.freshness import Remembered, matrix_stamp
from catalog.queries.matrix import listed_ops, matrix, shown_backends
from catalog.rules.cells import STATES
from catalog.rules.contracts import CHOICES
from catalog.rules.declared import DECLARED_STATES
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters
from runners.documents import DEFAULT_DOMAIN

_MATCHES_ELSEWHERE = 20
_CELLS_A_PAGE = 6000  # beyond it a browser takes seconds to lay the table out
_RECENT: Remembered[dict[str, Any]] = Remembered(8)


@cache_control(no_cache=True, private=True)
@with_filters
def coverage(request: HttpRequest, filters: Filters) -> HttpResponse:
    # The stamps come first, so that a change while the page is made is noticed.
    pending = pending_jobs()
    stamp, data = change_stamp(pending), matrix_stamp()
    reader = (request.user.pk, sorted(request.user.get_all_permissions()), request.META.get("CSRF_COOKIE"))
    etag = f'W/"{fingerprint([stamp, data, reader])}"'
    if not get_messages(request) and (unchanged := get_conditional_response(request, etag=etag)):
        unchanged["ETag"] = etag
        return unchanged
    filters, number = replace(filters, domain=filters.domain or DEFAULT_DOMAIN), request.GET.get("page")
    backends = shown_backends(filters, with_pending=True)
    shared = _RECENT.get(
        (data, filters, number, *backends), lambda: _for_any_reader(filters, backends, number)
    )
    jobs = last_jobs(backends, pending)
    elsewhere = listed_ops(replace(filters, domain="")).exclude(domain__name=filters.domain).order_by("name")
    context = {
        **shared,
        "stamp": stamp,
        "fleet": Fleet(),
        "states": STATES,
        "declared_states": DECLARED_STATES,
        "side_effects": CHOICES["side_effect"],
        "layers": LAYERS,
        "warnings": misspelt(replace(filters, backends=()), []),
        "all_backends": shown_backends(Filters(), with_pending=True),
        "cards": [(column, jobs.get(column.backend.pk)) for column in shared["matrix"].columns],
        "elsewhere": elsewhere[:_MATCHES_ELSEWHERE] if filters.q else [],
    }
    response = render(request, "opmatrix/coverage.html", context)
    response["ETag"] = etag
    return response


def _for_any_reader(filters: Filters, backends: Sequence[Backend], number: str | None) -> dict[str, Any]:
    found = matrix(filters, backends)
    lanes = [column.lane for column in found.columns]
    page = Paginator(found.rows, max(_CELLS_A_PAGE // max(len(lanes), 1), 1)).get_page(number)
    context = {
        "filters": filters,
        "choices": choices_in(filters.domain),
        "shows_measured": any(lane.measured for lane in lanes),
        "shows_declared": any(lane.declared for lane in lanes),
        "matrix": found,
        "page": page,
    }
    table: dict[str, Any] = {"rows": [(row.op, list(zip(lanes, row.cells, strict=True))) for row in page]}
    if backends and found.rows:
        shown = replace(found, rows=list(page))
        table["figure"] = coverage_heatmap(shown, lambda backend, op: cell_url(backend, op, filters))
    return context | {"drawn": render_to_string("opmatrix/parts/matrix.html", context | table)}
