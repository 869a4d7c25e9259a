"""The table of schedules."""

from datetime import datetime, time

from django.db import models
from django.utils import timezone

from catalog.common.calendar import EVERY_DAY, next_time


def _every_day() -> list[int]:
    return list(EVERY_DAY)


class Schedule(models.Model):
    """Queues jobs at a time of day, on some days of the week."""

    name = models.CharField(max_length=200, unique=True)
    enabled = models.BooleanField(default=True)
    at = models.TimeField("time of day", default=time(2), help_text="In UTC.")
    days = models.JSONField(default=_every_day)  # Monday is 0
    backends = models.JSONField(default=list, blank=True)
    suites = models.JSONField(default=list, blank=True)
    failing = models.BooleanField("only the failing ops", default=False)
    # When it last queued or was edited, so that an edit does not bring a past time due.
    counted_from = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def due_at(self) -> datetime | None:
        return next_time(self.counted_from, self.at, self.days) if self.enabled else None
