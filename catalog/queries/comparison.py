"""Compares a run with its base or with another run, and a backend with another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from catalog.models import Backend, Job, KnownIssue, Run
from catalog.queries.baselines import Baseline, baseline_of
from catalog.queries.case_index import CaseIndex, CasePlace
from catalog.queries.findings import Finding
from catalog.queries.new_findings import Suites, new_findings
from catalog.queries.sides import Side, run_or_backend, side_of
from catalog.queries.timing_changes import TimingChanges, timing_changes
from catalog.rules import differences as rules
from catalog.rules.branch_state import BranchState
from catalog.rules.fault_changes import FaultChange, fault_changes
from catalog.rules.suite_evidence import SuiteEvidence, last_results
from runners.common.json_bytes import BadDocument
from runners.documents import FAILURES, Result, Timing
from runners.faults.fault import Tried


@dataclass(frozen=True)
class Strictness:
    """What fails a gate besides a lost pass."""

    timings: bool = False  # a slower case
    findings: bool = False  # a new finding


@dataclass(frozen=True)
class Line:
    """One case that differs."""

    suite: str
    case: str
    domain: str
    op: str | None
    dtype: str | None
    before: str | None
    after: str | None
    message: str
    flaky: bool
    known_issue: KnownIssue | None
    loses_a_pass: bool

    @property
    def blocks(self) -> bool:
        return self.loses_a_pass and self.known_issue is None


@dataclass(frozen=True)
class TimingChangeLine:
    """One case whose time has changed."""

    suite: str
    case: str
    domain: str
    op: str | None
    dtype: str | None
    before: float
    after: float
    ratio: float
    threshold: float
    known_issue: KnownIssue | None
    blocks: bool


@dataclass(frozen=True)
class FindingLine:
    """One finding that the base lacks."""

    finding: Finding
    known_issue: KnownIssue | None
    blocks: bool


@dataclass(frozen=True)
class SuiteComparison:
    """How the head differs from the base in one suite. It has a `baseline` if it is a gate's."""

    suite: str
    base: Side
    head: Side
    strictness: Strictness
    baseline: Baseline | None = None

    @property
    def gate(self) -> rules.GateVerdict:
        is_complete = all(run.complete for run in self.head.runs) and not self.job_out_of_time
        return rules.verdict(is_complete=is_complete, has_baseline=self.has_baseline, unexcused=self.lost)

    @cached_property
    def job_out_of_time(self) -> Job | None:
        """The job whose deadline made the head partial. Nobody chose the cases that it left out."""
        return Job.out_of_time_among(self.head.runs)

    @property
    def lost(self) -> int:
        """How many things fail the gate."""
        return len(self.blocking) + len(self.too_slow) + len(self.blocking_findings)

    @property
    def blocking(self) -> list[Line]:
        return [line for lines in self.lines.values() for line in lines if line.blocks]

    @property
    def too_slow(self) -> list[TimingChangeLine]:
        return [line for line in self.timing_lines["slower"] if line.blocks]

    @property
    def blocking_findings(self) -> list[FindingLine]:
        return [line for line in self.finding_lines if line.blocks]

    @cached_property
    def has_baseline(self) -> bool:
        """True if the head could have lost a pass, or been slower."""
        has_passes = self.has_shared_cases and bool(self._before.with_outcome("pass"))
        return has_passes or bool(self.strictness.timings and self.timing_changes.compared)

    @cached_property
    def has_shared_cases(self) -> bool:
        is_shared = not self._before.cases.keys().isdisjoint(self.head.evidence.cases)
        return is_shared or any(change.loses_a_pass for change in self._differences.missing)

    @property
    def still_failing(self) -> int:
        """How many cases failed in the base too, and so cannot fail the gate."""
        return self._differences.still_failing

    @cached_property
    def skipped_by_base(self) -> SuiteEvidence:
        """The last results of the cases that the base skips, which stand in for its skips."""
        if self.baseline is None:
            return SuiteEvidence()
        return last_results(self.base.evidence, self.head.evidence, self.baseline.runs_newest_first())

    @cached_property
    def lines(self) -> dict[str, list[Line]]:
        """The cases that differ, by the kind of difference."""
        changes = {kind: getattr(self._differences, kind) for kind in rules.KINDS}
        not_passing = (change for kind in rules.KINDS if kind != "fixes" for change in changes[kind])
        issues = self._issues_by_case((change.latest.domain, change.latest.result) for change in not_passing)
        flaky = {case for run in (*self.base.runs, *self.head.runs) for case in run.flaky}

        def line(change: rules.Change) -> Line:
            domain, result = change.latest.domain, change.latest.result
            was, now = (evidence.result.outcome if evidence else None for evidence in change)
            return Line(
                suite=self.suite,
                case=result.case,
                domain=domain,
                op=result.op,
                dtype=result.dtype,
                before=was,
                after=now,
                message=(result.message or "") if change.after else "",
                flaky=result.case in flaky,
                known_issue=issues.get(result.case) if now != "pass" else None,
                loses_a_pass=change.loses_a_pass,
            )

        return {kind: list(map(line, changes[kind])) for kind in rules.KINDS}

    @cached_property
    def timing_changes(self) -> TimingChanges:
        return timing_changes(self.base.runs, self.head.runs, self.head.evidence.timings)

    @cached_property
    def timing_lines(self) -> dict[str, list[TimingChangeLine]]:
        """The `slower` and the `faster` cases, each with the largest change first."""
        shifted = sorted(self.timing_changes.shifted, key=lambda pair: pair[0].ratio)
        issues = self._issues_by_case(
            (sound.domain, sound.timing) for shift, sound in shifted if shift.ratio > 1
        )
        lines = [
            TimingChangeLine(
                suite=self.suite,
                case=timing.case,
                domain=domain,
                op=timing.op,
                dtype=timing.dtype,
                before=shift.before,
                after=shift.after,
                ratio=shift.ratio,
                threshold=shift.threshold,
                known_issue=issues.get(timing.case),
                blocks=self.strictness.timings and shift.ratio > 1 and timing.case not in issues,
            )
            for shift, (timing, domain, _) in shifted
        ]
        return {
            "slower": [line for line in reversed(lines) if line.ratio > 1],
            "faster": [line for line in lines if line.ratio < 1],
        }

    @cached_property
    def finding_lines(self) -> list[FindingLine]:
        """The new findings.

        There are none between two backends, or where the base has no run in any suite.
        """
        backend = self.head.backend
        if self.base.backend != backend or not (self.base.runs or self._other_suites):
            return []
        findings = new_findings(backend, self.suite, self._before, self._after, lambda: self._other_suites)
        lines = []
        for finding in findings:
            issue = next((issue for issue in self._issues if finding.is_excused_by(issue)), None)
            lines.append(FindingLine(finding, issue, blocks=self.strictness.findings and issue is None))
        return lines

    @cached_property
    def faults(self) -> Sequence[FaultChange]:
        """The faults that are new, larger or fixed."""
        before, after = self._before.cases, self._after.cases
        if not self.has_shared_cases or _failures(before) == _failures(after):
            return []
        return fault_changes(self.head.backend.slug, _tried(self.suite, before), _tried(self.suite, after))

    @cached_property
    def _before(self) -> SuiteEvidence:
        """The base, with earlier results standing in for its skips and its starved timings."""
        before = self.base.evidence.updated(self.skipped_by_base)
        return before.with_stand_ins(self.timing_changes.last_unstarved)

    @cached_property
    def _after(self) -> SuiteEvidence:
        """The base as the head would leave it."""
        return self.head.evidence if self.head.evidence.is_whole else self.head.on_top_of(self._before)

    @cached_property
    def _differences(self) -> rules.Differences:
        head = self.head.evidence
        return rules.differences(self._before.cases, head.cases, is_whole=head.is_whole)

    @cached_property
    def _other_suites(self) -> Suites:
        others = self.baseline.in_other_suites() if self.baseline else []
        return {baseline.side.runs[0].suite: baseline.side.evidence for baseline in others}

    @cached_property
    def _issues(self) -> list[KnownIssue]:
        return list(KnownIssue.objects.in_force())

    def _issues_by_case(self, cases: Iterable[tuple[str, Result | Timing]]) -> dict[str, KnownIssue]:
        """Finds a known issue for each case that has one. A case comes with its domain."""
        slug = self.head.backend.slug
        index = CaseIndex(
            CasePlace(slug, self.suite, domain, case.op or "", case.case) for domain, case in cases
        )
        return {place.case: issue for place, issue in index.first_issues(self._issues).items()}


def against_its_base(run: Run, strictness: Strictness) -> SuiteComparison:
    """Compares the run with the baseline that a gate chooses for it."""
    baseline = baseline_of(run)
    return SuiteComparison(run.suite, baseline.side, side_of(run, run.suite), strictness, baseline)


def comparisons(base: str, head: Run | Backend, suite: str, strictness: Strictness) -> list[SuiteComparison]:
    """Compares `head` with the run or backend that `base` names, in each suite that they share.

    An empty `base` is a run's own baseline.
    """
    if isinstance(head, Run) and not base:
        return [against_its_base(head, strictness)]
    if not base:
        raise BadDocument("base", f"{head} is a backend, and has no baseline of its own. Name both sides.")
    old = run_or_backend("base", base)
    if isinstance(head, Run):
        suites = [head.suite]
    elif isinstance(old, Run):
        suites = [old.suite]
    else:
        suites = _shared_suites(old, head, suite)
    return [SuiteComparison(name, side_of(old, name), side_of(head, name), strictness) for name in suites]


def _shared_suites(base: Backend, head: Backend, wanted: str) -> list[str]:
    """Returns the suites that both have run, or only the `wanted` one. Refuses if there is none."""
    ours, theirs = (set(backend.states.values_list("suite", flat=True)) for backend in (base, head))
    suites = sorted(name for name in ours & theirs if wanted in ("", name))
    if not suites:
        lacking = "no such suite" if wanted else "no suite"
        raise BadDocument("suite", f"{base} and {head} have {lacking} in common.")
    return suites


def _tried(suite: str, state: BranchState) -> list[Tried]:
    return [Tried.of(suite, evidence.domain, evidence.result) for evidence in state.values()]


def _failures(state: BranchState) -> dict[str, Result]:
    return {case: evidence.result for case, evidence in state.items() if evidence.result.outcome in FAILURES}
