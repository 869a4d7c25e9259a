"""Asks for jobs, and calls them off."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from catalog.ingest.derive import lock_backend
from catalog.jobs.announcing import announce
from catalog.models import Backend, Job, Tally
from catalog.queries.fleet import Fleet
from catalog.queries.job_costs import JobCosts
from runners.backends import REFERENCE
from runners.documents import FAILURES
from runners.suites import TIMING_SUITE


class JobRequest(NamedTuple):
    """What a job is to measure. Without ops it is the whole suite, and without a version any will do."""

    slug: str
    suite: str
    ops: Sequence[str] = ()
    version: str = ""


class Queued(NamedTuple):
    """The job that serves a request."""

    job: Job
    is_new: bool  # else an identical job was waiting, and serves both


@transaction.atomic
def queue(job_requests: Iterable[JobRequest], origin: str) -> list[Queued]:
    """Adds the jobs in this order, and tells the workers. `origin` says who asked."""
    requests = list(job_requests)
    backends = {}
    for slug in sorted({request.slug for request in requests}):  # all lock in this order, so none deadlock
        backends[slug] = lock_backend(Backend.objects.get_or_create(slug=slug)[0])
    queued = [_queue_one(backends[request.slug], request, origin) for request in requests]
    if new_jobs := [job for job, is_new in queued if is_new]:
        transaction.on_commit(lambda: announce(new_jobs), robust=True)  # the jobs are stored whatever it does
    return queued


def _queue_one(backend: Backend, request: JobRequest, origin: str) -> Queued:
    ops = sorted(set(request.ops))
    for waiting in backend.jobs.filter(suite=request.suite, version=request.version, state=Job.State.QUEUED):
        if waiting.ops == ops:
            return Queued(waiting, is_new=False)
    job = backend.jobs.create(suite=request.suite, ops=ops, version=request.version, origin=origin)
    return Queued(job, is_new=True)


def requests_for(slugs: Sequence[str], suites: Sequence[str], *, failing: bool = False) -> list[JobRequest]:
    """Returns a request for each suite on each backend, or with `failing` for the ops that fail there.

    No slugs means all that the hosts offer, and no suites means the usual ones of each.
    """
    fleet = Fleet()
    requests = []
    for slug in slugs or fleet.slugs:
        for suite in fleet.suites_of(slug):
            is_asked_for = suite in suites if suites else is_usual(slug, suite)
            if not is_asked_for:
                continue
            if not failing:
                requests.append(JobRequest(slug, suite))
            elif ops := _failing_ops(slug, suite):
                requests.append(JobRequest(slug, suite, () if fleet.is_command(slug, suite) else ops))
    return most_telling_first(requests)


def is_usual(slug: str, suite: str) -> bool:
    """True if the suite runs without being named. The evaluator's times take long, and are no runtime's."""
    return (slug, suite) != (REFERENCE, TIMING_SUITE)


def most_telling_first(requests: Iterable[JobRequest]) -> list[JobRequest]:
    """Orders the requests by what they tell for their time, so that no slow one holds up the quick ones."""
    costs = JobCosts()
    return sorted(requests, key=lambda request: -costs.value_a_second(request.slug, request.suite))


def _failing_ops(slug: str, suite: str) -> list[str]:
    failed = Tally.objects.filter(
        state__backend__slug=slug, state__suite=suite, outcome__in=FAILURES, lowered=False, op__isnull=False
    )
    return list(failed.values_list("op__name", flat=True).distinct())


def retry(jobs: Iterable[Job], origin: str) -> list[Queued]:
    """Queues the ended ones again, as new jobs, so that each keeps its own end and points to its retry."""
    ended = [job for job in jobs if job.state not in Job.PENDING]
    retries = queue([JobRequest(job.backend.slug, job.suite, job.ops) for job in ended], origin)
    for job, queued in zip(ended, retries, strict=True):
        Job.objects.filter(pk=job.pk).update(retried_as=queued.job)
    return retries


def cancel(jobs: QuerySet[Job]) -> int:
    """Cancels the pending ones, and returns how many.

    A worker learns of it when it next renews its lease, and ends the job's processes.
    """
    return jobs.filter(state__in=Job.PENDING).update(state=Job.State.CANCELLED, finished_at=timezone.now())


def is_pending(slug: str, suite: str) -> bool:
    """True if a job for the whole suite is queued or running."""
    return Job.objects.filter(backend__slug=slug, suite=suite, ops=[], state__in=Job.PENDING).exists()


def in_words(queued: Sequence[Queued]) -> str:
    """Returns the message for the person who asked for the jobs."""
    if not queued:
        return "Nothing was queued: no host offers that, or no op of it is failing."
    new = sum(is_new for _, is_new in queued)
    waiting = f" {len(queued) - new} more were already waiting." if new < len(queued) else ""
    return f"Queued {new} job{pluralize(new)}.{waiting}"
