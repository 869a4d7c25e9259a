"""A branch's state: its newest complete run, plus any later partial runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct

from runners.documents import (
    DEFAULT_BRANCHES,
    DEFAULT_DOMAIN,
    Determinism,
    FastMath,
    Report,
    Result,
    Timing,
    narrowing_of,
)


class CaseEvidence(Struct, frozen=True, gc=False):
    """One case's result in a branch's state."""

    result: Result
    domain: str
    partial_run: int | None  # None for the complete run, so that a new one rewrites no unchanged case


_Source = TypeVar("_Source")
BranchState = Mapping[str, CaseEvidence]
Changes = list[tuple[CaseEvidence | None, CaseEvidence | None]]  # before and after


def default_branches(configured: str) -> tuple[str, ...]:
    """Returns the names of the branch that the matrix shows.

    A report without a branch always counts: that is how workers and people at a terminal send theirs.
    """
    return ("", configured) if configured else ("", *DEFAULT_BRANCHES)


def is_default_branch(configured: str, branch: str, base_branch: str) -> bool:
    """True if a run of this branch shapes the matrix.

    What has a base branch is a pull request, whatever its own branch is called.
    """
    return not base_branch and branch in default_branches(configured)


def evidence_in(reports: Iterable[Report], partial_run: int | None = None) -> BranchState:
    """Returns the reports' results, by case. `partial_run` is their run's id, if it is a partial one."""
    state = {}
    for report in reports:
        usual_domain = report.domain or DEFAULT_DOMAIN
        for result in report.results:
            state[result.case] = CaseEvidence(result, result.domain or usual_domain, partial_run)
    return state


def after_run(state: BranchState, measured: BranchState, *, partial: bool) -> BranchState:
    """Returns the state after a run. A complete one replaces it, and a partial one only the cases it has."""
    return {**state, **measured} if partial else measured


class Observed(NamedTuple):
    """An entry of a report's determinism or fast-math section, with its domain."""

    entry: Determinism | FastMath
    domain: str

    @property
    def key(self) -> tuple[object, ...]:
        """What it is about. A later entry with the same key replaces it."""
        entry = self.entry
        about = (entry.flag,) if isinstance(entry, FastMath) else (entry.version, entry.dtype)
        return self.domain, entry.op, entry.case, *about


def observed_after(state: Sequence[Observed], reports: Sequence[Report], *, partial: bool) -> list[Observed]:
    """Returns the observations after a run.

    A case that a partial run tried again loses its earlier observation, even if it gave none this time.
    """
    new: list[Observed] = []
    for report in reports:
        new += [Observed(entry, report.domain_of(entry)) for entry in report.determinism]
        new += [Observed(entry, report.domain_of(entry)) for entry in report.fast_math]
    if not partial:
        return new
    replaced = {observed.key for observed in new}
    tried = {result.case for report in reports for result in report.results}
    kept = [old for old in state if old.key not in replaced and old.entry.case not in tried]
    return [*kept, *new]


class SoundTiming(NamedTuple):
    """The timing of a case that is not known to be wrong."""

    timing: Timing
    domain: str
    computed_as: str = ""  # the narrower type in which its result is right


def sound_timings(reports: Sequence[Report]) -> dict[str, SoundTiming]:
    """Returns the timings that mean something, by case.

    That of a wrong or failed case does not, unless a narrower type explains its result.
    """
    if not any(report.timings for report in reports):
        return {}
    results = [result for report in reports for result in report.results]
    narrowed = {result.case: result.computed_as for result in results if _is_narrowed(result)}
    outcomes = {result.case: result.outcome for result in results}
    return {
        timing.case: SoundTiming(timing, report.domain_of(timing), narrowed.get(timing.case) or "")
        for report in reports
        for timing in report.timings
        if timing.samples and (outcomes.get(timing.case, "pass") == "pass" or narrowed.get(timing.case))
    }


def _is_narrowed(result: Result) -> bool:
    return narrowing_of(result.outcome, result.message or "", result.features) == "accuracy"


def timed_after(
    state: Mapping[str, _Source], reports: Sequence[Report], new: Mapping[str, _Source], *, partial: bool
) -> dict[str, _Source]:
    """Returns the source of each case's timing after a run.

    A case that a partial run tried again loses its earlier timing, even if it has none now.
    """
    if not (partial and state):
        return dict(new)
    tried = {result.case for report in reports for result in report.results}
    return {**{case: source for case, source in state.items() if case not in tried}, **new}


def changed_cases(before: BranchState, after: BranchState) -> Changes:
    """Returns the old and the new evidence of each case that was changed, added or removed."""
    changes: Changes = []
    for case, new in after.items():
        old = before.get(case)
        if old is not new and old != new:  # the first test is the quick one, after a partial run
            changes.append((old, new))
    return changes + [(before[case], None) for case in before.keys() - after.keys()]
