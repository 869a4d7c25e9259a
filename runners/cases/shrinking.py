"""Walks from a failing case to the smallest one that fails in the same way."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from msgspec import structs

from runners.cases.case import Case, Verdict
from runners.errors import CannotDo

_BUDGET = 200  # in tries that cost 1. Counted and not timed, so that every host stops at the same case
_PASSES = 2  # since a later step may make room for an earlier one
_COSTS: Mapping[str, int] = {"crash": 10, "timeout": 70}  # a new process; a whole deadline
_STEPS_IN_A_NAME = re.compile(r"(\+\d{1,6})+$")


class Shrinkable(Protocol):
    """A failing case, in a form that can be made smaller."""

    def as_case(self, original: Case) -> Case:
        """Returns it as a case with the original's name, and its own features and payload."""

    def describe(self) -> str:
        """Describes all of it, for a reader who has only the message."""

    def steps(self) -> Sequence["Step"]:
        """Returns the steps to smaller ones, those that gain most first. They are the same on any host."""


class Step(NamedTuple):
    """One change that makes a case smaller."""

    name: str  # says what it changes, so that no pass tries that twice
    take: Callable[[], Shrinkable | None]  # None if it leads to no legal case


class Shrunk(NamedTuple):
    """The smallest failing case so far, and the steps that led to it."""

    smallest: Shrinkable
    verdict: Verdict
    path: tuple[int, ...] = ()  # the number of each step taken, among those on offer


def shrink(
    start: Shrunk, judge: Callable[[Shrinkable], Verdict], is_same_failure: Callable[[Verdict], bool]
) -> Shrunk:
    """Takes each step after which the case still fails in the same way, until the budget is spent."""
    best = start
    budget = _BUDGET
    for _ in range(_PASSES):
        before = best
        tried: set[str] = set()
        waiting = deque(enumerate(best.smallest.steps()))
        while waiting and budget > 0:
            number, step = waiting.popleft()
            if step.name in tried:
                continue
            tried.add(step.name)
            if smaller := _taken(step):
                verdict = judge(smaller)
                budget -= _COSTS.get(verdict.outcome, 1)
                if is_same_failure(verdict):
                    best = Shrunk(smaller, verdict, (*best.path, number))
                    waiting = deque(enumerate(smaller.steps()))
        if best is before:
            break
    return best


def _taken(step: Step) -> Shrinkable | None:
    try:
        return step.take()
    except Exception:  # an odd graph may trip a reference, and that must not cost the run
        return None


def name_with_steps(name: str, path: Sequence[int]) -> str:
    return "+".join([name, *map(str, path)])


def with_shrunk_cases(
    names: Sequence[str],
    cases_for: Callable[[list[str]], Iterable[Case]],
    shrinkable_in: Callable[[Case], Shrinkable],
) -> Iterator[Case]:
    """Yields the cases for the names, some of which may end in steps of shrinking."""
    originals = {name: _split_steps(name) for name in names}
    for case in cases_for([original for original, _ in originals.values()]):
        yield case
        for name, (original, path) in originals.items():
            if path and original == case.name:
                yield structs.replace(_follow(shrinkable_in(case), path).as_case(case), name=name)


def _split_steps(name: str) -> tuple[str, list[int]]:
    """Splits a name into that of the case that was shrunk, and the steps taken."""
    original = _STEPS_IN_A_NAME.sub("", name)
    return original, [int(number) for number in name[len(original) :].split("+")[1:]]


def _follow(start: Shrinkable, path: Sequence[int]) -> Shrinkable:
    """Takes the numbered steps again, which needs no backend."""
    for number in path:
        steps = start.steps()
        smaller = steps[number].take() if number < len(steps) else None
        if smaller is None:
            raise CannotDo(
                "The steps in that name do not fit its case. Is it from another version of Opmatrix?"
            )
        start = smaller
    return start
