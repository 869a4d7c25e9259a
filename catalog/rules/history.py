"""The states that a backend's ops have been in, from the changes in each of its suites."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from catalog.rules.cells import State, measured_state
from catalog.rules.support import Sign, Support, support_of
from catalog.rules.versions import tried_version
from runners.documents import OUTCOMES

# The outcomes that an op's cases have in a suite, one bit each, are all that its measured state depends on.
BITS: Mapping[str, int] = {outcome: 1 << index for index, outcome in enumerate(OUTCOMES)}

# A type, the version and the opset that cases state, and the signs that those cases have from now on.
SignChange = tuple[str, int | None, int | None, Sequence[Sign]]


class Turn(NamedTuple):
    """A change in one op's cases in one suite.

    From this run on they have these outcomes, and these signs have changed.
    """

    run: int
    suite: Hashable
    op: int
    outcomes: int
    signs: Sequence[SignChange]


class OpState(NamedTuple):
    """What an op's cases say at one time."""

    measured: State
    supports: Mapping[str, Support]  # by type, without the untested ones


_NO_EVIDENCE = OpState("untested", {})


class HistoryStep(NamedTuple):
    """A run at which some ops changed their state."""

    run: int
    changed: Mapping[int, tuple[OpState, OpState]]  # by op: before and after


@cache
def state_of(outcomes: int) -> State:
    """Returns the measured state for a set of outcomes, given as `BITS`."""
    return measured_state({outcome: 1 for outcome, bit in BITS.items() if outcomes & bit})


def steps(turns: Iterable[Turn], versions: Mapping[int, tuple[int, ...]]) -> Iterator[HistoryStep]:
    """Takes turns in the order of their runs, and gives the runs at which some op changed.

    `versions` are those that each op has.
    """
    ops = {op: _OpEvidence(numbers) for op, numbers in versions.items()}
    for run, together in groupby(turns, lambda turn: turn.run):
        changed = {}
        for turn in together:
            evidence = ops[turn.op]
            before = evidence.state
            evidence.apply(turn)
            if evidence.state != before:
                changed[turn.op] = before, evidence.state
        if changed:
            yield HistoryStep(run, changed)


class _OpEvidence:
    """One op's outcomes and signs, over all suites."""

    def __init__(self, versions: tuple[int, ...]) -> None:
        self.state = _NO_EVIDENCE
        self._versions = versions
        self._outcomes: dict[Hashable, int] = {}
        self._signs: dict[str, dict[tuple[Hashable, int | None, int | None], Sequence[Sign]]] = {}

    def apply(self, turn: Turn) -> None:
        self._outcomes[turn.suite] = turn.outcomes
        outcomes = 0
        for of_suite in self._outcomes.values():
            outcomes |= of_suite
        for dtype, version, opset, signs in turn.signs:
            self._signs.setdefault(dtype, {})[turn.suite, version, opset] = signs
        supports = dict(self.state.supports)
        for dtype in {dtype for dtype, *_ in turn.signs}:
            supports[dtype] = self._support(dtype)
        tested = {dtype: support for dtype, support in supports.items() if support != "untested"}
        self.state = OpState(state_of(outcomes), tested)

    def _support(self, dtype: str) -> Support:
        by_version: dict[int | None, set[Sign]] = defaultdict(set)
        for (_, version, opset), signs in self._signs[dtype].items():
            by_version[tried_version(version, opset, self._versions)].update(signs)
        return support_of(by_version)
