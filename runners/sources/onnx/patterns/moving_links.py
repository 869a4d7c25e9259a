"""Links that move elements, or only change the shape."""

import math
from functools import partial
from typing import Any

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.operands import earlier_value
from runners.sources.onnx.patterns.registry import (
    ALL_TYPES,
    ANY_RANK,
    LINKS,
    NUMBERS,
    RANKS,
    WITH_OLD_OPSETS,
    pattern,
)

link = partial(pattern, ranks=(*RANKS, 5), dtypes=ALL_TYPES, opsets=WITH_OLD_OPSETS, registry=LINKS)

TO_THE_END = 2**63 - 1


def permutation(graph: GraphBuilder, rank: int, usual: str = "last two") -> list[int]:
    axes = list(range(rank))
    orders = {
        "last two": [*axes[:-2], *axes[-2:][::-1]],
        "channels last": [*axes[:1], *axes[2:], *axes[1:2]],
        "channels first": [*axes[:1], *axes[1:][-1:], *axes[1:-1]],
        "second and third": [*axes[:1], *axes[1:3][::-1], *axes[3:]],
        "first two": [*axes[:2][::-1], *axes[2:]],
        "first to last": [*axes[1:], *axes[:1]],
        "first to before last": [*axes[1:-1], *axes[:1], *axes[1:][-1:]],
        "reversed": axes[::-1],
        "unchanged": axes,
    }
    return orders[graph.choice("perm", [usual, *orders])]


@link("transpose")
def transpose(graph: GraphBuilder, x: Tensor, usual: str = "last two") -> Tensor:
    perm = permutation(graph, x.rank, usual)
    is_default = perm == sorted(perm, reverse=True) and graph.flag("default perm")
    return graph.node("Transpose", x, perm=None if is_default else perm)


@link("reshape", ranks=ANY_RANK)
def reshape(graph: GraphBuilder, x: Tensor) -> Tensor:
    last = x.shape[-1] if x.rank else 1
    factor = next((number for number in (2, 3) if last % number == 0), 1)
    shapes = {
        "rows": [math.prod(x.shape[:-1]), last],
        "first kept": [0, -1],
        "flat": [-1],
        "last divided": [*x.shape[:-1], factor, last // factor],
        "last divided, with zeros": [*[0] * (x.rank - 1), -1, factor],
        "last two merged": [*x.shape[:-2], -1],
        "same": list(x.shape),
        "reversed": list(x.shape[::-1]),
        "one in front": [1, *x.shape],
        "without ones": [size for size in x.shape if size != 1],
    }
    allowzero = graph.choice("allowzero", [None, None, 1]) if graph.has("Reshape", "allowzero") else None
    return graph.node("Reshape", x, shape=shapes[graph.choice("shape", shapes)], allowzero=allowzero)


@link("flatten")
def flatten(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Flatten", x, axis=graph.axis(x.rank, usual=1))


@link("squeeze")
def squeeze(graph: GraphBuilder, x: Tensor) -> Tensor:
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if not ones:
        return graph.node("Squeeze", x)
    axes = {"first": ones[:1], "last": [ones[-1] - x.rank], "all": ones, "left out": None}
    return graph.node("Squeeze", x, axes=axes[graph.choice("axes", axes)])


@link("unsqueeze", ranks=(*RANKS, 0))
def unsqueeze(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Unsqueeze", x, axes=graph.choice("axes", [[0], [1], [-1], [-2], [0, 2], [-1, 0]]))


@link("expand", ranks=(*RANKS, 0))
def expand(graph: GraphBuilder, x: Tensor) -> Tensor:
    shapes = {
        "another axis": [2, *x.shape],
        "ones widened": [max(size, 2) for size in x.shape],
        "same": list(x.shape),
        "one": [1],
        "higher rank": [1] * (x.rank + 1),
    }
    return graph.node("Expand", x, shape=shapes[graph.choice("shape", shapes)])


@link("tile")
def tile(graph: GraphBuilder, x: Tensor) -> Tensor:
    repeats = [1] * x.rank
    repeats[graph.axis(x.rank)] = graph.choice("repeats", [2, 1, 3])
    return graph.node("Tile", x, repeats=repeats)


@link("concat")
def concat(graph: GraphBuilder, x: Tensor) -> Tensor:
    axis = graph.axis(x.rank, usual=1)
    shape = list(x.shape)
    shape[axis] = graph.choice("length", [x.shape[axis], 1, 0], "free")
    fed, held = graph.data("y", shape), graph.weights("w", shape)
    inputs = {
        "before an input": (x, fed),
        "after a constant": (held, x),
        "between": (fed, x, held),
        "twice": (x, x),
        "after an earlier value": (earlier_value(graph, x), x),
        "alone": (x,),
    }
    return graph.node("Concat", *inputs[graph.choice("inputs", inputs)], axis=axis)


@link("split")
def split(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    axis = graph.axis(x.rank)
    size = x.shape[axis]
    sizes = {"halves": [size - size // 2, size // 2], "one first": [1, size - 1], "whole": [size]}
    picked = sizes[graph.choice("sizes", sizes)]
    if len(set(picked)) == 1 and graph.flag("by count"):
        count = len(picked) if graph.has("Split", "num_outputs") else None
        parts = graph.node_with_outputs(len(picked), "Split", x, axis=axis, num_outputs=count)
    else:
        parts = graph.node_with_outputs(len(picked), "Split", x, axis=axis, split=picked)
    return parts[::-1] if graph.flag("goes on with the last") else parts


@link("slice")
def sliced(graph: GraphBuilder, x: Tensor) -> Tensor:
    axis = graph.axis(x.rank)
    ranges = {
        "first half": (0, (x.shape[axis] + 1) // 2, None),
        "all but the first": (1, TO_THE_END, None),
        "the last": (-1, TO_THE_END, 1),
        "whole": (0, TO_THE_END, None),
        "every other": (0, TO_THE_END, 2),
        "all but the last": (0, -1, 1),
        "backwards": (-1, -TO_THE_END, -1),
    }
    start, end, step = ranges[graph.choice("range", ranges)]
    return graph.node("Slice", x, starts=[start], ends=[end], axes=[axis], steps=[step] if step else None)


@link("gather")
def gather(graph: GraphBuilder, x: Tensor) -> Tensor:
    axis = graph.axis(x.rank, usual=0)
    every = list(range(x.shape[axis]))
    indices = {
        "first": 0,
        "last": -1,
        "list of one": [0],
        "in order": every,
        "backwards": every[::-1],
        "matrix": [[0, -1], [every[-1], 0]],
    }
    dtype = graph.choice("index type", ["int64", "int32"], "free")
    picked = indices[graph.choice("indices", indices)]
    return graph.node("Gather", x, indices=np.array(picked, dtype), axis=axis)


@link("scatter", dtypes=NUMBERS)
def scatter(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Writes `x` over the rows of other data, or writes other data over it."""
    rows = np.arange(x.shape[0])[:, None]
    if graph.flag("is written over"):
        return graph.node("ScatterND", x, indices=rows[:1], updates=graph.data("y", (1, *x.shape[1:])))
    data = graph.data("y", (x.shape[0] + graph.choice("more rows", [0, 1]), *x.shape[1:]))
    return graph.node("ScatterND", data, indices=rows[::-1] if graph.flag("backwards") else rows, updates=x)


@link("pad", dtypes=NUMBERS)
def pad(graph: GraphBuilder, x: Tensor) -> Tensor:
    sides = min(max(x.rank - 2, 1), x.rank)
    front = [0] * (x.rank - sides)
    amounts = {
        "sides": [*front, *[1] * sides] * 2,
        "ends": [0] * x.rank + [*front, *[1] * sides],
        "unequal": [*front, *range(sides), *front, *[2] * sides],
        "every axis": [1] * x.rank + [0] * x.rank,
        "nothing": [0] * 2 * x.rank,
        "cropping": [0] * (x.rank - 1) + [-1] + [0] * (x.rank - 1) + [1],
    }
    pads = amounts[graph.choice("pads", amounts)]
    filling = graph.choice("filling", ["left out", "left out", "0", "2", "reflect", "edge"])
    named: dict[str, Any] = {"mode": filling} if filling in ("reflect", "edge") else {}
    if filling.isdigit():
        named["value" if graph.has("Pad", "value") else "constant_value"] = graph.array(int(filling))
    if graph.has("Pad", "axes") and graph.flag("axes backwards"):
        pads = [*pads[: x.rank][::-1], *pads[x.rank :][::-1]]
        named["axes"] = list(range(-1, -x.rank - 1, -1))
    return graph.node("Pad", x, pads=pads, **named)
