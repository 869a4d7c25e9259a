from django.contrib.auth.decorators import login_required, permission_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from catalog import jobs
from catalog.models import Backend
from catalog.queries.activity import change_stamp, last_jobs, pending_jobs
from catalog.queries.cases import outcomes_by_suite
from catalog.queries.claims import Claims
from catalog.queries.filters import Filters
from catalog.queries.floors import extensions_of, floor_reports, floors_in_force
from catalog.queries.matrix import coverage_by_domain
from runners.suites import SUITES

_RECENT_RUNS = 10


def backend_page(request: HttpRequest, slug: str) -> HttpResponse:
    stamp = change_stamp(pending_jobs())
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
        "backend": backend,
        "run": backend.latest_run,
        "job": last_jobs([backend]).get(backend.pk),
        "domains": coverage_by_domain(backend),
        "suites": [(state, outcomes.get(state.suite, {})) for state in states],
        "runs": backend.runs.all()[:_RECENT_RUNS],
        "filters": Filters(),
    }
    return render(request, "opmatrix/backend.html", context)


@require_POST
@login_required
@permission_required("catalog.add_job", raise_exception=True)
def measure_again(request: HttpRequest, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    if not backend.takes_jobs:
        raise Http404
    for suite in SUITES:
        jobs.queue(slug, suite)
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else backend)
