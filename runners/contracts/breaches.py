"""The contracts that one report shows to be broken. It needs no server."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from runners.contracts.contract import CHOICES, READ_ONLY, Contract
from runners.contracts.costs import Cost, costs_by_op, is_two_classes_away, timed_of
from runners.documents import Determinism, Report

_STRONGEST_FIRST = CHOICES["determinism"]


def broken_contracts(report: Report, contracts: Mapping[str, Contract]) -> list[str]:
    """Returns a sentence for each op, type and broken promise. `contracts` are by op."""
    races = broken_by_repeats(report.determinism, contracts)
    return [*_side_effects(report, contracts), *races, *_costs(report, contracts)]


def costs_in(report: Report) -> list[tuple[str, Cost]]:
    """Returns each op with its cost, once for each type."""
    return list(costs_by_op([timed for timing in report.timings if (timed := timed_of(timing))]))


def _side_effects(report: Report, contracts: Mapping[str, Contract]) -> Iterator[str]:
    changes = Counter((result.op or "", result.dtype) for result in report.results if result.inputs_changed)
    for (op, dtype), count in changes.items():
        promise = contracts.get(op, Contract()).side_effect
        if promise in READ_ONLY:
            yield f"{op} is {promise} by contract, and in {dtype} it changed an input in {count} case(s)."


def broken_by_repeats(observed: Iterable[Determinism], contracts: Mapping[str, Contract]) -> Iterator[str]:
    """Yields a sentence for each op and type that is less deterministic than its contract says."""
    told = set()
    for seen in observed:
        promise = contracts.get(seen.op, Contract()).determinism
        is_weaker = promise and _STRONGEST_FIRST.index(seen.observed_class) > _STRONGEST_FIRST.index(promise)
        if is_weaker and (seen.op, seen.dtype) not in told:
            told.add((seen.op, seen.dtype))
            measured = f"in {seen.dtype} it is {seen.observed_class}"
            yield f"{seen.op} is {promise} by contract, and {measured}. {seen.detail}"


def _costs(report: Report, contracts: Mapping[str, Contract]) -> Iterator[str]:
    for op, cost in costs_in(report):
        hint = contracts.get(op, Contract()).cost_hint
        # An op that is quicker than its hint breaks no promise.
        if hint == "Cheap" and is_two_classes_away(cost.name, hint):
            yield f"{op} is {hint} by contract, and in {cost.timed.dtype} it is {cost.sentence}"
