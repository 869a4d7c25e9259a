"""Builds one graph of `fusion` from its choices: an input, and patterns and links on top of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runners.cases.choices import Picker
from runners.cases.values import dtype_named
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.near_misses import near_misses
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.quantising_links import may_saturate
from runners.sources.onnx.patterns.registry import FEWEST_NODES, LINKS, MOST_NODES, PATTERNS, Pattern
from runners.sources.onnx.references.call import require
from runners.sources.onnx.tensor_picker import Shape

PAIR, NEIGHBOURS, CHAIN = "pair", "neighbours", "chain"  # the families beside the patterns' own

NEAR_MISS, DYNAMIC = "near miss", "dynamic dimensions"  # the names of two choices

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
        usual_dtypes = [first.dtypes[0]] * len(first.dtypes)
        dtype = picker.choice("type", [*usual_dtypes, *first.dtypes])
        builder = GraphBuilder(picker, dtype_named(dtype), picker.choice("opset", opsets))
        graph = builder.graph(self._add_parts(builder, parts))
        if picker.choice(DYNAMIC, [False, False, False, True], "free"):
            graph = replace(graph, dynamic=graph.data.intersection(graph.fed))
        if self.may_miss and picker.choice("misses", [False, True], "free"):
            graph = builder.choice(NEAR_MISS, near_misses(graph), "free").graph()
        require(FEWEST_NODES <= len(graph.nodes) <= MOST_NODES, "It has too few nodes, or too many.")
        require(not may_saturate(graph), "Kernels for x86 may saturate its products of integers.")
        return graph

    def _parts(self, picker: Picker) -> list[Pattern]:
        """Picks the patterns and links of the graph, in their order."""
        if self.family in PATTERNS:
            return [PATTERNS[self.family]]
        if self.family == PAIR:
            return [LINKS[picker.choice(place, LINKS, "paired")] for place in ("first link", "second link")]
        if self.family == NEIGHBOURS:
            return _pattern_with_neighbours(picker)
        return _chain(picker)

    def _add_parts(self, builder: GraphBuilder, parts: Sequence[Pattern]) -> list[Tensor]:
        """Adds an input and each part on top of it, and returns the graph's outputs."""
        x = _first_input(builder, parts)
        # Some rewrites leave alone what reads an input of the graph, or gives an output.
        is_inside = self.family in PATTERNS and builder.flag("inside")
        if is_inside:
            x = builder.node("Abs", x) if parts[0].bounds else _undroppable_node(builder, x)
        outputs = [x]
        for number, part in enumerate(parts):
            if self.family == CHAIN and not part.takes(outputs[0]):
                continue
            scope = f"part {number}" if number else ""
            outputs = [*_add_part(builder, part, outputs[0], scope), *outputs[1:]]
        if is_inside:
            return [_undroppable_node(builder, output) for output in outputs]
        return outputs


def _pattern_with_neighbours(picker: Picker) -> list[Pattern]:
    """Picks a pattern, and perhaps a link or another pattern before it and after it."""
    by_name = LINKS | PATTERNS
    middle = picker.choice("pattern", PATTERNS)
    # Two long patterns seldom fit into one graph, so links and no neighbour are listed more often.
    neighbours = [_NO_LINK] * len(PATTERNS) + [*LINKS, *LINKS, *by_name]
    before = picker.choice("before", neighbours)
    after = picker.choice("after", neighbours)
    return [by_name[name] for name in (before, middle, after) if name != _NO_LINK]


def _chain(picker: Picker) -> list[Pattern]:
    """Picks from one to `_LONGEST_CHAIN` links."""
    options = [_NO_LINK] * 20 + list(LINKS)
    names = [picker.choice(f"link {number}", options) for number in range(_LONGEST_CHAIN)]
    require(set(names) != {_NO_LINK}, "It has no link.")
    return [LINKS[name] for name in names if name != _NO_LINK]


def _first_input(builder: GraphBuilder, parts: Sequence[Pattern]) -> Tensor:
    """Adds the graph's input.

    It suits the later parts too, as far as it can, since most parts keep the shape.
    """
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


def _undroppable_node(builder: GraphBuilder, x: Tensor) -> Tensor:
    """Adds an op that loses no information, and that no optimiser drops."""
    return builder.node({"b": "Not", "u": "Abs"}.get(x.dtype.kind, "Neg"), x)


def _add_part(builder: GraphBuilder, part: Pattern, source: Tensor, scope: str) -> list[Tensor]:
    require(part.takes(source), "A part does not fit its input.")
    outputs = builder.part(scope, part.add_nodes, source)
    return [outputs] if isinstance(outputs, Tensor) else list(outputs)
