"""A worker's hold on a job. Each step is one conditional UPDATE."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from catalog import ingest
from catalog.formats.report import ReceivedReport
from catalog.ingest.derive import lock_backend
from catalog.ingest.rows import storable
from catalog.models import Job, Offer
from catalog.models.workers import lease
from catalog.queries.fleet import can_take
from runners.fleet.messages import JobProgress
from runners.json_bytes import BadDocument

MAX_WORKERS_LOST = 3


class NotYours(Exception):
    """The job is not, or no longer, this worker's to work on."""


def claim(job: Job, worker: str) -> Job:
    offers = Offer.objects.filter(worker__name=worker).select_related("worker")
    offer = next((each for each in offers if can_take(each, job)), None)
    if offer is None:
        raise NotYours
    with _unless_the_device_is_busy():
        taken = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING,
            attempt=F("attempt") + 1,
            heard_at=timezone.now(),
            worker=worker,
            host=offer.worker.host,
            place=offer.place,
            is_command=offer.is_command,
        )
        _require(taken)
        return Job.objects.get(pk=job.pk)


def renew(job: Job, attempt: int, progress: JobProgress) -> None:
    with _unless_the_device_is_busy():
        renewed = _held(job, attempt).update(
            state=Job.State.RUNNING,
            heard_at=timezone.now(),
            cases_done=progress.done,
            cases_total=progress.total,
            log=progress.log.replace("\0", "␀"),
        )
    _require(renewed)


@transaction.atomic
def finish(job: Job, attempt: int, received: ReceivedReport) -> ingest.Receipt:
    """Stores the report and closes the job together, so that a job ends with exactly one run."""
    report = received.report
    if (report.backend.slug, report.suite) != (job.backend.slug, job.suite):
        raise BadDocument("backend.slug", f"this job is for {job.suite} on {job.backend.slug}.")
    lock_backend(job.backend)  # before the job's row, as queueing takes them
    cases = len(report.results)
    closed = _held(job, attempt).update(
        state=Job.State.DONE, finished_at=timezone.now(), cases_done=cases, cases_total=cases
    )
    done = Job.objects.filter(pk=job.pk, attempt=attempt, state=Job.State.DONE).first()
    if done is None:
        raise NotYours
    receipt = ingest.receive(received, sender=done.worker)
    # A worker that missed our answer may send the same report again, and no other.
    _require(closed or (receipt.run == done.run and not receipt.changed))
    Job.objects.filter(pk=job.pk).update(run=receipt.run)
    return receipt


def fail(job: Job, attempt: int, error: str) -> None:
    _require(
        _held(job, attempt).update(state=Job.State.ERRORED, error=storable(error), finished_at=timezone.now())
    )


def release(job: Job, attempt: int) -> None:
    _require(_requeue(_held(job, attempt), lost=False))


def take_back_from(worker: str, *, lost: bool) -> None:
    _requeue(Job.objects.filter(state=Job.State.RUNNING, worker=worker), lost=lost)


def take_back_expired() -> None:
    _requeue(Job.objects.filter(state=Job.State.RUNNING, heard_at__lt=timezone.now() - lease()), lost=True)


def _held(job: Job, attempt: int) -> QuerySet[Job]:
    """A job whose lease ran out is its worker's until another claims it: the server may have been away."""
    return Job.objects.filter(pk=job.pk, attempt=attempt, attempt__gt=0, state__in=Job.PENDING)


@contextmanager
def _unless_the_device_is_busy() -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError:  # the constraint one_job_a_device
        raise NotYours from None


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
