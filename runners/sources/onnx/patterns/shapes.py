"""Chains of ops that move elements, and shapes that are computed from other shapes."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.moving_links import (
    TO_THE_END,
    concat,
    expand,
    flatten,
    gather,
    pad,
    reshape,
    sliced,
    split,
    squeeze,
    tile,
    transpose,
    unsqueeze,
)
from runners.sources.onnx.patterns.registry import (
    MATRICES,
    NUMBERS,
    any_link,
    in_turn,
    one_of,
    pattern,
)

_moving = partial(pattern, dtypes=("float32", "int64", "float16", "uint8", "bool"), variants=14)
_reshaping = one_of(reshape, unsqueeze, flatten, squeeze)

_moving("reshape-chain", variants=24)(in_turn(_reshaping, _reshaping, _reshaping))
_moving("unsqueeze-squeeze")(in_turn(unsqueeze, one_of(squeeze, gather, transpose)))
_moving("slice-twice", variants=24)(in_turn(sliced, one_of(sliced, gather)))
_moving("pad-then-cut", dtypes=NUMBERS, variants=24)(in_turn(pad, one_of(pad, sliced)))
_moving("concat-then-cut", variants=24)(in_turn(concat, one_of(sliced, concat, gather)))
_moving("expand-twice")(in_turn(one_of(expand, tile), one_of(expand, tile, reshape)))
_moving("gather-twice")(in_turn(gather, gather))


@_moving("split-concat")
def split_concat(graph: GraphBuilder, x: Tensor) -> Tensor:
    parts = graph.part("split", split, x)
    if graph.flag("a part twice"):
        parts.append(parts[0])
    return graph.node("Concat", *parts, axis=graph.axis(x.rank))


@_moving("concat-split")
def concat_split(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    joined = graph.node("Concat", x, graph.data("y", x.shape), axis=graph.axis(x.rank))
    return graph.part("split", split, joined)


@_moving("concat-slices", ranks=(1, 2), dtypes=NUMBERS, variants=8)
def concat_slices(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Joins three biases, and cuts them apart again: where they were joined, or elsewhere."""
    size = x.shape[0]
    first = x if graph.flag("first is fed") else graph.weights("first", x.shape)
    others = graph.weights("second", x.shape), graph.weights("third", x.shape)
    joined = graph.node("Concat", first, *others, axis=0)
    starts = {"in order": (0, size, 2 * size), "backwards": (2 * size, size, 0), "shifted": (0, 1, 2 * size)}
    parts = [
        graph.node("Slice", joined, starts=[start], ends=[start + size], axes=[0])
        for start in starts[graph.choice("starts", starts)]
    ]
    return [graph.node("Add", x, part) for part in parts]


@_moving("unbind", ranks=MATRICES)
def unbind(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds a Gather for each place along an axis. They may become one Split."""
    axis = graph.axis(x.rank, usual=1)
    every = list(range(min(x.shape[axis], 4)))
    places = {
        "in order": every,
        "backwards": every[::-1],
        "negative": [place - x.shape[axis] for place in every],
        "one twice": [*every[:-1], 0],
        "one left out": every[1:] or every,
    }
    keeps_axis = graph.flag("keeps the axis")
    source = graph.node("Reshape", x, shape=x.shape) if graph.flag("reshaped first") else x
    return [
        graph.node("Gather", source, indices=[place] if keeps_axis else place, axis=axis)
        for place in places[graph.choice("places", places)]
    ]


@_moving("slices-side-by-side")
def slices_side_by_side(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds two Slices, which may become one Split if they divide the axis among them."""
    axis = graph.axis(x.rank)
    size = x.shape[axis]
    half = size // 2
    ranges = {
        "halves": [(0, half, 1), (half, size, 1)],
        "backwards": [(half, TO_THE_END, 1), (0, half, 1)],
        "from the end": [(0, -1, 1), (-1, TO_THE_END, 1)],
        "overlapping": [(0, half + 1, 1), (half, size, 1)],
        "with a gap": [(0, half, 1), (half + 1, size, 1)],
        "interleaved": [(0, size, 2), (1, size, 2)],
        "with steps": [(0, half, 2), (half, size, 2)],
    }
    parts = [
        graph.node("Slice", x, starts=[start], ends=[end], axes=[axis], steps=[step])
        for start, end, step in ranges[graph.choice("ranges", ranges)]
    ]
    return [graph.node("Concat", *parts, axis=axis)] if graph.flag("joined again") else parts


@_moving("reshape-by-shape", ranks=MATRICES)
def reshape_by_shape(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a Reshape that keeps some of the sizes, as exporters write a view."""
    source = graph.data("y", x.shape[::-1]) if graph.flag("of another tensor") else x
    sizes = []
    for axis in graph.choice("kept axes", [(0, 1), (0,), (1, 0), (-1,), (1,)]):
        size = graph.node("Gather", graph.node("Shape", source), indices=axis)
        sizes.append(graph.node("Unsqueeze", size, axes=[0]))
    rest = graph.constant("rest", [-1], np.int64)
    parts = [rest, *sizes] if graph.flag("rest first") else [*sizes, rest]
    allowzero = graph.choice("allowzero", [None, 1]) if graph.has("Reshape", "allowzero") else None
    return graph.node("Reshape", x, graph.node("Concat", *parts, axis=0), allowzero=allowzero)


@_moving("shape-of-a-result", ranks=MATRICES, variants=50)
def shape_of_a_result(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds the shape of a link's result.

    It is folded from what shape inference says, and the op never runs.
    """
    result = graph.part("op", any_link, x)
    if graph.choice("measure", ["Shape", "Shape", "Size"]) == "Size":
        return graph.node("Size", result)
    ranges = [(None, None), (1, None), (-1, None), (None, -1), (1, 9)]
    start, end = graph.choice("range", ranges) if graph.has("Shape", "start") else ranges[0]
    return graph.node("Shape", result, start=start, end=end)


@_moving("shape-arithmetic", ranks=MATRICES, dtypes=("float32", "int64", "float16"))
def shape_arithmetic(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Makes a tensor whose shape is computed from sizes, as optimisers can do without running anything."""
    sizes = graph.part("part", one_of(sliced, gather), graph.node("Shape", x))
    op, number = graph.choice("arithmetic", [("Mul", 2), ("Add", 1), ("Div", 2), ("Sub", 1), ("Mod", 3)])
    sizes = graph.node("Reshape", graph.node(op, sizes, number), shape=[-1])
    return graph.node("ConstantOfShape", sizes, value=graph.array([2]))


@_moving("positions", ranks=MATRICES, dtypes=("float32", "int64", "float16"))
def positions(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Gathers by a Range as long as an axis, which may become a Slice."""
    axis = graph.axis(x.rank)
    size = graph.node("Gather", graph.node("Shape", x), indices=axis)
    start, step = graph.choice("start and step", [(0, 1), (1, 1), (0, 2), (-1, 1), (-2, 2)])
    return graph.node("Gather", x, graph.node("Range", start, size, step), axis=axis)


@_moving("expand-like", ranks=MATRICES, dtypes=NUMBERS, variants=8)
def expand_like(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds an expansion in which -1 keeps a size, as exporters write it."""
    wanted = graph.constant("wanted", [graph.choice("front", [2, 1]), *[-1] * x.rank], np.int64)
    ones = graph.node("ConstantOfShape", graph.node("Shape", wanted), value=np.ones(1, np.int64))
    is_kept = graph.node("Equal", wanted, graph.node("Mul", ones, -1))
    return graph.node("Expand", x, graph.node("Where", is_kept, ones, wanted))


@_moving("computed-sizes", variants=20)
def computed_sizes(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Computes an op's sizes with a like op, which a rule for chains of such ops may take for the data's."""
    targets = {"Reshape": x.shape[::-1], "Expand": (2, *x.shape), "Tile": (2,) * x.rank}
    op = graph.choice("op", targets)
    sizes = np.array(targets[op], np.int64)
    source = graph.choice("source", ["Reshape", "Squeeze", "Expand", "Tile"])
    given = graph.fed("sizes", sizes[None] if source in ("Reshape", "Squeeze") else sizes)
    parameters = {"Squeeze": {"axes": [0]}, "Tile": {"repeats": [1]}}.get(source, {"shape": [len(sizes)]})
    return graph.node(op, x, graph.node(source, given, **parameters))
