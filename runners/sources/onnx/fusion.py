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
from runners.sources.onnx.graphs.near_miss import NearMiss
from runners.sources.onnx.graphs.near_misses import near_misses
from runners.sources.onnx.graphs.planning import (
    hunted_case,
    named_cases,
    random_drafts,
    stem_of_hunted,
    telling_draft,
)
from runners.sources.onnx.patterns.book import FEWEST_NODES, LINKS, MOST_NODES, PATTERNS, Pattern
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.quantizing_links import may_saturate
from runners.sources.onnx.references.call import require
from runners.sources.onnx.tensor_picker import Shape

PAIR, NEIGHBOURS, CHAIN = "pair", "neighbours", "chain"  # the families beside the patterns' own

_NEAR_MISS, _DYNAMIC = "near miss", "dynamic dimensions"
_LEAST_VARIANTS = 3  # of a pattern
_VARIANTS_FOR_A_MISS = 3
_TRIES_FOR_A_PAIR = 4
_NEIGHBOUR_TRIES, _CHAIN_TRIES = 2000, 1500
_LONGEST_CHAIN = 6
_NO_LINK = "none"
_CHANNELS = (1, 2, 3, 4, 8, 12, 16, 32)  # blocked layouts need whole vectors of them
_IMAGE_SIDES = (1, 2, 3, 4, 4, 5, 6, 6)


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
        # Most rewrites are only for the usual type, so it gets more than half of the random picks.
        dtype = picker.choice("type", [*[first.dtypes[0]] * len(first.dtypes), *first.dtypes])
        builder = GraphBuilder(picker, dtype_named(dtype), picker.choice("opset", opsets))
        outputs = [_first_input(builder, parts)]
        # Some rewrites leave alone what reads an input of the graph, or gives an output.
        is_inside = self.family in PATTERNS and builder.flag("inside")
        if is_inside:
            outputs = [builder.node("Abs", *outputs) if first.bounds else _lasting_node(builder, *outputs)]
        for number, part in enumerate(parts):
            if self.family == CHAIN and not part.takes(outputs[0]):
                continue
            outputs[:1] = _add_part(builder, part, outputs[0], f"part {number}" if number else "")
        if is_inside:
            outputs = [_lasting_node(builder, output) for output in outputs]
        graph = builder.graph(outputs)
        if picker.choice(_DYNAMIC, [False, False, False, True], "free"):
            graph = replace(graph, dynamic=graph.data.intersection(graph.fed))
        if self.may_miss and picker.choice("misses", [False, True], "free"):
            graph = builder.choice(_NEAR_MISS, near_misses(graph), "free").graph()
        require(FEWEST_NODES <= len(graph.nodes) <= MOST_NODES, "It has too few nodes, or too many.")
        require(not may_saturate(graph), "Kernels for x86 may saturate its products of integers.")
        return graph

    def _parts(self, picker: Picker) -> list[Pattern]:
        if self.family in PATTERNS:
            return [PATTERNS[self.family]]
        if self.family == PAIR:
            return [LINKS[picker.choice(place, LINKS, "paired")] for place in ("first link", "second link")]
        if self.family == NEIGHBOURS:
            every = LINKS | PATTERNS
            middle = picker.choice("pattern", PATTERNS)
            # Two long patterns seldom fit into one graph.
            neighbours = [*[_NO_LINK] * len(PATTERNS), *LINKS, *LINKS, *every]
            before, after = (picker.choice(side, neighbours) for side in ("before", "after"))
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


def _first_input(builder: GraphBuilder, parts: Sequence[Pattern]) -> Tensor:
    """It suits the later parts too, as far as it can, since most parts keep the shape."""
    ranks = [rank for rank in parts[0].ranks if all(rank in part.ranks for part in parts)] or parts[0].ranks
    # With equal sides, a wrong axis or broadcast still fits, and only the values show it.
    if builder.flag("equal sides"):
        shape = (builder.size("side", least=2, most=4),) * builder.choice("x rank", ranks)
    elif any(part.takes_image for part in parts):
        shape = _image_shape(builder, builder.choice("x rank", ranks))
    else:
        shape = builder.shape("x", ranks, empty=False)
    bounds = next((part.bounds for part in parts if part.bounds), (None, None))
    return builder.fed("x", builder.tensor("x", shape, *bounds))


def _image_shape(builder: GraphBuilder, rank: int) -> Shape:
    batch = builder.choice("batch", [1, 1, 2], "free")
    channels = builder.choice("channels", _CHANNELS, "free")
    sides = [builder.choice(f"image side {axis}", _IMAGE_SIDES, "free") for axis in range(rank - 2)]
    return (batch, channels, *sides)[:rank]


def _lasting_node(builder: GraphBuilder, x: Tensor) -> Tensor:
    """An op that loses nothing, and that no optimiser drops."""
    return builder.node({"b": "Not", "u": "Abs"}.get(x.dtype.kind, "Neg"), x)


def _add_part(builder: GraphBuilder, part: Pattern, source: Tensor, scope: str) -> list[Tensor]:
    require(part.takes(source), "A part does not fit its input.")
    outputs = builder.part(scope, part.add_nodes, source)
    return [outputs] if isinstance(outputs, Tensor) else list(outputs)


def _of_pattern(name: str) -> Iterator[Draft]:
    """Its usual form, with each other option and each near miss; and variants, some with a near miss."""
    build = Combination(name)
    exact = partial(telling_draft, replace(build, may_miss=False))
    variants = list(Coverage(name).cases(exact, least=_LEAST_VARIANTS, most=PATTERNS[name].variants))
    yield from variants
    usual = _usual_forms(build) or variants[:1]
    yield from usual
    for change in _changes(usual[0]):
        # Equal sides come second, for a change that is illegal without them.
        yield from islice(filter(None, (_changed(build, form, change) for form in usual)), 1)
    rng = random.Random(name)
    for variant in variants[::_VARIANTS_FOR_A_MISS]:
        miss = rng.choice(near_misses(variant.graph))
        yield from filter(None, [_changed(build, variant, _with_miss(miss))])


def _usual_forms(build: Combination) -> list[Draft]:
    """With every first option, but for sizes above one and fractions, which show more."""
    forms = []
    for equal_sides in ("False", "True"):
        point = {"equal sides": equal_sides, "side": "3", "fractions": "True", "x long size": "8"}
        point |= {f"x size {-axis}": str(size) for axis, size in enumerate((4, 3, 2, 2, 2), 1)}
        point |= {"channels": "16", "image side 0": "4", "image side 1": "6", "image side 2": "2"}
        point["inside"] = str(PATTERNS[build.family].is_usually_inside)
        forms.append(drafted(build, Picker(build.family, point)))
    return list(filter(None, forms))


def _changes(usual: Draft) -> Iterator[Point]:
    """One thing at a time, since a rewrite seldom applies to a graph that is unusual in several ways."""
    for choice in usual.choices:
        if choice.role != "free" or choice.name == _DYNAMIC:
            others = [option for option in dict.fromkeys(choice.options) if option != choice.picked]
            yield from ({choice.name: option} for option in others)
    yield from map(_with_miss, near_misses(usual.graph))


def _with_miss(miss: NearMiss) -> Point:
    return {"misses": "True", _NEAR_MISS: miss.name}


def _changed(build: Combination, base: Draft, change: Point) -> Draft | None:
    picker = Picker(base.origin.seed if base.origin else "", {**point_of(base.choices), **change})
    draft = drafted(build, picker)
    return draft if change.items() <= point_of(picker.choices.values()).items() else None


def _pairs() -> Iterator[Draft]:
    """Each link after each other, where they fit."""
    build = Combination(PAIR, may_miss=False)
    for first, second in product(LINKS, repeat=2):
        point = {"first link": first, "second link": second}
        pickers = (random_picker(f"{first} {second} {number}", point) for number in range(_TRIES_FOR_A_PAIR))
        yield from islice(filter(None, map(partial(telling_draft, build), pickers)), 1)
