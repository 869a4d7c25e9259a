"""The cases behind a number, worst first, each with the command that reproduces it."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Case, QuerySet, Sum, When

from catalog.models import Backend, CaseResult, KnownIssue, Op, Run, Tally
from catalog.queries.evidence import evidence_frame, versions_of
from catalog.queries.filters import Filters
from catalog.queries.history import flaky_cases
from runners.documents import FAILURES, Outcome, Result
from runners.suites import DEFAULT_SUITE

WORST_FIRST: tuple[Outcome, ...] = (*FAILURES, "unsupported", "fallback", "skipped", "pass")


@dataclass(frozen=True)
class ShownCase:
    result: CaseResult | Result
    domain: str
    op: str | None
    run: Run
    flaky: bool = False
    known_issue: KnownIssue | None = None

    @property
    def command(self) -> str | None:
        # The options include the adapter's own defaults, which would otherwise make another slug.
        name = [f"--name={self.run.backend.slug}"] if self.run.options else []
        return self._command("run", f"--case={self.result.case}", *name)

    @property
    def bug_report_command(self) -> str | None:
        is_plain = not self.result.case.startswith("-")
        return self._command("reproduce", self.result.case) if is_plain else None

    @property
    def constants(self) -> str:
        names = self.result.constants
        return names if isinstance(names, str) else ", ".join(names)

    def _command(self, verb: str, *words: str) -> str | None:
        """None for a report that our runner did not make."""
        run = self.run
        if not run.runner or run.runner.startswith("-"):
            return None
        suite = [] if run.suite == DEFAULT_SUITE else [f"--suite={run.suite}"]
        options = [f"--option={key}={value}" for key, value in run.options.items()]
        return shlex.join(["opmatrix", verb, run.runner, *words, *suite, *options])


def current_cases(
    backend: Backend, filters: Filters, outcome: str, op: Op | None = None
) -> QuerySet[CaseResult]:
    cases = CaseResult.objects.filter(state__backend=backend)
    if op:
        cases = cases.filter(op=op)
        kept = evidence_frame(cases, filters, versions_of(Op.objects.filter(pk=op.pk)))
        cases = cases.filter(pk__in=kept["id"].tolist())
    elif filters.suite:
        cases = cases.filter(state__suite=filters.suite)
    if outcome:
        cases = cases.filter(outcome=outcome)
    severity = Case(*(When(outcome=each, then=rank) for rank, each in enumerate(WORST_FIRST)))
    return cases.select_related("op__domain", "partial_run__backend", "state__base_run__backend").order_by(
        "lowered", severity, "case"
    )


def shown(backend: Backend, cases: Iterable[CaseResult]) -> list[ShownCase]:
    flaky, issues = flaky_cases(backend), list(KnownIssue.objects.in_force())
    return [
        _shown(
            case,
            case.op.domain.name if case.op else "",
            case.op.name if case.op else None,
            run,
            (run.suite, case.case) in flaky,
            issues,
        )
        for case in cases
        if (run := case.partial_run or case.state.base_run)
    ]


def _shown(
    result: CaseResult | Result,
    domain: str,
    op: str | None,
    run: Run,
    flaky: bool,
    issues: Sequence[KnownIssue],
) -> ShownCase:
    covering = (each for each in issues if each.covers(run.backend.slug, domain, op, result.case))
    return ShownCase(
        result, domain, op, run, flaky, next(covering, None) if result.outcome in FAILURES else None
    )


def cases_of_run(run: Run, outcome: str, *, unmapped: bool = False) -> Sequence[ShownCase]:
    flaky, issues = set(run.flaky), list(KnownIssue.objects.in_force())
    cases = [
        _shown(result, report.domain_of(result), result.op, run, result.case in flaky, issues)
        for report in run.reports()
        for result in report.results
        if outcome in ("", result.outcome) and not (unmapped and result.op)
    ]
    ranks: dict[str, int] = {each: rank for rank, each in enumerate(WORST_FIRST)}
    return sorted(cases, key=lambda case: (case.result.lowered, ranks[case.result.outcome], case.result.case))


def outcomes_by_suite(backend: Backend) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    tallies = Tally.objects.filter(state__backend=backend).values_list("state__suite", "outcome")
    for suite, outcome, count in tallies.annotate(cases=Sum("count")):
        counts.setdefault(suite, {})[outcome] = count
    return counts
