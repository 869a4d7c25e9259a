"""A branch's state: its newest complete run, plus any later partial runs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from runners.documents import DEFAULT_BRANCHES, Result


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


def outcome_changes(before: BranchState, after: BranchState) -> list[tuple[Evidence, Evidence]]:
    """A case seen for the first time has not changed."""
    return [
        (before[case], now)
        for case, now in after.items()
        if case in before and before[case].result.outcome != now.result.outcome
    ]
