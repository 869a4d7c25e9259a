"""The record. Every other table about results is derived from these two."""

import re
from typing import Self

from django.db import models
from django.urls import reverse

from catalog.formats.report import stored_report
from catalog.models.backends import Backend
from catalog.rules.branch_state import default_branches
from runners.documents import BackendInfo, Report


class RunQuerySet(models.QuerySet["Run"]):
    def standing(self) -> Self:
        return self.filter(withdrawn_at=None)

    def shaping_the_matrix_of(self, backend: Backend) -> Self:
        """Oldest first. Of two runs that started at the same instant, the later upload is the newer."""
        branches = default_branches(backend.default_branch)
        runs = self.standing().filter(backend=backend, branch__in=branches, shards_in=models.F("shards"))
        return runs.order_by("started_at", "pk")

    def before(self, run: "Run") -> Self:
        tied = models.Q(started_at=run.started_at, pk__lt=run.pk)
        return self.filter(models.Q(started_at__lt=run.started_at) | tied)

    def after(self, run: "Run") -> Self:
        tied = models.Q(started_at=run.started_at, pk__gt=run.pk)
        return self.filter(models.Q(started_at__gt=run.started_at) | tied)


class Run(models.Model):
    backend = models.ForeignKey(Backend, models.PROTECT, related_name="runs")
    suite = models.CharField(max_length=200)
    key = models.CharField(max_length=200, blank=True)
    revision = models.CharField(max_length=200, blank=True)
    branch = models.CharField(max_length=200, blank=True)
    base_branch = models.CharField(max_length=200, blank=True)
    partial = models.BooleanField(default=False)
    shards = models.PositiveSmallIntegerField(default=1)
    shards_in = models.PositiveSmallIntegerField(default=0)
    # The earliest of its shards and attempts, so that retrying an old pipeline does not make it the newest.
    started_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    counts = models.JSONField(default=dict)
    flaky = models.JSONField(default=list)  # derived: the names of cases
    backend_version = models.CharField(max_length=200, blank=True)
    device = models.CharField(max_length=200, blank=True)
    driver = models.CharField(max_length=200, blank=True)
    capabilities = models.JSONField(default=list)  # as the runner detected them
    software = models.BooleanField(default=False)
    mapped = models.BooleanField(default=False)
    runner = models.CharField(max_length=200, blank=True)
    options = models.JSONField(default=dict)
    libraries = models.JSONField(default=dict)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-started_at", "-pk"]
        indexes = [models.Index(fields=["backend", "suite", "started_at"]), models.Index(fields=["key"])]
        constraints = [
            models.UniqueConstraint(
                fields=["backend", "suite", "key"],
                condition=models.Q(withdrawn_at=None) & ~models.Q(key=""),
                name="one_standing_run_a_key",
            )
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def label(self) -> str:
        """What it measured, as in "2.3.0, revision 9f2c1ab"."""
        is_hash = re.fullmatch(r"[0-9a-f]{40,64}", self.revision)
        revision = self.revision and f"revision {self.revision[:7] if is_hash else self.revision}"
        return ", ".join(filter(None, (self.backend_version, revision))) or f"{self.started_at:%Y-%m-%d}"

    @property
    def backend_info(self) -> BackendInfo:
        """The backend, as this run found it."""
        return BackendInfo(
            slug=self.backend.slug,
            version=self.backend_version,
            device=self.device,
            driver=self.driver,
            options=self.options,
            libraries=self.libraries,
            runner=self.runner,
        )

    @property
    def complete(self) -> bool:
        return self.shards_in == self.shards

    @property
    def on_default_branch(self) -> bool:
        return self.branch in default_branches(self.backend.default_branch)

    def compressed_reports(self) -> list[bytes]:
        """Each shard's highest attempt, in the shards' order."""
        highest = dict(self.uploads.order_by("shard", "attempt").values_list("shard", "report"))
        return [bytes(report) for report in highest.values()]

    def reports(self) -> list[Report]:
        """The lowest attempt first, so that where a retry divided the cases anew, the later result wins."""
        return sorted(map(stored_report, self.compressed_reports()), key=lambda report: report.attempt)


class Upload(models.Model):
    """One report as it was sent: one attempt at one shard of a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="uploads")
    shard = models.PositiveSmallIntegerField()
    attempt = models.PositiveBigIntegerField()
    digest = models.CharField(max_length=64, db_index=True)
    sender = models.CharField(max_length=200, blank=True)
    received_at = models.DateTimeField(auto_now_add=True)
    report = models.BinaryField()  # gzipped JSON

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "shard", "attempt"], name="one_upload_an_attempt")
        ]

    def __str__(self) -> str:
        return f"{self.run}, shard {self.shard}, attempt {self.attempt}"
