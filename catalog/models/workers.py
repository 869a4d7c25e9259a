"""The workers, the backends that they offer, and the scheduler's sign of life."""

from datetime import datetime, timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from catalog.models.tokens import Token


def lease() -> timedelta:
    """Returns how long a job's worker may be silent before it loses the job."""
    return timedelta(seconds=settings.LEASE_SECONDS)


def _live_since() -> datetime:
    return timezone.now() - lease() / 2  # four missed heartbeats


class WorkerQuerySet(models.QuerySet["Worker"]):
    def live(self) -> Self:
        return self.filter(stopped=False, seen_at__gte=_live_since())


class Worker(models.Model):
    """A process on some host that takes jobs."""

    name = models.CharField(max_length=200, unique=True)
    host = models.CharField(max_length=200)
    identity = models.CharField(max_length=200, editable=False)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, editable=False, related_name="+")
    seen_at = models.DateTimeField()
    stopped = models.BooleanField(default=False)

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["host", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        if self.stopped:
            return "stopped"
        return "live" if self.seen_at >= _live_since() else "silent"


class Offer(models.Model):
    """A backend that a worker has. One that it has lost keeps its row, so that a new version is noticed."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="offers")
    slug = models.CharField(max_length=200)
    alias = models.CharField(max_length=200, blank=True)
    suites = models.JSONField(default=list)
    place = models.CharField(max_length=200)
    version = models.CharField(max_length=200, blank=True)
    device = models.CharField(max_length=200, blank=True)
    driver = models.CharField(max_length=200, blank=True)
    is_command = models.BooleanField(default=False)
    available = models.BooleanField(default=True)

    class Meta:
        ordering = ["slug"]
        constraints = [models.UniqueConstraint(fields=["worker", "slug"], name="one_offer_a_backend")]

    def __str__(self) -> str:
        return self.slug


class SchedulerRound(models.Model):
    """One row: when the scheduler last made its round, and what it saw of the broker."""

    at = models.DateTimeField()
    broker_answered = models.BooleanField()

    def __str__(self) -> str:
        return f"Round at {self.at}"

    @property
    def is_recent(self) -> bool:
        return self.at >= timezone.now() - timedelta(minutes=1)
