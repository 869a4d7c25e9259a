"""The table of jobs."""

from collections.abc import Sequence

from django.db import models
from django.urls import reverse

from catalog.models.backends import Backend
from catalog.models.runs import Run
from catalog.models.tokens import Token


class Job(models.Model):
    """A request that a worker make a run. This row is the truth: a message only says "look at job N"."""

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
    version = models.CharField(max_length=200, blank=True)  # only a host that has this one may take it
    origin = models.CharField("asked for by", max_length=300, blank=True)
    state = models.CharField(max_length=20, choices=State, default=State.QUEUED, db_index=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="jobs")
    # Its newest retry. One waiting job may be the retry of several that asked for the same.
    retried_as = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="retry_of")
    error = models.TextField(blank=True)
    worker = models.CharField(max_length=200, blank=True)
    # The token that claimed it.
    token = models.ForeignKey(Token, models.SET_NULL, null=True, editable=False, related_name="+")
    host = models.CharField(max_length=200, blank=True)
    place = models.CharField("device", max_length=200, blank=True)
    is_command = models.BooleanField(default=False)
    log = models.TextField(blank=True)
    attempt = models.PositiveIntegerField(default=0)  # each claim takes the next, so a late worker is known
    workers_lost = models.PositiveIntegerField(default=0)
    cases_done = models.PositiveIntegerField(default=0)
    cases_total = models.PositiveIntegerField(default=0)
    next_case = models.CharField(max_length=1000, blank=True)  # where it stood, if it ran out of time
    created_at = models.DateTimeField(auto_now_add=True)
    announced_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True, editable=False)  # of its last attempt
    heard_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    obstacle = ""  # why it cannot start, where `queries.fleet` has looked
    starts_in = ""  # such as "about 3 minutes", where `queries.forecast` has looked

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["host", "place"], condition=models.Q(state="running"), name="one_job_a_device"
            )
        ]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    def log_for(self, *, is_known: bool) -> str:
        """Returns the log. A command may print anything, so only a known reader gets a command's."""
        return self.log if is_known or not self.is_command else ""

    @property
    def out_of_time(self) -> bool:
        """Whether it passed its deadline, and handed in a partial run."""
        return bool(self.next_case)

    @classmethod
    def out_of_time_among(cls, runs: Sequence[Run]) -> "Job | None":
        """The job whose deadline made these runs partial, if they all are."""
        if not all(run.partial for run in runs):
            return None
        return cls.objects.filter(run__in=runs).exclude(next_case="").first()

    @property
    def state_text(self) -> str:
        return "out of time" if self.out_of_time else self.state

    @property
    def progress_text(self) -> str:
        if self.starts_in:
            return f"{self.suite}: queued. It should start in {self.starts_in}."
        if self.state == self.State.QUEUED:
            return f"{self.suite}: queued. {self.obstacle or 'It waits for a free worker.'}"
        if self.is_command:
            return f"{self.suite}: running its command"
        if not self.cases_total:
            return f"{self.suite}: preparing the cases"
        return f"{self.suite}: {self.cases_done:,} / {self.cases_total:,} cases"
