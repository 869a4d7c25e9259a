"""The pages that list cases: a cell's, and a backend's."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend, KnownIssue, Op
from catalog.queries.cases import current_cases, shown
from catalog.queries.cell import cell_detail
from catalog.queries.filters import Filters
from catalog.queries.history import cell_states
from catalog.rules.cells import MEANINGS
from catalog.views.filtered import with_filters
from catalog.views.ops import op_or_404
from runners.documents import FAILURES, OUTCOMES

_PAGE_SIZE = 100
_CHANGES_SHOWN = 20


def page_of(request: HttpRequest, items: Any) -> Page[Any]:
    return Paginator(items, _PAGE_SIZE).get_page(request.GET.get("page"))


def chosen_outcome(request: HttpRequest) -> str:
    outcome = request.GET.get("outcome", "")
    return outcome if outcome in OUTCOMES else ""


@with_filters
def cell_page(request: HttpRequest, filters: Filters, slug: str, domain: str, name: str) -> HttpResponse:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    op = op_or_404(domain, name)
    detail = cell_detail(backend, op, filters)
    changes = (
        op.changes.filter(state__backend=backend).select_related("run").order_by("-run__started_at", "case")
    )
    failing = current_cases(backend, Filters(), "", op).filter(outcome__in=FAILURES, lowered=False)
    context = {
        **_case_list(request, backend, filters, op),
        "op": op,
        "detail": detail,
        "cell": detail.cell,
        "meaning": MEANINGS[detail.cell.state],
        "states": cell_states(backend, op)[:_CHANGES_SHOWN],
        "issues": [
            each
            for each in KnownIssue.objects.in_force()
            if each.names_cell(backend.slug, op.domain.name, op.name)
        ],
        "failing_cases": list(failing.values_list("case", flat=True)[:2]),
        "changes": changes[:_CHANGES_SHOWN],
    }
    return render(request, "opmatrix/cell.html", context)


@with_filters
def backend_cases(request: HttpRequest, filters: Filters, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    return render(request, "opmatrix/backend_cases.html", _case_list(request, backend, filters, None))


def _case_list(request: HttpRequest, backend: Backend, filters: Filters, op: Op | None) -> dict[str, Any]:
    outcome = chosen_outcome(request)
    page = page_of(request, current_cases(backend, filters, outcome, op))
    return {
        "backend": backend,
        "filters": filters,
        "outcome": outcome,
        "page": page,
        "cases": shown(backend, page),
    }
