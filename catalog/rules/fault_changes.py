"""Which faults are new, larger or fixed, between two sets of results."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from runners.faults.fault import Fault, Tried, most_urgent_first, smallest
from runners.faults.grouping import faults_among
from runners.faults.symptoms import symptom_of

ChangeKind = Literal["new", "larger", "fixed"]
CHANGES: tuple[ChangeKind, ...] = get_args(ChangeKind)


class FaultChange(NamedTuple):
    """A fault that is new, larger or fixed."""

    change: ChangeKind
    fault: Fault
    cases: Sequence[Tried]  # those that have begun to fail so, or that now pass

    @property
    def example(self) -> Tried:
        return smallest(self.cases)

    @property
    def cases_in_words(self) -> str:
        number, total = f"{len(self.cases):,}", f"{len(self.fault.cases):,}"
        words = {"new": number, "larger": f"{number} more, now {total}", "fixed": f"{number} now passing"}
        return words[self.change]


def fault_changes(backend: str, before: Sequence[Tried], after: Sequence[Tried]) -> list[FaultChange]:
    """Returns the new, the larger and the fixed faults, in that order.

    It goes by the cases, so that a fault whose cases are merely grouped anew is neither new nor fixed.
    """
    old, new = (most_urgent_first(faults_among(backend, cases)) for cases in (before, after))
    continuing = _continuing(old, new)
    changes = [*_worse(old, new, continuing), *_fixed(old, new, continuing, after)]
    return sorted(changes, key=lambda change: CHANGES.index(change.change))


def _continuing(old: Sequence[Fault], new: Sequence[Fault]) -> set[str]:
    """Returns the ids that stand for one fault on both sides.

    Unless a message says so, they must share a case.
    """
    places = {fault.id: {tried.place for tried in fault.cases} for fault in old}

    def continues(fault: Fault) -> bool:
        shares_a_case = any(tried.place in places[fault.id] for tried in fault.cases)
        return shares_a_case or fault.kind == "narrowed" or bool(symptom_of(fault.example.result).template)

    return {fault.id for fault in new if fault.id in places and continues(fault)}


def _worse(old: Sequence[Fault], new: Sequence[Fault], continuing: set[str]) -> Iterator[FaultChange]:
    """Yields the faults with cases that have begun to fail, or that fail in another way."""
    symptoms = {tried.place: symptom_of(tried.result) for fault in old for tried in fault.cases}
    for fault in new:
        begun = [tried for tried in fault.cases if symptoms.get(tried.place) != symptom_of(tried.result)]
        if begun:
            is_new = fault.id not in continuing and len(begun) == len(fault.cases)
            yield FaultChange("new" if is_new else "larger", fault, begun)


def _fixed(
    old: Sequence[Fault], new: Sequence[Fault], continuing: set[str], after: Sequence[Tried]
) -> Iterator[FaultChange]:
    """Yields the faults that are gone, and most of whose cases pass.

    A case that is now refused, skipped or missing is not fixed. A few may be left to an older fault.
    """
    outcomes = {tried.place: tried.result.outcome for tried in after}
    in_older_fault = {tried.place for fault in new if fault.id in continuing for tried in fault.cases}
    for fault in old:
        passing = [tried for tried in fault.cases if outcomes.get(tried.place) == "pass"]
        others = [tried.place for tried in fault.cases if outcomes.get(tried.place) != "pass"]
        if fault.id not in continuing and len(passing) > len(others) and in_older_fault.issuperset(others):
            yield FaultChange("fixed", fault, passing)
