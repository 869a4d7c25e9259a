"""A job's life. Each step is one conditional UPDATE, so a doubled message or a late worker is harmless."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from celery import Celery
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from catalog import ingest
from catalog.formats.report import ReceivedReport
from catalog.ingest.derive import lock_backend
from catalog.ingest.rows import storable
from catalog.models import Backend, Job
from runners.broker import RUN_JOB, make_app, queue_for
from runners.json_bytes import BadDocument

log = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
MAX_WORKERS_LOST = 3
_FIRST_REMINDER = timedelta(seconds=30)


class NotYours(Exception):
    """The job is not, or no longer, this worker's to work on."""


@transaction.atomic
def queue(slug: str, suite: str, ops: Sequence[str] = ()) -> tuple[Job, bool]:
    """Returns the job, and whether it is new: an identical one that is still waiting serves both."""
    backend = lock_backend(Backend.objects.get_or_create(slug=slug)[0])
    wanted = sorted(set(ops))
    for waiting in backend.jobs.filter(suite=suite, state=Job.State.QUEUED):
        if waiting.ops == wanted:
            return waiting, False
    job = Job.objects.create(backend=backend, suite=suite, ops=wanted)
    transaction.on_commit(lambda: _announce(job))
    return job, True


def is_pending(slug: str, suite: str) -> bool:
    return Job.objects.filter(backend__slug=slug, suite=suite, ops=[], state__in=Job.PENDING).exists()


def cancel(jobs: QuerySet[Job]) -> int:
    """A worker learns of it at its next word of progress, and stops."""
    return jobs.filter(state__in=Job.PENDING).update(state=Job.State.CANCELLED, finished_at=timezone.now())


@transaction.atomic
def claim(job: int, worker: str) -> Job:
    waiting = Job.objects.filter(pk=job, state=Job.State.QUEUED)
    _require(
        waiting.update(
            state=Job.State.RUNNING, worker=worker, attempt=F("attempt") + 1, heard_at=timezone.now()
        )
    )
    return Job.objects.get(pk=job)


def note_progress(job: int, attempt: int, done: int, total: int) -> None:
    _require(_held(job, attempt).update(cases_done=done, cases_total=total, heard_at=timezone.now()))


@transaction.atomic
def finish(job: int, attempt: int, received: ReceivedReport) -> ingest.Receipt:
    """Stores the report and closes the job together, so that a job ends with exactly one run."""
    cases = len(received.report.results)
    closed = _held(job, attempt).update(
        state=Job.State.DONE, finished_at=timezone.now(), cases_done=cases, cases_total=cases
    )
    done = Job.objects.filter(pk=job, attempt=attempt, state=Job.State.DONE).first()
    if done is None:
        raise NotYours
    if (received.report.backend.slug, received.report.suite) != (done.backend.slug, done.suite):
        raise BadDocument("backend.slug", f"this job is for {done.suite} on {done.backend.slug}.")
    receipt = ingest.receive(received, sender=done.worker)
    # A worker that missed our answer may send the same report again, and no other.
    _require(closed or (receipt.run == done.run and not receipt.changed))
    Job.objects.filter(pk=job).update(run=receipt.run)
    return receipt


def fail(job: int, attempt: int, error: str) -> None:
    _require(
        _held(job, attempt).update(state=Job.State.ERRORED, error=storable(error), finished_at=timezone.now())
    )


def release(job: int, attempt: int) -> None:
    _require(_requeue(_held(job, attempt), lost=False))


def take_back_from(worker: str, *, lost: bool) -> None:
    _requeue(Job.objects.filter(state=Job.State.RUNNING, worker=worker), lost=lost)


def tend() -> None:
    """Takes jobs back from silent workers, and announces again those whose message may be lost."""
    now = timezone.now()
    _requeue(Job.objects.filter(state=Job.State.RUNNING, heard_at__lt=now - LEASE), lost=True)
    for job in Job.objects.filter(state=Job.State.QUEUED).select_related("backend").order_by("pk"):
        # Ever more rarely, so that a job that no worker can take does not flood the broker.
        pause = max(_FIRST_REMINDER, (now - (job.heard_at or job.created_at)) / 2)
        if job.announced_at is None or now - job.announced_at > pause:
            _announce(job)


def _held(job: int, attempt: int) -> QuerySet[Job]:
    return Job.objects.filter(pk=job, attempt=attempt, state=Job.State.RUNNING)


def _require(condition: int | bool) -> None:
    if not condition:
        raise NotYours


def _requeue(running: QuerySet[Job], *, lost: bool) -> int:
    if not running.exists():  # the usual case, which should not wait for the write lock
        return 0
    if lost:
        running.filter(workers_lost__gte=MAX_WORKERS_LOST - 1).update(
            state=Job.State.ERRORED,
            error=f"Its worker went silent {MAX_WORKERS_LOST} times.",
            finished_at=timezone.now(),
        )
    return running.update(
        state=Job.State.QUEUED,
        workers_lost=F("workers_lost") + int(lost),
        announced_at=None,
        cases_done=0,
        cases_total=0,
    )


@cache
def _broker() -> Celery:
    return make_app()


def _announce(job: Job) -> None:
    try:
        with _broker().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            _broker().send_task(RUN_JOB, [job.pk], queue=queue_for(job.backend.slug), connection=connection)
    except Exception as error:  # each transport raises its own; the job waits, and is announced again
        log.warning("The broker did not take %s: %s", job, error)
    else:
        Job.objects.filter(pk=job.pk).update(announced_at=timezone.now())
