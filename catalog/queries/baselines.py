"""Chooses the runs that a gate holds a run against."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from catalog.common.revisions import SHORT_HASH, is_same_revision
from catalog.formats.report import CLOCK_SLACK
from catalog.models import Run, Upload
from catalog.models.runs import RunQuerySet
from catalog.queries.sides import Side
from catalog.rules.branch_state import default_branches
from catalog.rules.suite_evidence import SuiteEvidence


@dataclass(frozen=True)
class Baseline:
    """A branch's state at the run's base revision, when the run started, or when it arrived."""

    run: Run  # that is held against it
    branch_runs: RunQuerySet
    history: RunQuerySet  # those until then
    moment: Literal["revision", "start", "arrival"]
    branch: str  # empty for the default one

    @cached_property
    def side(self) -> Side:
        return Side.state_after(self.run.backend, self.history)

    @property
    def lacks_base_revision(self) -> bool:
        return bool(_base_revision(self.run)) and self.moment != "revision"

    @property
    def skipped_at_base_revision(self) -> list[Run]:
        """The complete runs of the base revision that skipped every case, if it was never measured."""
        whole = self.branch_runs.filter(partial=False)
        return _runs_of_revision(whole, self.run.base_revision) if self.lacks_base_revision else []

    @property
    def left_out_by_the_clock(self) -> Run | None:
        """The branch's newest run that arrived before the run's first report, and started after it."""
        earlier = self.branch_runs.not_all_skipped().filter(pk__lt=self.run.pk)
        return earlier.after(self.run).first() if self.moment == "start" else None

    @property
    def has_base_revision_in_part(self) -> bool:
        """True if only partial runs measured the base revision."""
        whole = self.history.filter(partial=False)
        return self.moment == "revision" and not _runs_that_measured(whole, self.run.base_revision)

    @property
    def lacks_base_branch(self) -> bool:
        return self.branch != _base_branch(self.run) and self.moment != "revision"

    def runs_newest_first(self) -> Iterator[SuiteEvidence]:
        """Yields each run's own results, then those of its replaced attempts.

        For a branch such as `release`, it goes on with the default branch's runs from before it began.
        """
        yield from _results_newest_first(self.history)
        first = self.history.order_by("started_at", "pk").first()
        if first and self.branch:
            of_default_branch = Run.objects.shaping_the_matrix_of(first.backend).filter(suite=first.suite)
            yield from _results_newest_first(of_default_branch.before(first))

    def in_other_suites(self) -> list["Baseline"]:
        """Returns the run's baselines in the backend's other suites."""
        suites = set(self.run.backend.runs.standing().order_by().values_list("suite", flat=True).distinct())
        baselines = (baseline_of(self.run, suite) for suite in sorted(suites - {self.run.suite}))
        return [baseline for baseline in baselines if baseline.side.runs]


def baseline_of(run: Run, suite: str = "") -> Baseline:
    """Chooses the run's baseline in `suite`, or without one in its own."""
    branches = _branches_to_try(run, suite or run.suite)
    if revision := _base_revision(run):
        for branch, runs in branches:
            history = _up_to_revision(runs, revision)
            if history.exists():
                return Baseline(run, runs, history, "revision", branch)
    for branch, runs in branches:
        if _any_tried_a_case(runs.before(run)):
            return Baseline(run, runs, runs.before(run), "start", branch)
        # Its host's clock may be slow, or it is a retry from after the branch's first results.
        arrived = _arrived_before(run, runs)
        if _any_tried_a_case(arrived):
            return Baseline(run, runs, arrived, "arrival", branch)
    _, of_default_branch = branches[-1]
    return Baseline(run, of_default_branch, of_default_branch.before(run), "start", "")


def _results_newest_first(runs: RunQuerySet) -> Iterator[SuiteEvidence]:
    """Yields the results of each attempt. A last attempt that can add nothing is left unread."""
    retried = set(runs.retried().values_list("pk", flat=True))
    seen_skips: set[str] = set()
    for run in runs.select_related("backend").order_by("-started_at", "-pk"):
        if not run.is_all_skipped and run.skips_digest not in seen_skips:
            yield Side(run.backend, [run]).evidence
            if not run.partial:
                seen_skips.add(run.skips_digest)
        if run.pk in retried:
            for report in run.replaced_reports():
                yield SuiteEvidence().after([report], partial=True)


def _branches_to_try(run: Run, suite: str) -> list[tuple[str, RunQuerySet]]:
    """Returns the branches that may give a baseline, each with its runs, the best first.

    They are the base branch's own builds, its builds as a pull request itself, and the default branch's.
    """
    runs = Run.objects.with_every_shard().filter(suite=suite).exclude(pk=run.pk)
    default = ("", runs.of_branch(run.backend))
    branch = _base_branch(run)
    if not branch:
        return [default]
    proposed = (
        runs.standing().filter(backend=run.backend, branch=branch).exclude(base_branch__in=("", branch))
    )
    return [(branch, runs.of_branch(run.backend, branch)), (branch, proposed), default]


def _up_to_revision(runs: RunQuerySet, revision: str) -> RunQuerySet:
    """Returns the runs that measured the revision, and all before the first of them.

    It is empty if none measured it.
    """
    measured = _runs_that_measured(runs, revision)
    if not measured:
        return runs.none()
    return runs.before(measured[-1]) | runs.filter(pk__in=[run.pk for run in measured])


def _runs_that_measured(runs: RunQuerySet, revision: str) -> list[Run]:
    """Returns the runs of the revision that tried a case, newest first."""
    return list(filter(_tried_a_case, _runs_of_revision(runs, revision)))


def _runs_of_revision(runs: RunQuerySet, revision: str) -> list[Run]:
    candidates = runs.filter(revision__istartswith=revision[:SHORT_HASH])
    return [run for run in candidates if is_same_revision(run.revision, revision)]


def _any_tried_a_case(runs: RunQuerySet) -> bool:
    return runs.not_all_skipped().exists() or any(map(_tried_a_case, runs.retried()))


def _tried_a_case(run: Run) -> bool:
    """True if any attempt of the run tried a case, even a replaced one, as when the retry had no GPU."""
    if not run.is_all_skipped:
        return True
    return any(result.outcome != "skipped" for report in run.replaced_reports() for result in report.results)


def _arrived_before(run: Run, runs: RunQuerySet) -> RunQuerySet:
    """Returns those of `runs` that were uploaded before the run's last report."""
    earlier_uploads = Upload.objects.filter(pk__lt=run.uploads.order_by("-pk").values("pk")[:1])
    arrived = runs.filter(pk__in=earlier_uploads.values("run"))
    if run.on_default_branch:  # an old night that is sent late has not lost what later nights gained
        return arrived.filter(started_at__lte=run.started_at + CLOCK_SLACK)
    return arrived


def _base_branch(run: Run) -> str:
    """Returns the run's base branch, or an empty name for the default one."""
    return "" if run.base_branch in default_branches(run.backend.default_branch) else run.base_branch


def _base_revision(run: Run) -> str:
    """Returns the run's base revision.

    A run of the default branch has none, or it would be held against its own commit.
    """
    return "" if run.on_default_branch else run.base_revision
