"""Ops that choose elements by their values, or by a mask."""

import math

import numpy as np

from runners.sources.onnx.spaces.moving import (
    INT64_MAX,
    INT64_MIN,
    LIMITS,
    RANKS_WITH_AN_AXIS,
    free_shape,
    placed_axis,
    with_size,
)
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space
from runners.sources.onnx.tensor_values import Special

_ORDERED: tuple[Special, ...] = (
    "the type's limits",
    "infinities",
    "zeros",
    "negative values",
    "large values",
)


@space("Compress", specials=LIMITS)
def compress(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=0)
    length = math.prod(shape) if axis is None else shape[place]
    if length > 1 and pick.flag("short condition"):
        length = (length + 1) // 2
        pick.note("a short condition")
    share = pick.choice("share kept", [0.6, 1, 0], "rare")
    condition = pick.rng("condition").random(length) < share
    if not condition.any():
        pick.note("nothing kept")
    return Arguments(pick.tensor("data", shape), condition, axis=axis)


@space("Trilu", specials=MOVED)
def triangle(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, (2, 3, 4, 5))
    rows, columns = shape[-2:]
    diagonals = {"left out": None, "main": 0, "above": 1, "below": -1, "top": columns - 1, "bottom": 1 - rows}
    diagonal = diagonals[pick.choice("k", diagonals)]
    outside = {
        "right": columns,
        "under": -rows,
        "beyond 32 bits": 2**32,
        "most": INT64_MAX,
        "least": INT64_MIN,
    }
    if place := pick.choice("outside", [None, *outside], "rare"):
        diagonal = outside[place]
        pick.note("a diagonal outside the matrix")
    return Arguments(pick.tensor("data", shape), k=diagonal, upper=pick.optional("upper", [0, 1]))


@space("NonZero", specials=(*MOVED, "zeros", "tiny values"))
def non_zero(pick: OpPicker) -> Arguments:
    data = pick.tensor("data", pick.shape("data"))
    share = pick.choice("share of zeros", [0.4, 0, 1], "rare")
    data[pick.rng("zeros").random(data.shape) < share] = 0
    return Arguments(data)


@space("Unique", specials=_ORDERED)
def unique(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=0)
    data = pick.tensor("data", shape)
    if data.size and pick.flag("repeats"):
        sources = pick.rng("repeats").integers((shape[place] + 1) // 2, size=shape[place])
        data[...] = data.take(sources, place)
    optional = [(0, 0, 0), (1, 1, 1), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    outputs = [True, *map(bool, pick.choice("outputs", optional))]
    return Arguments(data, outputs=outputs, axis=axis, sorted=pick.optional("sorted", [0, 1]))


@space("TopK", specials=(*_ORDERED, "constant rows"))
def top_k(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=-1)
    size = pick.size("length", most=129)
    shape = with_size(tuple(min(other, 9 if len(shape) < 3 else 3) for other in shape), place, size)
    data = pick.tensor("data", shape)
    # Kernels change their method with k and with its share of the axis.
    counts = {"one": 1, "two": 2, "five": 5, "half": (size + 1) // 2, "all": size}
    is_sorted = pick.optional("sorted", [1, 0])
    count = 1 if is_sorted == 0 else min(counts[pick.choice("k", counts)], size)  # any order is right then
    ordered = np.sort(np.moveaxis(data, place, 0).astype(np.float64), axis=0)
    if np.any(ordered[1:] == ordered[:-1]):
        pick.note("tied values")
    named = {"K": [count]} if pick.has("K") else {"k": count}
    largest = pick.optional("largest", [0, 1])
    return Arguments(data, outputs=2, axis=axis, largest=largest, sorted=is_sorted, **named)
