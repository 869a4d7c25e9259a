"""A case as a list of named choices, so that it can be planned, made again, and made simpler."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias, TypeVar

Option = TypeVar("Option")

# A "paired" choice, such as an attribute, meets every option of the others. A "free" one, such as a size,
# has each of its options once. A "rare" one, such as an empty tensor, would hide what the others do, so all
# but its first option are tried alone.
Role = Literal["paired", "free", "rare"]
Point: TypeAlias = Mapping[str, str]  # by the name of a choice, its option as text
_Change: TypeAlias = tuple[str, dict[str, str]]  # its name, and the options that it sets

_RARE_SHARE = 0.12  # of random picks


class Choice(NamedTuple):
    """One decision in making a case: its options, and the one that was picked."""

    name: str
    options: tuple[str, ...]  # the simplest first
    role: Role
    picked: str = ""

    @property
    def is_simplest(self) -> bool:
        return self.picked == self.options[0]


Decide: TypeAlias = Callable[[Choice, Sequence[Choice]], str]  # gets an open choice, and those before it


class Picker:
    """Makes a case's choices: as `point` says, or else as `decide` does, or else the simplest."""

    def __init__(self, seed: str, point: Point | None = None, decide: Decide | None = None) -> None:
        self.seed = seed  # for the values in its tensors
        self.choices: dict[str, Choice] = {}
        self._point = point or {}
        self._decide = decide

    def choice(self, name: str, options: Iterable[Option], role: Role = "paired") -> Option:
        """Returns one of the options.

        List the simplest first. One that is listed twice is drawn twice as often.
        """
        listed = list(options)
        labels = tuple(map(str, listed))
        if name not in self.choices:
            self.choices[name] = Choice(name, labels, role, self._pick(Choice(name, labels, role)))
        return listed[labels.index(self.choices[name].picked)]

    def _pick(self, choice: Choice) -> str:
        if self._point.get(choice.name) in choice.options:
            return self._point[choice.name]
        if self._decide and len(choice.options) > 1:
            return self._decide(choice, list(self.choices.values()))
        return choice.options[0]


def random_picker(seed: str, point: Point | None = None) -> Picker:
    """Returns a picker that draws at random whatever `point` leaves open."""
    rng = random.Random(seed)

    def decide(choice: Choice, earlier: Sequence[Choice]) -> str:
        if choice.role != "rare":
            return rng.choice(choice.options)
        # One with many options is set more often, or each of them would hardly ever be tried.
        share = min(_RARE_SHARE * (len(choice.options) - 1), 0.6)
        return rng.choice(choice.options[1:]) if rng.random() < share else choice.options[0]

    return Picker(seed, point, decide)


def point_of(choices: Iterable[Choice]) -> dict[str, str]:
    return {choice.name: choice.picked for choice in choices}


def simpler_points(choices: Sequence[Choice]) -> Iterator[tuple[str, Point]]:
    """Yields simpler points, each with a name for the change. Those that gain most come first."""
    point = point_of(choices)
    changeable = [choice for choice in choices if not choice.is_simplest]
    free = [choice for choice in changeable if choice.role == "free"]
    others = [choice for choice in changeable if choice.role != "free"]
    for name, change in chain(_changes_to_several(others, free), _changes_to_one([*others, *free])):
        yield name, point | change


def _changes_to_several(others: Sequence[Choice], free: Sequence[Choice]) -> Iterator[_Change]:
    if len(others) > 2:
        paired = [choice for choice in others if choice.role == "paired"]
        half = len(paired) // 2
        for group in filter(None, (paired, paired[:half], paired[half:])):
            simplest = {choice.name: choice.options[0] for choice in group}
            yield f"{', '.join(simplest)} to the simplest", simplest
    if len(free) > 1:
        for index in range(3):
            smaller = {
                choice.name: choice.options[index]
                for choice in free
                if choice.options.index(choice.picked) > index
            }
            if smaller:
                yield f"free choices to option {index}", smaller


def _changes_to_one(choices: Sequence[Choice]) -> Iterator[_Change]:
    """Yields each choice at its simplest option, and then each at some options on the way there."""
    for choice in choices:
        yield f"{choice.name} to {choice.options[0]}", {choice.name: choice.options[0]}
    for choice in choices:
        if choice.role == "rare":  # its other options are different, and not simpler
            continue
        position = choice.options.index(choice.picked)
        for index in sorted({1, 2, position // 2, position - 1}):
            if 0 < index < position:
                yield f"{choice.name} to {choice.options[index]}", {choice.name: choice.options[index]}
