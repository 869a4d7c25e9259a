"""The states that a backend's ops have been in, from the changes in each of its suites."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple

from catalog.rules.cells import State, measured_state
from runners.documents import OUTCOMES

# The outcomes that an op's cases have in a suite, one bit each, are all that its state depends on.
BITS: Mapping[str, int] = {outcome: 1 << index for index, outcome in enumerate(OUTCOMES)}


class Turn(NamedTuple):
    """From this run on, the op's cases in this suite have these outcomes."""

    run: int
    suite: Hashable
    op: int
    outcomes: int


class Step(NamedTuple):
    run: int
    changed: Mapping[int, State]  # by op
    counts: Mapping[State, int]  # of all ops that have had a case


@cache
def state_of(outcomes: int) -> State:
    return measured_state({outcome: 1 for outcome, bit in BITS.items() if outcomes & bit})


def steps(turns: Iterable[Turn]) -> Iterator[Step]:
    """Takes turns in the order of their runs, and gives the runs at which some op changed state."""
    by_suite: dict[int, dict[Hashable, int]] = defaultdict(dict)
    states: dict[int, State] = {}
    for run, together in groupby(turns, lambda turn: turn.run):
        changed = {}
        for turn in together:
            by_suite[turn.op][turn.suite] = turn.outcomes
            merged = 0
            for outcomes in by_suite[turn.op].values():
                merged |= outcomes
            if (state := state_of(merged)) != states.get(turn.op, "untested"):
                changed[turn.op] = states[turn.op] = state
        if changed:
            yield Step(run, changed, Counter(states.values()))
