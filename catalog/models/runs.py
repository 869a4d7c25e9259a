"""Runs and their uploads. They are the record, and every other table about results is derived from them."""

from collections.abc import Iterator
from typing import Self

from django.db import models
from django.urls import reverse

from catalog.common.revisions import short_revision
from catalog.formats.report import stored_report
from catalog.models.backends import Backend
from catalog.rules.branch_state import default_branches, is_default_branch
from runners.documents import LONE_UPLOAD_KEY, OUTCOMES, BackendInfo, Report

# The runs that have no `pipeline_key`.
WITHOUT_PIPELINE = models.Q(key="") | models.Q(key__regex=LONE_UPLOAD_KEY.pattern)


class RunQuerySet(models.QuerySet["Run"]):
    def standing(self) -> Self:
        """Returns the runs that are not withdrawn."""
        return self.filter(withdrawn_at=None)

    def shaping_the_matrix_of(self, backend: Backend) -> Self:
        """Returns the default branch's runs that have every shard, oldest first.

        Of two runs that started at the same instant, the later upload is the newer.
        """
        return self.with_every_shard().of_branch(backend).order_by("started_at", "pk")

    def with_every_shard(self) -> Self:
        return self.filter(shards_in=models.F("shards"))

    def of_branch(self, backend: Backend, branch: str = "") -> Self:
        """Returns the standing runs of a branch, by default the default one, without pull requests."""
        usual = default_branches(backend.default_branch)
        names = usual if branch in usual else [branch]
        return self.standing().filter(backend=backend, branch__in=names, base_branch="")

    def of_the_same_branch(self, run: "Run") -> Self:
        """Returns the standing runs of the run's branch, or of its pull request if it is one."""
        if not run.base_branch:
            return self.of_branch(run.backend, run.branch)
        return self.standing().filter(backend=run.backend, branch=run.branch, base_branch=run.base_branch)

    def not_all_skipped(self) -> Self:
        tried = [outcome for outcome in OUTCOMES if outcome != "skipped"]
        return self.filter(models.Q(counts__has_any_keys=tried) | ~models.Q(counts__has_key="skipped"))

    def retried(self) -> Self:
        return self.alias(uploads_in=models.Count("uploads")).filter(uploads_in__gt=models.F("shards_in"))

    def up_to(self, run: "Run") -> Self:
        return self.before(run) | self.filter(pk=run.pk)

    def before(self, run: "Run") -> Self:
        tied = models.Q(started_at=run.started_at, pk__lt=run.pk)
        return self.filter(models.Q(started_at__lt=run.started_at) | tied)

    def after(self, run: "Run") -> Self:
        tied = models.Q(started_at=run.started_at, pk__gt=run.pk)
        return self.filter(models.Q(started_at__gt=run.started_at) | tied)


class Run(models.Model):
    """One suite on one backend at one revision."""

    backend = models.ForeignKey(Backend, models.PROTECT, related_name="runs")
    suite = models.CharField(max_length=200)
    key = models.CharField(max_length=200, blank=True)
    revision = models.CharField(max_length=200, blank=True)
    branch = models.CharField(max_length=200, blank=True)
    base_branch = models.CharField(max_length=200, blank=True)
    base_revision = models.CharField(max_length=200, blank=True)
    partial = models.BooleanField(default=False)
    shards = models.PositiveSmallIntegerField(default=1)
    shards_in = models.PositiveSmallIntegerField(default=0)
    # The earliest of its shards and attempts, so that retrying an old pipeline does not make it the newest.
    started_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    counts = models.JSONField(default=dict)
    # Of the names of its skipped cases, so that a search need not read every run that skips the same.
    skips_digest = models.CharField(max_length=64, blank=True)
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
        revision = f"revision {short_revision(self.revision)}" if self.revision else ""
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
        """True once every shard is in. A partial run can be complete in this sense."""
        return self.shards_in == self.shards

    @property
    def is_all_skipped(self) -> bool:
        return set(self.counts) == {"skipped"}

    @property
    def branch_or_pipeline(self) -> str | int:
        """Groups the runs of one pull request. A run with neither stands alone, under its id."""
        return self.branch or self.pipeline_key or self.pk

    @property
    def pipeline_key(self) -> str:
        """Its key, or nothing if the client made that up for one upload."""
        return "" if LONE_UPLOAD_KEY.fullmatch(self.key) else self.key

    @property
    def on_default_branch(self) -> bool:
        return is_default_branch(self.backend.default_branch, self.branch, self.base_branch)

    @property
    def gate_url(self) -> str:
        """The address of its comparison with its base.

        There, a number alone would mean a backend with that slug.
        """
        is_taken = Backend.objects.filter(slug=str(self.pk)).exists()
        return reverse("compare", query={"head": str(self) if is_taken else self.pk})

    def compressed_reports(self) -> list[bytes]:
        """Returns each shard's highest attempt, in the shards' order."""
        highest = dict(self.uploads.order_by("shard", "attempt").values_list("shard", "report"))
        return [bytes(report) for report in highest.values()]

    def reports(self) -> list[Report]:
        """Returns each shard's highest attempt, decoded.

        The lowest attempt is first, so that where a retry divided the cases anew, the later result wins.
        """
        return sorted(map(stored_report, self.compressed_reports()), key=lambda report: report.attempt)

    def replaced_reports(self) -> Iterator[Report]:
        """Yields the reports that a higher attempt of their shard has replaced, the latest first."""
        seen_shards = set()
        for upload in self.uploads.defer("report").order_by("-attempt", "shard"):
            if upload.shard in seen_shards:
                yield stored_report(bytes(upload.report))
            seen_shards.add(upload.shard)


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
