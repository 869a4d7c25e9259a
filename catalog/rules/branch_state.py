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
    result: Result
    domain: str
    partial_run: int | None  # None for the complete run, so that a new one rewrites no unchanged case


_Source = TypeVar("_Source")
BranchState = Mapping[str, CaseEvidence]
Changes = list[tuple[CaseEvidence | None, CaseEvidence | None]]  # before and after


def default_branches(configured: str) -> tuple[str, ...]:
    """A report without a branch always counts: that is how workers and people at a terminal send theirs."""
    return ("", configured) if configured else ("", *DEFAULT_BRANCHES)


def is_default_branch(configured: str, branch: str, base_branch: str) -> bool:
    """What has a base branch is a pull request, whatever its own branch is called."""
    return not base_branch and branch in default_branches(configured)


def evidence_in(reports: Iterable[Report], partial_run: int | None = None) -> BranchState:
    return {
        each.case: CaseEvidence(each, each.domain or usual, partial_run)
        for report in reports
        for usual in [report.domain or DEFAULT_DOMAIN]
        for each in report.results
    }


def after_run(state: BranchState, measured: BranchState, *, partial: bool) -> BranchState:
    return {**state, **measured} if partial else measured


class Observed(NamedTuple):
    entry: Determinism | FastMath
    domain: str

    @property
    def key(self) -> tuple[object, ...]:
        entry = self.entry
        about = (entry.flag,) if isinstance(entry, FastMath) else (entry.version, entry.dtype)
        return self.domain, entry.op, entry.case, *about


def observed_after(state: Sequence[Observed], reports: Sequence[Report], *, partial: bool) -> list[Observed]:
    """A case that a partial run tried again loses its earlier observation, even if it gave none this time."""
    new = [
        Observed(entry, report.domain_of(entry))
        for report in reports
        for entries in (report.determinism, report.fast_math)
        for entry in entries
    ]
    if not partial:
        return new
    keys, cases = {each.key for each in new}, {result.case for report in reports for result in report.results}
    return [*(each for each in state if each.key not in keys and each.entry.case not in cases), *new]


class SoundTiming(NamedTuple):
    timing: Timing
    domain: str
    computed_as: str = ""  # the narrower type in which its result is right


def sound_timings(reports: Sequence[Report]) -> dict[str, SoundTiming]:
    """By case. The time of a wrong or failed case means nothing, unless a narrower type explains it."""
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
    """A case that a partial run tried again loses its earlier timing, even if it has none now."""
    if not (partial and state):
        return dict(new)
    tried = {result.case for report in reports for result in report.results}
    return {**{case: each for case, each in state.items() if case not in tried}, **new}


def changed_cases(before: BranchState, after: BranchState) -> Changes:
    earlier = before.get
    changed: Changes = [
        (then, now) for case, now in after.items() if (then := earlier(case)) is not now and then != now
    ]
    return changed + [(before[case], None) for case in before.keys() - after.keys()]
