"""The pages of jobs and workers, and the buttons that start, cancel and retry jobs."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required, permission_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from catalog.jobs import queueing
from catalog.models import Backend, Job, Op, Schedule
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.fleet import Fleet
from catalog.queries.forecast import Forecast
from catalog.views.paging import page_of


def job_list(request: HttpRequest) -> HttpResponse:
    pending = pending_jobs()
    activity = activity_fingerprint(pending)
    fleet = Fleet()
    forecast = Forecast(pending, fleet)
    page = page_of(request, Job.objects.select_related("backend", "run").defer("log"))
    jobs = fleet.explained(page)
    forecast.note_starts(jobs)
    context = {"activity": activity, "page": page, "jobs": jobs, "fleet": fleet, "forecast": forecast}
    return render(request, "opmatrix/jobs.html", context)


def job_page(request: HttpRequest, pk: int) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    (job,) = Fleet().explained([get_object_or_404(Job, pk=pk)])
    log = job.log_for(is_known=request.user.is_authenticated)
    context = {"activity": activity, "job": job, "log": log, "pulse": reverse("job-pulse", args=[pk])}
    return render(request, "opmatrix/job.html", context)


def worker_list(request: HttpRequest) -> HttpResponse:
    context = {
        "activity": activity_fingerprint(pending_jobs()),
        "fleet": Fleet(),
        "schedules": Schedule.objects.all(),
    }
    return render(request, "opmatrix/workers.html", context)


@never_cache
def pulse(request: HttpRequest, pk: int | None = None) -> JsonResponse:
    """Answers with the jobs' progress. The pages that fill in as jobs run poll it."""
    pending = pending_jobs()
    forecast = Forecast(pending, Fleet())
    jobs = [
        {"id": job.pk, "done": job.cases_done, "total": job.cases_total, "text": job.progress_text}
        for job in pending
    ]
    log = get_object_or_404(Job, pk=pk).log_for(is_known=request.user.is_authenticated) if pk else ""
    activity = activity_fingerprint(pending)
    # "stamp" is its released name, which pages that are still open ask for.
    return JsonResponse({"stamp": activity, "jobs": jobs, "forecast": forecast.summary, "log": log})


@require_POST
@login_required
@permission_required("catalog.add_job", raise_exception=True)
def start_jobs(request: HttpRequest) -> HttpResponse:
    fleet = Fleet()
    slugs = [slug for slug in request.POST.getlist("backend") if slug]
    suites = [suite for suite in request.POST.getlist("suite") if suite]
    job_requests = queueing.requests_for(slugs, suites, failing="failing" in request.POST)
    if asked := [name for name in request.POST.getlist("op") if "\0" not in name]:
        ops = list(Op.objects.filter(name__in=asked).values_list("name", flat=True))
        job_requests = [
            job_request._replace(ops=ops)
            for job_request in job_requests
            if ops and not fleet.is_command(job_request.slug, job_request.suite)
        ]
    offered = [job_request for job_request in job_requests if job_request.slug in fleet.slugs]
    queued = queueing.queue(offered, request.user.get_username())
    messages.info(request, queueing.in_words(queued))
    return redirect("jobs")


@require_POST
@login_required
@permission_required("catalog.add_job", raise_exception=True)
def measure_again(request: HttpRequest, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)
    queueing.queue(queueing.requests_for([slug], []), request.user.get_username())
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else backend)


@require_POST
@login_required
@permission_required("catalog.change_job", raise_exception=True)
def cancel_job(request: HttpRequest, pk: int) -> HttpResponse:
    queueing.cancel(Job.objects.filter(pk=pk))
    return redirect("job", pk)


@require_POST
@login_required
@permission_required("catalog.add_job", raise_exception=True)
def retry_job(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    queued = queueing.retry([job], request.user.get_username())
    return redirect(queued[0].job if queued else job)
