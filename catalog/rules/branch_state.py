"""A branch's state: its newest complete run, plus any later partial runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runners.documents import DEFAULT_BRANCHES, Determinism, FastMath, Report, Result


class Evidence(NamedTuple):
    result: Result
    domain: str
    partial_run: int | None  # None for the complete run, so that a new one rewrites no unchanged case


BranchState = Mapping[str, Evidence]


def default_branches(configured: str) -> tuple[str, ...]:
    """A report without a branch always counts: that is how workers and people at a terminal send theirs."""
    return ("", configured) if configured else ("", *DEFAULT_BRANCHES)


def after_run(state: BranchState, evidence: Iterable[Evidence], *, partial: bool) -> BranchState:
    measured = {each.result.case: each for each in evidence}
    return {**state, **measured} if partial else measured


class Observed(NamedTuple):
    entry: Determinism | FastMath
    domain: str

    @property
    def key(self) -> tuple[str | None, ...]:
        entry = self.entry
        about = (entry.flag,) if isinstance(entry, FastMath) else (None, entry.dtype)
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


def outcome_changes(before: BranchState, after: BranchState) -> list[tuple[Evidence, Evidence]]:
    """A case seen for the first time has not changed."""
    return [
        (before[case], now)
        for case, now in after.items()
        if case in before and before[case].result.outcome != now.result.outcome
    ]
