"""The scheduler's round. Two schedulers at once do no harm."""

from django.db import transaction
from django.utils import timezone

from catalog.jobs.announcing import remind
from catalog.jobs.leases import take_back_expired
from catalog.jobs.queueing import Queued, queue, wishes_for
from catalog.models import Schedule, SchedulerRound

_NOTE_SECONDS = 20


def make_round() -> None:
    take_back_expired()
    _queue_what_is_due()
    answered, now, last = remind(), timezone.now(), SchedulerRound.objects.first()
    if not last or last.broker_answered != answered or (now - last.at).total_seconds() > _NOTE_SECONDS:
        SchedulerRound.objects.update_or_create(pk=1, defaults={"at": now, "broker_answered": answered})


def run_schedule(schedule: Schedule) -> list[Queued]:
    wishes = wishes_for(schedule.backends, schedule.suites, failing=schedule.failing)
    return queue(wishes, f"the schedule {schedule}")


def _queue_what_is_due() -> None:
    """Times that passed while no scheduler ran are made up for once."""
    now = timezone.now()
    for schedule in Schedule.objects.all():
        if schedule.due_at and schedule.due_at <= now:
            with transaction.atomic():
                unchanged = Schedule.objects.filter(pk=schedule.pk, counted_from=schedule.counted_from)
                if unchanged.update(counted_from=now):
                    run_schedule(schedule)
