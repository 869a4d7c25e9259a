"""The scheduler's round. Two schedulers at once do no harm."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from catalog.jobs.announcing import remind
from catalog.jobs.leases import extend_all, take_back_expired
from catalog.jobs.queueing import Queued, queue, requests_for
from catalog.models import Schedule, SchedulerRound
from catalog.models.workers import lease

_NOTE_EVERY = timedelta(seconds=20)


def make_round() -> None:
    """Takes back the jobs of silent workers, queues what is due, and repeats lost messages."""
    last = SchedulerRound.objects.first()
    if last and timezone.now() - last.at > min(_NOTE_EVERY, lease() / 6):
        _note_round(last)
    take_back_expired()
    _queue_what_is_due()
    answered = remind()
    if not last:
        first = {"at": timezone.now(), "broker_answered": answered}
        SchedulerRound.objects.update_or_create(pk=1, defaults=first)
    elif last.broker_answered != answered:
        SchedulerRound.objects.update(broker_answered=answered)


@transaction.atomic
def _note_round(last: SchedulerRound) -> None:
    """Notes the round's time. After a long gap it extends all leases, since the database was away."""
    now = timezone.now()  # with SQLite's lock in hand
    if now - last.at > lease() / 2:
        extend_all()
    SchedulerRound.objects.update(at=now)


def run_schedule(schedule: Schedule) -> list[Queued]:
    job_requests = requests_for(schedule.backends, schedule.suites, failing=schedule.failing)
    return queue(job_requests, f"the schedule {schedule}")


def _queue_what_is_due() -> None:
    """Runs the schedules that are due. One that was missed several times runs once."""
    now = timezone.now()
    for schedule in Schedule.objects.all():
        if schedule.due_at and schedule.due_at <= now:
            with transaction.atomic():
                unchanged = Schedule.objects.filter(pk=schedule.pk, counted_from=schedule.counted_from)
                if unchanged.update(counted_from=now):
                    run_schedule(schedule)
