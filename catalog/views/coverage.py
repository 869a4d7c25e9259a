"""The front page: the matrix, with its search box, scores and chart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django.contrib.messages import get_messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control

from catalog.charts.coverage import coverage_chart
from catalog.formats.checking import fingerprint
from catalog.queries.activity import activity_fingerprint, last_jobs, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.facts.store import Facts, facts_of
from catalog.queries.filters import LAYERS, Filters
from catalog.queries.fleet import Fleet
from catalog.queries.forecast import Forecast
from catalog.queries.freshness import matrix_fingerprint
from catalog.queries.language import QueryMistake
from catalog.queries.listing import shown_backends
from catalog.queries.matrix import Column, Matrix
from catalog.queries.suggestions import examples, found_elsewhere, query_meant
from catalog.rules.declared import DECLARED_STATES
from catalog.rules.support import SUPPORTS
from catalog.views.filtered import active_filters, explained_mistake, with_filters
from catalog.views.matrix_table import drawn_rows, type_slots
from catalog.views.paging import page_of
from catalog.views.static_site import StaticRequest
from runners.contracts.contract import CHOICES
from runners.documents import DEFAULT_DOMAIN

_CELLS_A_PAGE = 3000  # beyond it a browser takes seconds to lay the table out
_FULL_CARDS = 4  # more would push the table off the first screen
_FILTERS_OF_SCORES = ("domain", "category", "side_effect", "q", "dtype", "opset", "suite", "show")


@cache_control(no_cache=True, private=True)
@with_filters
def coverage(request: HttpRequest, filters: Filters) -> HttpResponse:
    # The fingerprints come first, so that a change while the page is made is noticed.
    pending = pending_jobs()
    activity = activity_fingerprint(pending)
    data = matrix_fingerprint()
    reader = (request.user.pk, sorted(request.user.get_all_permissions()), request.META.get("CSRF_COOKIE"))
    etag = f'W/"{fingerprint([activity, data, reader])}"'
    unchanged = None if get_messages(request) else get_conditional_response(request, etag=etag)
    if unchanged:
        unchanged["ETag"] = etag
        return unchanged
    filters = replace(filters, domain=filters.domain or DEFAULT_DOMAIN)
    facts = facts_of(filters.domain, data)
    context = {"activity": activity, **_form(request, filters, facts)}
    has_jobs = not isinstance(request, StaticRequest)
    try:
        matrix = Matrix(filters, shown_backends(filters, with_pending=has_jobs), facts=facts)
    except QueryMistake as mistake:
        context["mistake"] = explained_mistake(mistake, filters.query)
        return render(request, "opmatrix/coverage.html", context, status=400)
    jobs = last_jobs(matrix.backends, pending) if has_jobs else {}
    has_small_cards = len(matrix.columns) > _FULL_CARDS
    # Among many, the order must say which runs more. A few stand above their columns.
    cards = sorted(matrix.columns, key=_headline, reverse=True) if has_small_cards else matrix.columns
    fleet = Fleet()
    context |= {
        **_table(request, matrix),
        "fleet": fleet,
        "forecast": Forecast(pending, fleet) if has_jobs else None,
        "cards": [(column, jobs.get(column.backend.pk)) for column in cards],
        "has_small_cards": has_small_cards,
    }
    response = render(request, "opmatrix/coverage.html", context)
    response["ETag"] = etag
    return response


def _headline(column: Column) -> tuple[bool, bool, int]:
    """Returns the key that ranks a card: scores of pairs, then scores of ops, then claims."""
    if column.leads_with_score:
        return True, not column.has_only_untyped_cases, column.score.runs
    return False, False, column.declared_count


def _form(request: HttpRequest, filters: Filters, facts: Facts) -> dict[str, Any]:
    """Returns the context of the search box and the filters."""
    return {
        "asked": filters,
        "active": active_filters(request),
        "choices": choices_in(facts),
        "examples": examples(facts, filters.backends),
        "all_backends": facts.backends,
        "supports": SUPPORTS,
        "declared_states": DECLARED_STATES,
        "side_effects": CHOICES["side_effect"],
        "layers": LAYERS,
    }


def _table(request: HttpRequest, matrix: Matrix) -> dict[str, Any]:
    """Returns the context of the table and the chart."""
    filters, lanes = matrix.filters, matrix.layers.lanes
    page = page_of(request, matrix.rows, size=max(_CELLS_A_PAGE // max(len(lanes), 1), 1))
    slots = type_slots(matrix, matrix.rows)

    home = reverse("coverage")
    scored = {name: request.GET[name] for name in _FILTERS_OF_SCORES if name in request.GET}
    if matrix.scored_query:
        scored["query"] = matrix.scored_query

    def link(column: Column, more: Mapping[str, str]) -> str:
        return f"{home}?{urlencode({**scored, 'backend': column.backend.slug, **more})}"

    return {
        "filters": filters,
        "matrix": matrix,
        "warnings": matrix.warnings,
        "page": page,
        "slots": slots,
        "categories": drawn_rows(matrix, page.object_list, slots),  # type: ignore[arg-type]
        "shows_measured": any(lane.measured for lane in lanes),
        "has_references": any(column.score.references for column in matrix.columns),
        "shows_declared": any(
            lane.declared and (matrix.asks_for_claims or not lane.measured) for lane in lanes
        ),
        "figure": coverage_chart(matrix, link) if lanes and matrix.rows else None,
        "elsewhere": found_elsewhere(matrix),
        "query_meant": None if matrix.rows else query_meant(matrix),
    }
