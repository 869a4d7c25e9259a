"""The pages that list cases: a cell's, and a backend's."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend, CaseResult, Op
from catalog.queries.case_keys import keys_in
from catalog.queries.cases import CaseFilters, case_ids, folded, shown_cases
from catalog.queries.facts.store import facts_of
from catalog.queries.faults import faults_in_cell
from catalog.queries.filters import Filters
from catalog.queries.history import cell_history
from catalog.queries.matrix import Matrix
from catalog.queries.observations import witnesses_of
from catalog.rules.versions import version_in_force
from catalog.views.filtered import with_filters
from catalog.views.ops import op_or_404
from catalog.views.paging import page_of
from runners.documents import FAILURES, OUTCOMES

_CHANGES_SHOWN = 20


def chosen_outcome(request: HttpRequest) -> str:
    outcome = request.GET.get("outcome", "")
    return outcome if outcome in OUTCOMES else ""


@with_filters
def cell_page(request: HttpRequest, filters: Filters, slug: str, domain: str, name: str) -> HttpResponse:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    facts, filters = facts_of(domain), replace(filters.of_cases, domain=domain)
    op = op_or_404(facts, name)
    matrix = Matrix(filters, [backend], only=op, facts=facts)
    layers, index = matrix.layers, facts.op_index[op.pk]
    (cell,) = layers.cells(index)
    (at_any_opset,) = Matrix(replace(filters, opset=None), [backend], facts=facts).layers.cells(index)
    versions = [form.since for form in facts.forms[index]]
    wanted = _case_filters(request)
    if wanted.outcome:  # the cell's counts leave lowered cases out, and so must the lists behind them
        wanted = wanted._replace(lowered=False)
    op_cases = CaseResult.objects.filter(state__backend=backend, op=op)
    failing = op_cases.filter(outcome__in=FAILURES, lowered=False)
    context = {
        **_case_list(request, matrix, backend, wanted, op),
        "op": op,
        "cell": cell,
        "at_any_opset": at_any_opset,
        "is_possible": layers.support.exists[index],
        "version": None if filters.opset is None else version_in_force(versions, filters.opset),
        "entries": facts.claims.of(backend, op, facts.forms[index]).entries,
        "findings": matrix.findings.groups[:],
        "faults": faults_in_cell(facts, backend, op, filters) if cell.state == "failing" else [],
        "repeatability": layers.observations(index, layers.shown_backends[0]),
        "witnesses": witnesses_of(backend, filters, op=op),
        "history": cell_history(facts, backend, op, filters)[:_CHANGES_SHOWN],
        "issues": [issue for issue in facts.known_issues if issue.names_cell(slug, domain, op.name)],
        "failing_cases": list(failing.values_list("case", flat=True)[:2]),
        "changes": _latest_changes(matrix, backend, op),
    }
    return render(request, "opmatrix/cell.html", context)


@with_filters
def backend_cases(request: HttpRequest, filters: Filters, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    matrix, wanted = Matrix(filters, [backend]), _case_filters(request)
    context = _case_list(request, matrix, backend, wanted, None)
    if wanted.case:
        facts = matrix.facts
        observed = (
            seen for (key, _), own in facts.repeatability.items() if key == backend.pk for seen in own
        )
        context["repeatability"] = [
            seen for seen in observed if seen.case == wanted.case and filters.suite in ("", seen.suite)
        ]
        context["witnesses"] = witnesses_of(backend, filters, case=wanted.case)
    return render(request, "opmatrix/backend_cases.html", context)


def _case_filters(request: HttpRequest) -> CaseFilters:
    lowered = {"0": False, "1": True}.get(request.GET.get("lowered", ""))
    case = request.GET.get("case", "").replace("\0", "")
    return CaseFilters(chosen_outcome(request), case, lowered, keys_in(request.GET.get("only", "")))


def _case_list(
    request: HttpRequest, matrix: Matrix, backend: Backend, wanted: CaseFilters, op: Op | None
) -> dict[str, Any]:
    """Returns the context of one page of cases: those of the op, or else of the matrix's ops."""
    ops = [op] if op else matrix.chosen_ops
    page = page_of(request, case_ids(matrix.facts, backend, matrix.filters, wanted, ops))
    return {
        "backend": backend,
        "filters": matrix.filters,
        "warnings": matrix.warnings,
        "wanted": wanted,
        "outcome": wanted.outcome,
        "page": page,
        "groups": folded(shown_cases(backend, list(page))),
    }


def _latest_changes(matrix: Matrix, backend: Backend, op: Op) -> Any:
    """Returns the last changes of outcome among the cell's cases that the filters keep."""
    changes = op.changes.filter(state__backend=backend).select_related("run")
    if matrix.filters.case_query:
        ids = case_ids(matrix.facts, backend, matrix.filters, CaseFilters(), [op])
        kept = CaseResult.objects.filter(pk__in=ids)
        changes = changes.filter(case__in=kept.values("case"), state__in=kept.values("state"))
    return changes.order_by("-run__started_at", "case")[:_CHANGES_SHOWN]
