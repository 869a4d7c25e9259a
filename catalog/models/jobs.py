from django.db import models

from catalog.models.backends import Backend
from catalog.models.runs import Run


class Job(models.Model):
    """The truth about a job. A broker's message only says "look at job N"."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        ERRORED = "errored"
        CANCELLED = "cancelled"

    PENDING = (State.QUEUED, State.RUNNING)

    backend = models.ForeignKey(Backend, models.CASCADE, related_name="jobs")
    suite = models.CharField(max_length=200)
    ops = models.JSONField(default=list, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.QUEUED, db_index=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="jobs")
    error = models.TextField(blank=True)
    worker = models.CharField(max_length=200, blank=True)
    attempt = models.PositiveIntegerField(default=0)  # each claim takes the next, so a late worker is known
    workers_lost = models.PositiveIntegerField(default=0)
    cases_done = models.PositiveIntegerField(default=0)
    cases_total = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    announced_at = models.DateTimeField(null=True, blank=True)
    heard_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    @property
    def progress_text(self) -> str:
        if self.state == self.State.QUEUED:
            return f"{self.suite}: queued, until a worker is free"
        if not self.cases_total:
            return f"{self.suite}: preparing the cases"
        return f"{self.suite}: {self.cases_done:,} / {self.cases_total:,} cases"
