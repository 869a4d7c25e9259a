"""The list of runs, a run's page, and withdrawing a run."""

from statistics import median

from django.contrib import messages
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from catalog import ingest
from catalog.models import Job, Run
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.cases import cases_of_run, folded
from catalog.queries.filters import Filters
from catalog.rules.branch_state import sound_timings
from catalog.views.cases import chosen_outcome
from catalog.views.filtered import with_filters
from catalog.views.paging import page_of

_TIMINGS_SHOWN = 500


@with_filters
def run_list(request: HttpRequest, filters: Filters) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    runs = Run.objects.select_related("backend")
    if filters.backends:
        runs = runs.filter(backend__slug__in=filters.backends)
    return render(
        request,
        "opmatrix/runs.html",
        {"activity": activity, "page": page_of(request, runs), "filters": filters},
    )


def run_page(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("backend"), pk=pk)
    outcome = chosen_outcome(request)
    reports = run.reports()
    narrower = {case: sound.computed_as for case, sound in sound_timings(reports).items()}
    timings = [
        (timing, median(timing.samples), narrower.get(timing.case))
        for report in reports
        for timing in report.timings
        if timing.samples
    ]
    page = page_of(request, cases_of_run(run, outcome, unmapped="unmapped" in request.GET))
    uploads = run.uploads.defer("report").order_by("shard", "attempt")
    context: dict[str, object] = {
        "run": run,
        "uploads": uploads,
        "job_out_of_time": Job.out_of_time_among([run]),
        "outcome": outcome,
        "page": page,
        "groups": folded(page),
        "unmapped": sum(not result.op for report in reports for result in report.results),
        "timings": timings[:_TIMINGS_SHOWN],
        "timing_count": len(timings),
    }
    return render(request, "opmatrix/run.html", context)


@login_required
@permission_required("catalog.change_run", raise_exception=True)
def withdraw_run(request: HttpRequest, pk: int) -> HttpResponse:
    """Asks on a GET, and withdraws on a POST."""
    run = get_object_or_404(Run.objects.select_related("backend"), pk=pk)
    if run.withdrawn_at:
        messages.info(request, f"{run} is withdrawn already.")
    elif request.method == "POST":
        ingest.withdraw(run)
        messages.info(request, f"Withdrew {run}.")
    else:
        return render(request, "opmatrix/withdraw.html", {"run": run})
    return redirect(run)
