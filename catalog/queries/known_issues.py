"""What each known issue covers now: failures in the matrix, and losses of recent pull requests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.db.models import Max
from django.utils import timezone

from catalog.common.wildcards import matches
from catalog.models import CaseResult, KnownIssue, Run, Upload
from catalog.queries.case_index import CaseIndex, CasePlace
from catalog.queries.comparison import Strictness, SuiteComparison, against_its_base
from catalog.queries.findings import Finding
from catalog.queries.freshness import Remembered
from runners.documents import FAILURES

RECENT_DAYS = 30  # a pull request without a build for so long is taken to be closed
MOST_RUNS = 50


@dataclass(frozen=True)
class IssueCoverage:
    """What one known issue covers now."""

    issue: KnownIssue
    failures: int  # in the matrix, that it matches
    cells: list[tuple[str, str, str]]  # the backend, domain and op of those
    excused_runs: list[Run]  # of pull requests; looked for only if it matches no failure


@dataclass(frozen=True)
class _Losses:
    """All that could fail one run's gate."""

    cases: CaseIndex
    findings: Sequence[Finding]

    def are_excused_by(self, issue: KnownIssue) -> bool:
        if self.cases.covered_by(issue):
            return True
        return any(finding.is_excused_by(issue) for finding in self.findings)


_LOSSES: Remembered[_Losses] = Remembered(2 * MOST_RUNS)


def coverages_of(issues: Iterable[KnownIssue]) -> list[IssueCoverage]:
    failing = CaseResult.objects.filter(outcome__in=FAILURES).values_list(
        "state__backend__slug", "state__suite", "op__domain__name", "op__name", "case"
    )
    index = CaseIndex(
        CasePlace(slug, suite, domain or "", op or "", case) for slug, suite, domain, op, case in failing
    )
    matched = {issue: index.covered_by(issue) for issue in issues}
    excused = _excused_runs([issue for issue, places in matched.items() if not places])
    return [
        IssueCoverage(
            issue,
            failures=len(places),
            cells=sorted({(place.slug, place.domain, place.op) for place in places if place.op}),
            excused_runs=excused.get(issue, []),
        )
        for issue, places in matched.items()
    ]


def _excused_runs(issues: Sequence[KnownIssue]) -> dict[KnownIssue, list[Run]]:
    """Returns, for each issue, the recent runs of other branches in which it excuses a loss."""
    found: dict[KnownIssue, list[Run]] = {}
    if not issues:
        return found
    for run in _latest_off_the_default_branch():
        if of_backend := [issue for issue in issues if matches(issue.backend, run.backend.slug)]:
            comparison = against_its_base(run, Strictness())
            losses = _LOSSES.get(_reports_of(comparison), partial(_losses, comparison))
            for issue in filter(losses.are_excused_by, of_backend):
                found.setdefault(issue, []).append(run)
    return found


def _latest_off_the_default_branch() -> list[Run]:
    """Returns each branch's or pipeline's last run of each suite, the latest to arrive first."""
    since = timezone.now() - timedelta(days=RECENT_DAYS)
    recent = Run.objects.standing().annotate(arrival=Max("uploads__received_at")).filter(arrival__gte=since)
    latest: dict[tuple[int, str, str | int, str], Run] = {}
    for run in recent.select_related("backend").order_by("-arrival"):
        if not run.on_default_branch:
            latest.setdefault((run.backend_id, run.suite, run.branch_or_pipeline, run.base_branch), run)
    # Each rebuild without a branch is a new pipeline, and must not crowd out the branches.
    return sorted(latest.values(), key=lambda run: not run.branch)[:MOST_RUNS]


def _reports_of(comparison: SuiteComparison) -> tuple[tuple[int, str], ...]:
    """Returns the id and digest of each report that was compared, as a cache key."""
    uploads = Upload.objects.filter(run__in=[*comparison.base.runs, *comparison.head.runs])
    return tuple(uploads.order_by("pk").values_list("pk", "digest"))


def _losses(comparison: SuiteComparison) -> _Losses:
    slug = comparison.head.backend.slug
    lost = [line for lines in comparison.lines.values() for line in lines if line.loses_a_pass]
    places = (
        CasePlace(slug, line.suite, line.domain, line.op or "", line.case)
        for lines in (lost, comparison.timing_lines["slower"])
        for line in lines
    )
    return _Losses(CaseIndex(places), [line.finding for line in comparison.finding_lines])
