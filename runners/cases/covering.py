"""Plans few cases that have every option of each choice, and every pair of options.

Nobody lists the choices in advance. They are learnt from the cases so far, since one may bring another.
"""

import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, product
from typing import TypeAlias, TypeVar

from runners.cases.choices import Choice, Decide, Picker, Point, point_of

Made = TypeVar("Made")
# It makes all the choices, and gives a function that does the rest of the work, should the case be wanted.
# Either gives None for a point that has no legal case.
Make: TypeAlias = Callable[[Picker], Callable[[], Made | None] | None]
Setting: TypeAlias = tuple[str, str]  # a choice's name, and one of its options
Goal: TypeAlias = tuple[Setting, ...]  # one or two, sorted

_TRIES = 12  # for a goal, after which it counts as impossible
_BLIND_TRIES = 12  # while there is no case from which to learn the choices


class _NotOnOffer(Exception):
    """After the choices so far, one of the goal's options is not among those of its choice."""


class Coverage:
    """Keeps track of the goals that cases have met, and aims each next case at one that is open."""

    def __init__(self, seed: str, done: Iterable[Goal] = ()) -> None:
        self._seed = seed
        self._rng = random.Random(seed)
        self._done = set(done)  # met, or impossible
        self._open: dict[Goal, Point] = {}  # each with a case that made its choices
        self._examples: dict[Setting, Point] = {}  # a legal case that has it
        self._known: set[object] = set()
        self._paired: set[str] = set()
        self._tries = 0

    def again(self, seed: str, also: Collection[str] = ()) -> "Coverage":
        """Returns a coverage for another type or version, which takes this one's pairs as done.

        It tries each option of the paired choices once more, and of the choices named in `also`.
        """
        repeated = self._paired | set(also)
        return Coverage(seed, (goal for goal in self._done if len(goal) > 1 or goal[0][0] not in repeated))

    def cases(self, make: Make[Made], *, least: int, most: int) -> Iterator[Made]:
        """Yields `least` cases from which to learn the choices, and then up to `most` for the open goals."""
        count = 0
        for _ in range(_BLIND_TRIES + least):
            if count == least:
                break
            picker = self._picker({}, self._most_useful)
            finish = make(picker)
            made = finish() if finish else None
            if made:
                self._record(picker)
                count += 1
                yield made
        while self._open and count < most:
            for made in self._toward_next_goal(make):
                count += 1
                yield made

    def _toward_next_goal(self, make: Make[Made]) -> Iterator[Made]:
        """Aims at the oldest open goal, and yields a case for each try that meets any open one."""
        goal, witness = next(iter(self._open.items()))
        examples = [*(self._examples[setting] for setting in goal if setting in self._examples), witness]
        was_in_reach = False
        for attempt in range(_TRIES):
            if goal in self._done or (attempt > len(examples) and not was_in_reach):
                break
            picker = self._picker(dict(goal), partial(self._toward, goal, examples, attempt))
            try:
                finish = make(picker)
            except _NotOnOffer:
                continue
            met = _goals_met(_real_choices(picker))
            was_in_reach = was_in_reach or not finish or goal in met
            if not finish or not any(other in self._open for other in met):
                continue
            if made := finish():
                self._record(picker)
                yield made
        self._close(goal)

    def _picker(self, point: Point, decide: Decide) -> Picker:
        self._tries += 1
        return Picker(f"{self._seed} {self._tries}", point, decide)

    def _record(self, picker: Picker) -> None:
        choices = _real_choices(picker)
        self._learn(choices)
        for goal in _goals_met(choices):
            self._close(goal)

    def _toward(
        self, goal: Goal, examples: Sequence[Point], attempt: int, choice: Choice, earlier: Sequence[Choice]
    ) -> str:
        """Decides a choice for a case that aims at the goal.

        The most useful options may be those that no legal case has, so only a first attempt takes them.
        """
        if choice.name in dict(goal):
            raise _NotOnOffer
        if attempt == 0 or choice.role == "rare":
            return self._most_useful(choice, earlier)
        # Legal cases with a part of the goal lead the way: each alone, and then mixed with each other.
        example = examples[attempt - 1] if attempt <= len(examples) else self._rng.choice([*examples, {}])
        picked = example.get(choice.name)
        return picked if picked in choice.options else self._rng.choice(choice.options)

    def _close(self, goal: Goal) -> None:
        self._done.add(goal)
        self._open.pop(goal, None)

    def _most_useful(self, choice: Choice, earlier: Sequence[Choice]) -> str:
        """Returns the option that meets the most open goals, given the earlier choices."""
        if choice.role == "rare":
            return choice.options[0]
        partners = _rare_settings(earlier) or _paired_settings(earlier)

        def gain(option: str) -> tuple[int, float]:
            own = (choice.name, option)
            goals = [(own,), *(_pair(own, other) for other in partners if choice.role == "paired")]
            return sum(goal in self._open for goal in goals), self._rng.random()

        return max(choice.options, key=gain)

    def _learn(self, choices: Sequence[Choice]) -> None:
        """Opens the goals of the choices, and the pairs of choices, that have not been seen before."""
        witness = point_of(choice for choice in choices if choice.role == "paired")
        self._paired.update(witness)
        self._examples.update(dict.fromkeys(witness.items(), witness))
        partners = [choice for choice in choices if choice.role != "free"]
        pairs = [pair for pair in combinations(partners, 2) if "paired" in (pair[0].role, pair[1].role)]
        for group in (*pairs, *((choice,) for choice in choices)):
            key = tuple((choice.name, choice.options) for choice in group)
            if key in self._known:
                continue
            self._known.add(key)
            for settings in product(*map(_settings_to_try, group)):
                goal = tuple(sorted(settings))
                if goal not in self._done:
                    self._open.setdefault(goal, witness)


def _real_choices(picker: Picker) -> list[Choice]:
    return [choice for choice in picker.choices.values() if len(choice.options) > 1]


def _goals_met(choices: Sequence[Choice]) -> list[Goal]:
    paired = _paired_settings(choices)
    if rare := _rare_settings(choices):
        return [(setting,) for setting in rare] + [_pair(*pair) for pair in product(rare, paired)]
    singles: list[Goal] = [((choice.name, choice.picked),) for choice in choices]
    return singles + [_pair(*pair) for pair in combinations(paired, 2)]


def _settings_to_try(choice: Choice) -> list[Setting]:
    options = choice.options[1:] if choice.role == "rare" else choice.options
    return [(choice.name, option) for option in options]


def _paired_settings(choices: Sequence[Choice]) -> list[Setting]:
    return [(choice.name, choice.picked) for choice in choices if choice.role == "paired"]


def _rare_settings(choices: Sequence[Choice]) -> list[Setting]:
    return [
        (choice.name, choice.picked) for choice in choices if choice.role == "rare" and not choice.is_simplest
    ]


def _pair(first: Setting, second: Setting) -> Goal:
    return (first, second) if first < second else (second, first)
