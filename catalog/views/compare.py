"""The page Compare: two runs, two backends, or a run and its base."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Backend
from catalog.publishing.finding_rows import finding_rows
from catalog.publishing.gate_notices import notices_of
from catalog.queries.comparison import Strictness, SuiteComparison, comparisons
from catalog.queries.faults import faults_of
from catalog.queries.sides import run_or_backend
from catalog.rules.differences import KINDS, TIMING_KINDS
from catalog.rules.fault_changes import CHANGES, FaultChange
from catalog.views.paging import page_of
from runners.common.json_bytes import BadDocument


def compare_page(request: HttpRequest) -> HttpResponse:
    base, head, suite, kind = (
        request.GET.get(name, "").strip() for name in ("base", "head", "suite", "kind")
    )
    context: dict[str, object] = {"asked": request.GET, "backends": Backend.objects.exclude(latest_run=None)}
    strictness = Strictness(request.GET.get("timings") == "1", request.GET.get("findings") == "1")
    try:
        found = comparisons(base, run_or_backend("head", head), suite, strictness) if head else []
    except BadDocument as problem:
        return render(request, "opmatrix/compare.html", context | {"problem": problem}, status=400)
    lines = _lines_by_kind(found)
    if kind not in lines:
        kind = next((name for name in ("regressions", "missing", *lines) if lines[name]), KINDS[0])
    context |= {
        "comparisons": found,
        "is_gate": bool(found) and not base,
        "notices": [notice for comparison in found for notice in notices_of(comparison)],
        "finding_rows": finding_rows(found),
        "fault_changes": _fault_changes(found),
        "are_two_backends": any(comparison.base.backend != comparison.head.backend for comparison in found),
        "kinds": [(name, len(of_kind)) for name, of_kind in lines.items()],
        "kind": kind,
        "shows_timings": kind in TIMING_KINDS,
        "page": page_of(request, sorted(lines[kind], key=lambda row: not row[1].blocks)),
    }
    return render(request, "opmatrix/compare.html", context)


def _lines_by_kind(found: Sequence[SuiteComparison]) -> dict[str, list[tuple[Backend, Any]]]:
    """Returns the lines of all suites, each with its backend.

    Timings are there only if some were compared.
    """
    has_timings = any(comparison.timing_changes.compared for comparison in found)
    kinds = [*KINDS, *TIMING_KINDS] if has_timings else KINDS
    rows: dict[str, list[tuple[Backend, Any]]] = {kind: [] for kind in kinds}
    for comparison in found:
        for kind in kinds:
            lines = comparison.timing_lines[kind] if kind in TIMING_KINDS else comparison.lines[kind]
            rows[kind] += [(comparison.head.backend, line) for line in lines]
    return rows


def _fault_changes(found: Sequence[SuiteComparison]) -> list[tuple[FaultChange, bool]]:
    """Returns each changed fault with whether it has a page, which only a fault of the default branch has."""
    changes = [change for comparison in found for change in comparison.faults]
    current = {fault.id for fault in faults_of(found[0].head.backend)} if changes else set()
    changes.sort(key=lambda change: CHANGES.index(change.change))
    return [(change, change.fault.id in current) for change in changes]
