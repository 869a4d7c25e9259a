"""A worker's hold on a job. Each step is one conditional UPDATE."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from catalog import ingest
from catalog.formats.report import ReceivedReport
from catalog.ingest.derive import lock_backend
from catalog.ingest.rows import storable
from catalog.models import Job, Offer, Token, Worker
from catalog.models.workers import lease
from catalog.queries.fleet import can_take
from runners.common.json_bytes import BadDocument
from runners.fleet.messages import JobProgress, OutOfTime

MAX_WORKERS_LOST = 3


class NotYours(Exception):
    """The job is not, or no longer, this worker's to work on."""


class Attempt(NamedTuple):
    """One claim of a job, as the request of a worker names it."""

    job: Job
    number: int
    token: Token


def claim(job: Job, worker: str, token: Token) -> Job:
    """Starts this job for the worker. Raises NotYours if it is taken, or its device is busy."""
    return _claim_first([job], worker, token)


def claim_oldest(announced: Job, worker: str, token: Token) -> Job:
    """Takes the oldest job that the worker can start now."""
    jobs = Job.objects.select_related("backend").defer("log").order_by("pk")
    # A worker asks only while it is idle, so if it holds a job, it has missed our answer.
    if held := jobs.filter(state=Job.State.RUNNING, worker=worker, token=token).first():
        return held
    waiting = jobs.filter(state=Job.State.QUEUED)
    claimed = _claim_first([job for job in waiting if token.is_for(job.backend.slug)], worker, token)
    # Its message is spent, so the scheduler sends another at once if a worker is idle.
    waiting.filter(pk=announced.pk).update(announced_at=None)
    return claimed


def first_case_of(job: Job) -> str:
    """Returns the case where the last such job ran out of time, so a slow suite is covered in turns."""
    alike = Job.objects.filter(backend=job.backend_id, suite=job.suite, ops=job.ops, state=Job.State.DONE)
    return alike.order_by("finished_at").values_list("next_case", flat=True).last() or ""


def renew(attempt: Attempt, progress: JobProgress) -> None:
    """Stores the job's progress, and starts its lease anew."""
    with _unless_the_device_is_busy():
        renewed = _held(attempt).update(
            state=Job.State.RUNNING,
            heard_at=timezone.now(),
            cases_done=progress.done,
            cases_total=progress.total,
            log=progress.log.replace("\0", "␀"),
        )
    _require(renewed)


@transaction.atomic
def finish(
    attempt: Attempt, received: ReceivedReport, out_of_time: OutOfTime | None = None
) -> ingest.UploadReceipt:
    """Stores the report and closes the job together, so that a job ends with exactly one run."""
    job, report = attempt.job, received.report
    if (report.backend.slug, report.suite) != (job.backend.slug, job.suite):
        raise BadDocument("backend.slug", f"this job is for {job.suite} on {job.backend.slug}.")
    cases = len(report.results)
    ending: dict[str, object] = {"cases_done": cases, "cases_total": cases}
    if out_of_time:
        total = out_of_time.cases_total
        if not report.partial or cases >= total:
            raise BadDocument("cases_total", "it is for a partial report that has fewer cases.")
        error = f"It ran out of time, so its run is partial: {cases:,} of {total:,} cases."
        ending |= {"cases_total": total, "next_case": out_of_time.next_case, "error": error}
    lock_backend(job.backend)  # before the job's row, as queueing takes them
    closed = _held(attempt).update(state=Job.State.DONE, finished_at=timezone.now(), **ending)
    done = _claimed_as(attempt).filter(state=Job.State.DONE).first()
    if done is None:
        raise NotYours
    receipt = ingest.receive(received, sender=done.worker, limited_to=attempt.token.backends)
    # A worker that missed our answer may send the same report again, and no other.
    _require(closed or (receipt.run == done.run and not receipt.changed))
    Job.objects.filter(pk=job.pk).update(run=receipt.run)
    return receipt


def fail(attempt: Attempt, error: str) -> None:
    _require(
        _held(attempt).update(state=Job.State.ERRORED, error=storable(error), finished_at=timezone.now())
    )


def release(attempt: Attempt) -> None:
    """Puts the job back in the queue, because its worker is stopping."""
    _require(_requeue(_held(attempt), lost=False))


def take_back_from(worker: str, *, lost: bool) -> None:
    """Puts the worker's job back in the queue. `lost` counts against the job, which may be the cause."""
    _requeue(Job.objects.filter(state=Job.State.RUNNING, worker=worker), lost=lost)


def take_back_expired() -> None:
    _requeue(Job.objects.filter(state=Job.State.RUNNING, heard_at__lt=timezone.now() - lease()), lost=True)


def extend_all() -> None:
    """Starts every lease anew, after a time in which no worker could renew its own."""
    Job.objects.filter(state=Job.State.RUNNING).update(heard_at=timezone.now())


def _claim_first(jobs: Iterable[Job], worker: str, token: Token) -> Job:
    own_worker = Worker.objects.filter(_open_to(token), name=worker)
    offers = list(Offer.objects.filter(worker__in=own_worker).select_related("worker"))
    busy = set(Job.objects.filter(state=Job.State.RUNNING).values_list("host", "place"))
    free = [offer for offer in offers if (offer.worker.host, offer.place) not in busy]
    for job in jobs:
        for offer in free:
            if can_take(offer, job):
                with suppress(NotYours):  # another worker was quicker
                    return _start(job, offer, token)
    raise NotYours


def _start(job: Job, offer: Offer, token: Token) -> Job:
    with _unless_the_device_is_busy():
        taken = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING,
            attempt=F("attempt") + 1,
            started_at=timezone.now(),
            heard_at=timezone.now(),
            worker=offer.worker.name,
            token=token,
            host=offer.worker.host,
            place=offer.place,
            is_command=offer.is_command,
        )
        _require(taken)
        return Job.objects.get(pk=job.pk)


def _open_to(token: Token) -> Q:
    """Selects the jobs or workers that no other token holds. A revoked or expired one holds none."""
    return Q(token=None) | ~Q(token__in=Token.objects.valid().exclude(pk=token.pk))


def _claimed_as(attempt: Attempt) -> QuerySet[Job]:
    return Job.objects.filter(
        _open_to(attempt.token), pk=attempt.job.pk, attempt=attempt.number, attempt__gt=0
    )


def _held(attempt: Attempt) -> QuerySet[Job]:
    """Selects the job, if this attempt still holds it.

    A job whose lease ran out is its worker's until another claims it, since the server may have been away.
    """
    return _claimed_as(attempt).filter(state__in=Job.PENDING)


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
        workers_lost=F("workers_lost") + (1 if lost else 0),
        announced_at=None,
        cases_done=0,
        cases_total=0,
    )
