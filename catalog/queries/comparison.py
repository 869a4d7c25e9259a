"""A run against its base, or against another run; a backend against another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F

from catalog.models import Backend, KnownIssue, Run
from catalog.queries.timing_changes import timing_changes
from catalog.rules import differences as rules
from catalog.rules.branch_state import (
    BranchState,
    SoundTiming,
    after_run,
    default_branches,
    evidence_in,
    sound_timings,
    timed_after,
)
from catalog.rules.fault_changes import FaultChange, fault_changes
from catalog.rules.slowdowns import Shift
from runners.documents import FAILURES, Report, Result
from runners.faults.fault import Tried
from runners.json_bytes import BadDocument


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
class TimingLine:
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
class Side:
    """What is compared: some runs of one suite, the complete one first."""

    backend: Backend
    runs: Sequence[Run]

    @property
    def is_whole(self) -> bool:
        return bool(self.runs) and self.runs[0].complete and not self.runs[0].partial

    @cached_property
    def _reports(self) -> list[tuple[list[Report], bool]]:
        return [(run.reports(), run.partial) for run in self.runs]

    def state(self) -> BranchState:
        state: BranchState = {}
        for reports, partial in self._reports:
            state = after_run(state, evidence_in(reports), partial=partial)
        return state

    def timings(self) -> dict[str, SoundTiming]:
        timings: dict[str, SoundTiming] = {}
        for reports, partial in self._reports:
            timings = timed_after(timings, reports, sound_timings(reports), partial=partial)
        return timings


@dataclass(frozen=True)
class Comparison:
    suite: str
    base: Side
    head: Side
    lines: dict[str, list[Line]]  # by kind
    has_baseline: bool  # whether any of the head's cases could have lost a pass, or been slower
    still_failing: int  # cases that failed in the base too, and so cannot fail the gate
    timing_lines: dict[str, list[TimingLine]]  # slower and faster
    timings_compared: int
    timing_obstacle: str
    gates_timings: bool
    faults: Sequence[FaultChange]

    @property
    def blocking(self) -> list[Line]:
        return [line for lines in self.lines.values() for line in lines if line.blocks]

    @property
    def too_slow(self) -> list[TimingLine]:
        return [line for line in self.timing_lines["slower"] if line.blocks]

    @property
    def gate(self) -> rules.Verdict:
        is_complete = all(run.complete for run in self.head.runs)
        return rules.verdict(
            is_complete=is_complete,
            has_baseline=self.has_baseline,
            unexcused=len(self.blocking) + len(self.too_slow),
        )


def branch_side(backend: Backend, suite: str, branch: str = "", before: Run | None = None) -> Side:
    usual = default_branches(backend.default_branch)
    runs = Run.objects.standing().filter(
        backend=backend, suite=suite, branch__in=usual if branch in usual else [branch], shards_in=F("shards")
    )
    runs = (runs.before(before) if before else runs).order_by("started_at", "pk")
    whole = runs.filter(partial=False).last()
    return Side(backend, [whole, *runs.after(whole)] if whole else list(runs))


def against_its_base(run: Run, *, timings: bool = False) -> Comparison:
    """Without a base branch, that is the default one."""
    return compare(
        run.suite,
        branch_side(run.backend, run.suite, run.base_branch, run),
        Side(run.backend, [run]),
        timings=timings,
    )


def comparisons(base: str, head: str, suite: str = "", *, timings: bool = False) -> list[Comparison]:
    """Each side is a run's number or a backend's slug. Backends are compared in each suite they share."""
    new = _named("head", head)
    if isinstance(new, Run) and not base:
        return [against_its_base(new, timings=timings)]
    old = _named("base", base)
    suites = [each.suite for each in (new, old) if isinstance(each, Run)][:1]
    if isinstance(old, Backend) and isinstance(new, Backend):
        ours, theirs = (set(each.states.values_list("suite", flat=True)) for each in (old, new))
        suites = sorted(each for each in ours & theirs if suite in ("", each))
        if not suites:
            raise BadDocument("suite", f"{old} and {new} have no {'such ' * bool(suite)}suite in common.")

    def side(chosen: Run | Backend, name: str) -> Side:
        return Side(chosen.backend, [chosen]) if isinstance(chosen, Run) else branch_side(chosen, name)

    return [compare(name, side(old, name), side(new, name), timings=timings) for name in suites]


def compare(suite: str, base: Side, head: Side, *, timings: bool) -> Comparison:
    """With `timings`, a slower case fails the gate too."""
    before, after = base.state(), head.state()
    found = rules.differences(before, after, is_whole=head.is_whole)
    issues = list(KnownIssue.objects.in_force())
    flaky = {case for run in (*base.runs, *head.runs) for case in run.flaky}

    def line(change: rules.Change) -> Line:
        evidence = next(filter(None, reversed(change)))
        result = evidence.result
        was, now = (each.result.outcome if each else None for each in change)
        place = (head.backend.slug, suite, evidence.domain, result.op, result.case)
        issue = next((each for each in issues if each.covers(*place)), None) if now != "pass" else None
        message = (result.message or "") if change.after else ""
        facts = (evidence.domain, result.op, result.dtype, was, now, message, result.case in flaky)
        return Line(suite, result.case, *facts, issue, change.loses_a_pass)

    def timing_line(shift: Shift, sound: SoundTiming) -> TimingLine:
        timing, domain = sound
        place = (head.backend.slug, suite, domain, timing.op, timing.case)
        issue = next((each for each in issues if each.covers(*place)), None) if shift.ratio > 1 else None
        figures = (shift.before, shift.after, shift.ratio, shift.threshold)
        blocks = timings and shift.ratio > 1 and issue is None
        return TimingLine(suite, timing.case, domain, timing.op, timing.dtype, *figures, issue, blocks)

    has_baseline = bool(before.keys() & after.keys()) or any(each.loses_a_pass for each in found.missing)
    changes = timing_changes(base.runs, head.runs, head.timings())
    shifted = sorted((timing_line(*each) for each in changes.shifted), key=lambda each: each.ratio)
    return Comparison(
        suite,
        base,
        head,
        {kind: list(map(line, getattr(found, kind))) for kind in rules.KINDS},
        has_baseline or bool(timings and changes.compared),
        found.still_failing,
        {
            "slower": [each for each in reversed(shifted) if each.ratio > 1],
            "faster": [each for each in shifted if each.ratio < 1],
        },
        changes.compared,
        changes.obstacle,
        gates_timings=timings,
        faults=_fault_changes(suite, head, before, after) if has_baseline else [],
    )


def _fault_changes(suite: str, head: Side, before: BranchState, after: BranchState) -> list[FaultChange]:
    def tried(state: BranchState) -> list[Tried]:
        return [Tried.of(suite, evidence.domain, evidence.result) for evidence in state.values()]

    def failures(state: BranchState) -> dict[str, Result]:
        return {
            case: evidence.result for case, evidence in state.items() if evidence.result.outcome in FAILURES
        }

    whole = after_run(before, after, partial=not head.is_whole)
    if failures(before) == failures(whole):
        return []
    return fault_changes(head.backend.slug, tried(before), tried(whole))


def run_numbered(text: str) -> Run | None:
    is_number = text.isascii() and text.isdecimal() and len(text) < 10
    return Run.objects.select_related("backend").filter(pk=text).first() if is_number else None


def _named(place: str, name: str) -> Run | Backend:
    if found := run_numbered(name) or Backend.objects.filter(slug=name.replace("\0", "")).first():
        return found
    raise BadDocument(place, f"{name[:100]!r} is neither a run's number nor a backend's slug.")
