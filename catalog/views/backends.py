from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend
from catalog.queries.activity import change_stamp, last_jobs, pending_jobs
from catalog.queries.cases import outcomes_by_suite
from catalog.queries.claims import Claims
from catalog.queries.filters import Filters
from catalog.queries.fleet import Fleet
from catalog.queries.floors import extensions_of, floor_reports, floors_in_force
from catalog.queries.matrix import coverage_by_domain

_RECENT_RUNS = 10


def backend_page(request: HttpRequest, slug: str) -> HttpResponse:
    pending = pending_jobs()
    stamp = change_stamp(pending)
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    outcomes = outcomes_by_suite(backend)
    states = backend.states.select_related("base_run").order_by("suite")
    claims = Claims([backend])
    declaration = claims.declaration(backend)
    reports = floor_reports([backend], floors_in_force(), claims)[backend.pk]
    held = [report for report in reports if report.held]
    context = {
        "declaration": declaration,
        "target_versions": sorted(declaration.target.versions.items()) if declaration else [],
        "declarations": backend.declarations.defer("document")[:_RECENT_RUNS],
        "floors": held,
        "extensions": list(extensions_of(backend, held, claims).items()),
        "stamp": stamp,
        "fleet": Fleet(),
        "backend": backend,
        "run": backend.latest_run,
        "job": last_jobs([backend], pending).get(backend.pk),
        "domains": coverage_by_domain(backend),
        "suites": [(state, outcomes.get(state.suite, {})) for state in states],
        "runs": backend.runs.all()[:_RECENT_RUNS],
        "filters": Filters(),
    }
    return render(request, "opmatrix/backend.html", context)
