"""Asks for jobs, and calls them off."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from catalog.ingest.derive import lock_backend
from catalog.jobs.announcing import announce
from catalog.models import Backend, Job, Tally
from catalog.queries.fleet import Fleet
from runners.documents import FAILURES


class JobRequest(NamedTuple):
    slug: str
    suite: str
    ops: Sequence[str] = ()
    version: str = ""


class Queued(NamedTuple):
    job: Job
    is_new: bool  # else an identical job was waiting, and serves both


def queue(job_requests: Iterable[JobRequest], origin: str) -> list[Queued]:
    queued = [_queue_one(job_request, origin) for job_request in job_requests]
    if new := [each.job for each in queued if each.is_new]:
        transaction.on_commit(lambda: announce(new), robust=True)  # the jobs are stored whatever it does
    return queued


@transaction.atomic
def _queue_one(job_request: JobRequest, origin: str) -> Queued:
    backend = lock_backend(Backend.objects.get_or_create(slug=job_request.slug)[0])
    ops = sorted(set(job_request.ops))
    for waiting in backend.jobs.filter(
        suite=job_request.suite, version=job_request.version, state=Job.State.QUEUED
    ):
        if waiting.ops == ops:
            return Queued(waiting, is_new=False)
    job = backend.jobs.create(suite=job_request.suite, ops=ops, version=job_request.version, origin=origin)
    return Queued(job, is_new=True)


def requests_for(
    slugs: Sequence[str], suites: Sequence[str], *, failing: bool = False
) -> Iterator[JobRequest]:
    """No slugs means all that the hosts offer, and no suites all that each has. Quick suites come first."""
    fleet = Fleet()
    for suite in (each for each in fleet.suites if each in suites or not suites):
        for slug in (each for each in slugs or fleet.slugs if suite in fleet.suites_of(each)):
            if not failing:
                yield JobRequest(slug, suite)
            elif ops := _failing_ops(slug, suite):
                yield JobRequest(slug, suite, () if fleet.is_command(slug, suite) else ops)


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
    """A worker learns of it when it next renews its lease, and ends the job's processes."""
    return jobs.filter(state__in=Job.PENDING).update(state=Job.State.CANCELLED, finished_at=timezone.now())


def is_pending(slug: str, suite: str) -> bool:
    return Job.objects.filter(backend__slug=slug, suite=suite, ops=[], state__in=Job.PENDING).exists()


def in_words(queued: Sequence[Queued]) -> str:
    if not queued:
        return "Nothing was queued: no host offers that, or no op of it is failing."
    new = sum(each.is_new for each in queued)
    waiting = f" {len(queued) - new} more were already waiting." if new < len(queued) else ""
    return f"Queued {new} job{'s' * (new != 1)}.{waiting}"
