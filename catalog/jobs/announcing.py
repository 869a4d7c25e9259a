"""Tells the workers "look at job N", through the broker."""

import logging
import time
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from celery import Celery
from django.utils import timezone

from catalog.models import Job
from catalog.queries.fleet import Fleet
from runners.fleet.broker import RUN_JOB, make_app, queue_for

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.0015  # the embedded broker orders messages by the millisecond
_REMINDER = timedelta(seconds=5)


@cache
def _broker() -> Celery:
    return make_app()


def announce(jobs: Sequence[Job]) -> bool:
    """Sends a message for each job, and returns whether the broker answered.

    It gives up at the first failure, and the jobs then wait for a reminder.
    """
    try:
        with _broker().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            for job in jobs:
                queue = queue_for(job.backend.slug)
                _broker().send_task(RUN_JOB, [job.pk], queue=queue, connection=connection)
                time.sleep(_TICK_SECONDS)
    except Exception as error:  # each transport raises its own
        if jobs:
            log.warning("The broker did not take %s: %s", jobs[0], error)
        return False
    if jobs:
        Job.objects.filter(pk__in=[job.pk for job in jobs]).update(announced_at=timezone.now())
    return True


def remind() -> bool:
    """Announces again the oldest jobs that wait beside an idle worker, since their messages must be lost."""
    fleet = Fleet()
    oldest: dict[tuple[int, str], Job] = {}
    for job in Job.objects.filter(state=Job.State.QUEUED).select_related("backend").order_by("pk"):
        if fleet.has_idle_taker(job):
            oldest.setdefault((job.backend_id, job.version), job)
    before = timezone.now() - _REMINDER
    return announce([job for job in oldest.values() if not job.announced_at or job.announced_at < before])
