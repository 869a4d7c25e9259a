"""The cases of `fusion`: each pattern with its near misses, patterns side by side, and chains of links."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice, product

from runners.cases.case import Case
from runners.cases.choices import Picker, Point, point_of, random_picker
from runners.cases.covering import Coverage
from runners.cases.values import dtype_named
from runners.sources.onnx.graphs.draft import Draft, drafted
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.near_misses import near_misses
from runners.sources.onnx.graphs.planning import (
    hunted_case,
    named_cases,
    random_drafts,
    stem_of_hunted,
    telling_draft,
)
from runners.sources.onnx.patterns.book import LINKS, PATTERNS, Pattern
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.references.call import require
from runners.sources.onnx.tensor_picker import Shape

FEWEST_NODES, MOST_NODES = 2, 12
PAIR, NEIGHBOURS, CHAIN = "pair", "neighbours", "chain"  # the families beside the patterns' own

_NEAR_MISS = "near miss"
_LEAST_VARIANTS, _MOST_VARIANTS = 6, 40  # of a pattern
_TRIES_FOR_A_PAIR = 3
_NEIGHBOUR_TRIES, _CHAIN_TRIES = 4000, 3000
_LONGEST_CHAIN = 6
_NO_LINK = "none"


@dataclass(frozen=True)
class Combination:
    """Builds a graph of patterns and links, each on the output of the one before."""

    family: str  # a pattern's name, or one of the three others
    may_miss: bool = True

    def __call__(self, picker: Picker) -> Graph:
        parts = self._parts(picker)
        first = parts[0]
        opsets = [opset for opset in first.opsets if all(opset in part.opsets for part in parts)]
        require(opsets, "Its parts have no opset in common.")
        dtype = picker.choice("type", [first.dtypes[0], *first.dtypes])
        builder = GraphBuilder(picker, dtype_named(dtype), picker.choice("opset", opsets))
        ranks = [rank for rank in first.ranks if all(rank in part.ranks for part in parts)] or first.ranks
        outputs = [builder.fed("x", builder.tensor("x", _shape(builder, ranks), *first.bounds))]
        for number, part in enumerate(parts):
            outputs[:1] = _add_part(builder, part, outputs[0], f"part {number} " if number else "")
        graph = builder.graph(outputs)
        if picker.choice("dynamic dimensions", [False, False, False, True], "free"):
            graph = replace(graph, dynamic=graph.data.intersection(graph.fed))
        if self.may_miss and picker.choice("misses", [False, True], "free"):
            graph = builder.choice(_NEAR_MISS, near_misses(graph), "free").graph()
        require(FEWEST_NODES <= len(graph.nodes) <= MOST_NODES, "It has too few nodes, or too many.")
        return graph

    def _parts(self, picker: Picker) -> list[Pattern]:
        if self.family in PATTERNS:
            return [PATTERNS[self.family]]
        if self.family == PAIR:
            return [LINKS[picker.choice(place, LINKS, "paired")] for place in ("first link", "second link")]
        if self.family == NEIGHBOURS:
            every = LINKS | PATTERNS
            middle = picker.choice("pattern", PATTERNS)
            before, after = (
                picker.choice(side, [_NO_LINK] * 40 + list(every)) for side in ("before", "after")
            )
            return [every[name] for name in (before, middle, after) if name != _NO_LINK]
        names = [
            picker.choice(f"link {number}", [_NO_LINK] * 20 + list(LINKS)) for number in range(_LONGEST_CHAIN)
        ]
        require(set(names) != {_NO_LINK}, "It has no link.")
        return [LINKS[name] for name in names if name != _NO_LINK]


def families() -> list[str]:
    return [*sorted(PATTERNS), PAIR, NEIGHBOURS, CHAIN]


def cases_of(family: str) -> Iterator[Case]:
    if family in PATTERNS:
        return named_cases(family, _of_pattern(family))
    if family == PAIR:
        return named_cases(family, _pairs())
    tries = _CHAIN_TRIES if family == CHAIN else _NEIGHBOUR_TRIES
    return named_cases(family, random_drafts(Combination(family), family, tries))


def cases_named(names: Sequence[str]) -> Iterator[Case]:
    """Those that may have one of the names."""
    hunted = {name: stem for name in names if (stem := stem_of_hunted(name))}
    planned = {name.partition(".")[0] for name in names if name not in hunted}
    for family in families():
        if family in planned:
            yield from cases_of(family)
        own = [name for name, stem in hunted.items() if stem == family]
        yield from filter(None, (hunted_case(Combination(family), name) for name in own))


def hunt(ops: Sequence[str], seed: int) -> Iterator[Case | None]:
    """Endless, with None for a try that gave no case, or none with one of the ops."""
    rng = random.Random(seed)
    for number in count():
        family = rng.choice([rng.choice(sorted(PATTERNS)), PAIR, NEIGHBOURS, CHAIN])
        case = hunted_case(Combination(family), f"{family}.{seed}-{number}")
        yield case if case and (not ops or set(ops).intersection(case.needs)) else None


def _shape(builder: GraphBuilder, ranks: Sequence[int]) -> Shape:
    """With equal sides, a wrong axis or broadcast still fits, and only the values show it."""
    if builder.flag("equal sides"):
        return (builder.size("side", least=2, most=4),) * builder.choice("x rank", ranks)
    return builder.shape("x", ranks, empty=False)


def _add_part(builder: GraphBuilder, part: Pattern, source: Tensor, scope: str) -> list[Tensor]:
    require(source.rank in part.ranks and source.dtype.name in part.dtypes, "A part does not fit its input.")
    builder.scope = scope
    builder.take_type(source.dtype)
    outputs = part.add_nodes(builder, source)
    builder.scope = ""
    return [outputs] if isinstance(outputs, Tensor) else list(outputs)


def _of_pattern(name: str) -> Iterator[Draft]:
    """Its variants; each near miss of its usual form; and each once more, in some other variant."""
    build = Combination(name)
    exact = partial(telling_draft, replace(build, may_miss=False))
    variants = list(Coverage(name).cases(exact, least=_LEAST_VARIANTS, most=_MOST_VARIANTS))
    yield from variants
    usual = _usual_forms(build)
    yield from usual
    for base in usual[:1]:
        rng = random.Random(name)
        for miss in near_misses(base.graph):
            # Equal sides come second, for a near miss that is illegal without them.
            yield from islice(filter(None, (_missed(build, form, miss.name) for form in usual)), 1)
            yield from filter(None, [_missed(build, rng.choice(variants or usual), miss.name)])


def _usual_forms(build: Combination) -> list[Draft]:
    """With every first option, but for sizes above one and fractions, which show more."""
    forms = []
    for equal_sides in ("False", "True"):
        point = {"equal sides": equal_sides, "side": "3", "fractions": "True", "x long size": "8"}
        point |= {f"x size {-axis}": str(size) for axis, size in enumerate((4, 3, 2, 2, 2), 1)}
        forms.append(drafted(build, Picker(build.family, point)))
    return list(filter(None, forms))


def _missed(build: Combination, base: Draft, miss: str) -> Draft | None:
    point: Point = point_of(base.choices) | {"misses": "True", _NEAR_MISS: miss}
    picker = Picker(base.origin.seed if base.origin else "", point)
    draft = drafted(build, picker)
    return draft if draft and picker.choices[_NEAR_MISS].picked == miss else None


def _pairs() -> Iterator[Draft]:
    """Each link after each other, where they fit."""
    build = Combination(PAIR, may_miss=False)
    for first, second in product(LINKS, repeat=2):
        point = {"first link": first, "second link": second}
        pickers = (random_picker(f"{first} {second} {number}", point) for number in range(_TRIES_FOR_A_PAIR))
        yield from islice(filter(None, map(partial(telling_draft, build), pickers)), 1)
