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
    """One case in the base and in the head. One side may lack it."""

    before: CaseEvidence | None
    after: CaseEvidence | None

    @property
    def latest(self) -> CaseEvidence:
        return next(filter(None, reversed(self)))

    @property
    def loses_a_pass(self) -> bool:
        """True if it passed and no longer does. Skipping a case loses its pass as surely as deleting it."""
        if self.before is None and OUTSIDE_TESTS in self.latest.result.case:
            return self.latest.result.outcome in FAILURES  # the base lacks it because that group was sound
        return _passes(self.before) and not _passes(self.after)


def _passes(evidence: CaseEvidence | None) -> bool:
    return evidence is not None and evidence.result.outcome == "pass"


@dataclass
class Differences:
    """The cases that differ between a base and a head, by kind."""

    regressions: list[Change] = field(default_factory=list)
    fixes: list[Change] = field(default_factory=list)
    added: list[Change] = field(default_factory=list)
    missing: list[Change] = field(default_factory=list)
    still_failing: int = 0


def differences(
    base: Mapping[str, CaseEvidence], head: Mapping[str, CaseEvidence], *, is_whole: bool
) -> Differences:
    """Compares the head with the base, case by case.

    Only a head that `is_whole`, and so neither partial nor short of a shard, can miss a case.
    """
    found = Differences()
    for case in sorted(base.keys() | head.keys() if is_whole else head):
        before, after = base.get(case), head.get(case)
        change = Change(before, after)
        if before is None:
            found.added.append(change)
        elif after is None:
            found.missing.append(change)
        elif change.loses_a_pass:
            found.regressions.append(change)
        elif _passes(after) and not _passes(before):
            found.fixes.append(change)
        elif after.result.outcome in FAILURES:
            found.still_failing += 1
    return found


def verdict(*, is_complete: bool, has_baseline: bool, unexcused: int) -> GateVerdict:
    """Returns the gate's verdict on one run. `unexcused` counts what counts against it."""
    if not is_complete:
        return "incomplete"
    if unexcused:
        return "fail"
    return "pass" if has_baseline else "no-baseline"


def overall(verdicts: Iterable[GateVerdict]) -> GateVerdict:
    """Returns the worst verdict among the runs of one key. With none, the gate is still waiting."""
    found = set(verdicts)
    worst_first: tuple[GateVerdict, ...] = ("incomplete", "fail", "no-baseline", "pass")
    return next((candidate for candidate in worst_first if candidate in found), "incomplete")


def flips(first: Mapping[str, str], second: Mapping[str, str]) -> set[str]:
    """Returns the cases that pass on one side and fail on the other, from their outcomes by case.

    A refusal or a skip is no flip: it comes from the host or the settings.
    """
    changed = (case for case, outcome in first.items() if second.get(case, outcome) != outcome)
    return {case for case in changed if _is_flip({first[case], second[case]})}


def _is_flip(outcomes: set[str]) -> bool:
    return "pass" in outcomes and not outcomes.isdisjoint(FAILURES)
