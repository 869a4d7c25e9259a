"""A backend's page."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend, Op
from catalog.queries.activity import activity_fingerprint, last_jobs, pending_jobs
from catalog.queries.cases import outcomes_by_suite
from catalog.queries.claims import Claims
from catalog.queries.faults import fault_rows, faults_of
from catalog.queries.filters import Filters
from catalog.queries.fleet import Fleet
from catalog.queries.floors import extensions_of, floor_reports, floors_in_force
from catalog.queries.listing import domains_of
from catalog.queries.matrix import Matrix
from catalog.rules.score import scored_supports
from catalog.rules.support import Support
from runners.faults.fault import Fault, largest_first, most_urgent_first
from runners.faults.printing import count_in_words

_RECENT_RUNS = 10
_URGENT_FAULTS = 5
_LARGE_FAULTS = 3
_LISTED: tuple[Support, ...] = ("broken", "buggy", "narrowed", "limited")


def backend_page(request: HttpRequest, slug: str) -> HttpResponse:
    pending = pending_jobs()
    activity = activity_fingerprint(pending)
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    outcomes = outcomes_by_suite(backend)
    states = backend.states.select_related("base_run").order_by("suite")
    claims = Claims([backend])
    declaration = claims.declaration(backend)
    reports = floor_reports([backend], floors_in_force(), claims)[backend.pk]
    held = [report for report in reports if report.held]
    faults = most_urgent_first(faults_of(backend))
    context = {
        "fault_summary": count_in_words(faults) if faults else "",
        "faults": fault_rows(_leading(faults)),
        "has_refusals": any(counts.keys() & {"unsupported", "fallback"} for counts in outcomes.values()),
        "declaration": declaration,
        "target_versions": sorted(declaration.target.versions.items()) if declaration else [],
        "declarations": backend.declarations.defer("document")[:_RECENT_RUNS],
        "floors": held,
        "extensions": list(extensions_of(backend, held, claims).items()),
        "activity": activity,
        "fleet": Fleet(),
        "backend": backend,
        "run": backend.latest_run,
        "job": last_jobs([backend], pending).get(backend.pk),
        "domains": [_coverage(backend, domain) for domain in domains_of(backend)],
        "suites": [(state, outcomes.get(state.suite, {})) for state in states],
        "runs": backend.runs.all()[:_RECENT_RUNS],
        "filters": Filters(),
    }
    return render(request, "opmatrix/backend.html", context)


def _leading(faults: Sequence[Fault]) -> list[Fault]:
    """Returns the most urgent and the largest faults, in their order.

    Small wrong results must not hide a vast fault.
    """
    leading = {fault.id for fault in (*faults[:_URGENT_FAULTS], *largest_first(faults)[:_LARGE_FAULTS])}
    return [fault for fault in faults if fault.id in leading]


def _coverage(backend: Backend, domain: str) -> dict[str, Any]:
    """Returns the backend's column in a domain, and the ops and types of each support that needs work."""
    matrix = Matrix(Filters(domain=domain), [backend])
    listed: dict[Support, list[tuple[Op, list[str]]]] = {support: [] for support in _LISTED}
    for row in sorted((row for row in matrix.rows if row.op.counted), key=lambda row: row.op.name):
        (cell,) = row.cells
        types = () if matrix.columns[0].has_only_untyped_cases else row.scored_types
        supports = scored_supports(types, cell.supports)
        for support in listed.keys() & supports:
            own = [dtype for dtype in types if cell.pairs[dtype].support == support]
            listed[support].append((row.op, [] if len(own) == len(types) else own))
    return {"name": domain, "column": matrix.columns[0], "listed": listed}
