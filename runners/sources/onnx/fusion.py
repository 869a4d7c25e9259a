"""The cases of `fusion`: each pattern with its near misses, patterns side by side, and chains of links."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, product

from runners.cases.case import Case
from runners.cases.choices import Choice, Picker, Point, point_of
from runners.cases.covering import Coverage
from runners.sources.onnx.combination import CHAIN, DYNAMIC, NEAR_MISS, NEIGHBOURS, PAIR, Combination
from runners.sources.onnx.graphs.draft import Draft, try_draft
from runners.sources.onnx.graphs.near_miss import NearMiss
from runners.sources.onnx.graphs.near_misses import near_misses
from runners.sources.onnx.graphs.planning import (
    covering_drafts,
    hunted_case,
    named_cases,
    nontrivial_draft,
    random_drafts,
    stem_of_hunted,
)
from runners.sources.onnx.patterns.registry import LINKS, PATTERNS

_LEAST_VARIANTS = 3  # of a pattern
_VARIANTS_FOR_A_MISS = 4
_TRIES_FOR_A_PAIR = 4
_USUAL_SHARE = 0.5  # of the choices in a pair
_NEIGHBOUR_TRIES, _CHAIN_TRIES = 2000, 1500


def families() -> list[str]:
    """Returns the first words of the cases' names: each pattern's name, and the three ways to combine."""
    return [*sorted(PATTERNS), PAIR, NEIGHBOURS, CHAIN]


def cases_of(family: str) -> Iterator[Case]:
    if family in PATTERNS:
        return named_cases(family, _of_pattern(family))
    if family == PAIR:
        return named_cases(family, _pairs())
    tries = _CHAIN_TRIES if family == CHAIN else _NEIGHBOUR_TRIES
    return named_cases(family, random_drafts(Combination(family), family, tries))


def cases_named(names: Sequence[str]) -> Iterator[Case]:
    """Yields the cases that may have one of the names."""
    hunted = {name: stem for name in names if (stem := stem_of_hunted(name))}
    planned = {name.partition(".")[0] for name in names if name not in hunted}
    for family in families():
        if family in planned:
            yield from cases_of(family)
        own = [name for name, stem in hunted.items() if stem == family]
        yield from filter(None, (hunted_case(Combination(family), name) for name in own))


def hunt(ops: Sequence[str], seed: int) -> Iterator[Case | None]:
    """Yields random cases without end, and None for a try that gave no case with one of the ops."""
    rng = random.Random(seed)
    for number in count():
        family = rng.choice([rng.choice(sorted(PATTERNS)), PAIR, NEIGHBOURS, CHAIN])
        case = hunted_case(Combination(family), f"{family}.{seed}-{number}")
        yield case if case and (not ops or set(ops).intersection(case.needs)) else None


def _of_pattern(name: str) -> Iterator[Draft]:
    """Yields the drafts of one pattern.

    Those are its variants, some with a near miss, and its usual form, with each other option and each near
    miss.
    """
    build = Combination(name)
    exact = replace(build, may_miss=False)
    variants = list(
        covering_drafts(Coverage(name), exact, least=_LEAST_VARIANTS, most=PATTERNS[name].variants)
    )
    yield from variants
    usual = _usual_forms(build) or variants[:1]
    yield from usual
    changes = [*_other_options(usual[0].choices), *map(_with_miss, near_misses(usual[0].graph))]
    for change in (*changes, *_newer_options(build, usual[0])):
        # Equal sides come second, for a change that is illegal without them.
        yield from _first_legal(_changed(build, form, change) for form in usual)
    rng = random.Random(name)
    for variant in variants[::_VARIANTS_FOR_A_MISS]:
        miss = rng.choice(near_misses(variant.graph))
        if missed := _changed(build, variant, _with_miss(miss)):
            yield missed


def _usual_forms(build: Combination) -> list[Draft]:
    """Returns the pattern's usual form, without and with equal sides.

    It has every first option, but for sizes above one and fractions, which show more.
    """
    forms = []
    for equal_sides in ("False", "True"):
        point = {"equal sides": equal_sides, "side": "3", "fractions": "True", "x long size": "8"}
        point |= {f"x size {-axis}": str(size) for axis, size in enumerate((4, 3, 2, 2, 2), 1)}
        point |= {"channels": "16", "image side 0": "4", "image side 1": "6", "image side 2": "2"}
        point["inside"] = str(PATTERNS[build.family].is_usually_inside)
        forms.append(try_draft(build, Picker(build.family, point)))
    return list(filter(None, forms))


def _other_options(choices: Sequence[Choice]) -> Iterator[Point]:
    """Yields each change of one choice.

    A rewrite seldom applies to a graph that is unusual in several ways.
    """
    for choice in choices:
        if choice.role != "free" or choice.name == DYNAMIC:
            others = [option for option in dict.fromkeys(choice.options) if option != choice.picked]
            yield from ({choice.name: option} for option in others)


def _newer_options(build: Combination, usual: Draft) -> Iterator[Point]:
    """Yields the changes to the choices that only the newest opset brings."""
    newest = {"opset": str(max(PATTERNS[build.family].opsets))}
    if draft := _changed(build, usual, newest):
        known = point_of(usual.choices)
        brought = [choice for choice in draft.choices if choice.name not in known]
        yield from ({**newest, **option} for option in _other_options(brought))


def _with_miss(miss: NearMiss) -> Point:
    return {"misses": "True", NEAR_MISS: miss.name}


def _changed(build: Combination, base: Draft, change: Point) -> Draft | None:
    """Returns the draft with some choices changed. None if that is illegal, or does not take effect."""
    picker = Picker(base.origin.seed if base.origin else "", {**point_of(base.choices), **change})
    draft = try_draft(build, picker)
    took_effect = change.items() <= point_of(picker.choices.values()).items()
    return draft if took_effect else None


def _pairs() -> Iterator[Draft]:
    """Yields a draft for each link after each other link, where they fit."""
    build = Combination(PAIR, may_miss=False)
    for first, second in product(LINKS, repeat=2):
        point = {"first link": first, "second link": second}
        pickers = (
            _leaning_picker(f"{first} {second} {number}", point) for number in range(_TRIES_FOR_A_PAIR)
        )
        yield from _first_legal(nontrivial_draft(build, picker) for picker in pickers)


def _first_legal(drafts: Iterable[Draft | None]) -> Iterator[Draft]:
    return islice(filter(None, drafts), 1)


def _leaning_picker(seed: str, point: Point) -> Picker:
    """Returns a random picker that leans toward the usual options, which optimisers know.

    Sizes are picked evenly.
    """
    rng = random.Random(seed)

    def decide(choice: Choice, earlier: Sequence[Choice]) -> str:
        is_usual = choice.role != "free" and rng.random() < _USUAL_SHARE
        return choice.options[0] if is_usual else rng.choice(choice.options)

    return Picker(seed, point, decide)
