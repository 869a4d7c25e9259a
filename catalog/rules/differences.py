"""How two sets of results differ, and what a gate makes of that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from catalog.rules.branch_state import CaseEvidence
from runners.documents import FAILURES, OUTSIDE_TESTS

GateVerdict = Literal["pass", "fail", "no-baseline", "incomplete"]
KINDS = ("regressions", "fixes", "added", "missing")
TIMING_KINDS = ("slower", "faster")


class Change(NamedTuple):
    before: CaseEvidence | None
    after: CaseEvidence | None

    @property
    def latest(self) -> CaseEvidence:
        return next(filter(None, reversed(self)))

    @property
    def loses_a_pass(self) -> bool:
        """Skipping a case loses its pass as surely as deleting it does."""
        if self.before is None and OUTSIDE_TESTS in self.latest.result.case:
            return self.latest.result.outcome in FAILURES  # the base lacks it because that group was sound
        was, now = (each is not None and each.result.outcome == "pass" for each in self)
        return was and not now


@dataclass
class Differences:
    regressions: list[Change] = field(default_factory=list)
    fixes: list[Change] = field(default_factory=list)
    added: list[Change] = field(default_factory=list)
    missing: list[Change] = field(default_factory=list)
    still_failing: int = 0


def differences(
    base: Mapping[str, CaseEvidence], head: Mapping[str, CaseEvidence], *, is_whole: bool
) -> Differences:
    """Only a head that `is_whole`, and so neither partial nor short of a shard, can miss a case."""
    found = Differences()
    for case in sorted(base.keys() | head.keys() if is_whole else head):
        change = Change(before := base.get(case), after := head.get(case))
        if before is None or after is None:
            (found.added if before is None else found.missing).append(change)
        elif change.loses_a_pass:
            found.regressions.append(change)
        elif after.result.outcome == "pass" != before.result.outcome:
            found.fixes.append(change)
        elif after.result.outcome in FAILURES:
            found.still_failing += 1
    return found


def verdict(*, is_complete: bool, has_baseline: bool, unexcused: int) -> GateVerdict:
    if not is_complete:
        return "incomplete"
    return "fail" if unexcused else "pass" if has_baseline else "no-baseline"


def overall(verdicts: Iterable[GateVerdict]) -> GateVerdict:
    """Of the runs of one key. With none, it is still waiting."""
    found = set(verdicts)
    worst_first: tuple[GateVerdict, ...] = ("incomplete", "fail", "no-baseline", "pass")
    return next((each for each in worst_first if each in found), "incomplete")


def flips(one: Mapping[str, str], other: Mapping[str, str]) -> set[str]:
    """Takes outcomes by case. A refusal or a skip is no flip: it comes from the host or the settings."""
    changed = (case for case, outcome in one.items() if other.get(case, outcome) != outcome)
    return {case for case in changed if "pass" in (pair := {one[case], other[case]}) and pair & set(FAILURES)}
