"""Ops that join tensors, cut them into parts, or repeat them."""

import numpy as np

from runners.sources.onnx.spaces.moving import (
    LIMITS,
    RANKS_WITH_AN_AXIS,
    free_shape,
    index_type,
    placed_axis,
    with_size,
)
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space


def _lengths(pick: OpPicker, *, empty: bool = True) -> list[int]:
    """Picks the lengths of the parts along the axis. With `empty`, some may be 0."""
    count = pick.choice("parts", [2, 1, 3, 5, 9], "free")
    lengths = [pick.size("first length", most=17)] * count
    if count > 1 and pick.flag("unequal parts"):
        lengths[1:] = pick.rng("lengths").integers(1, 4, count - 1).tolist()
    if count == 1:
        pick.note("one part")
    empty_part = pick.choice("empty part", [None, 0, -1, 1], "rare") if empty else None
    if empty_part is not None:
        lengths[empty_part % count] = 0
        pick.note("an empty part")
    return lengths


def _narrow_shape(pick: OpPicker) -> tuple[int, ...]:
    """Picks a small shape, since one of its axes will be replaced by many parts."""
    return tuple(min(size, 9) for size in free_shape(pick, RANKS_WITH_AN_AXIS))


@space("Concat", specials=LIMITS)
def concat(pick: OpPicker) -> Arguments:
    shape = _narrow_shape(pick)
    axis, place = placed_axis(pick, len(shape), default=None)
    shapes = [with_size(shape, place, length) for length in _lengths(pick)]
    parts = [pick.tensor(f"part {index}", part) for index, part in enumerate(shapes)]
    return Arguments(*parts, axis=axis)


@space("Split", specials=LIMITS)
def split(pick: OpPicker) -> Arguments:
    shape = _narrow_shape(pick)
    axis, place = placed_axis(pick, len(shape), default=0)
    if pick.flag("split given"):
        lengths = _lengths(pick)
        data = pick.tensor("data", with_size(shape, place, sum(lengths)))
        return Arguments(data, outputs=len(lengths), axis=axis, split=lengths)
    count = pick.choice("count", [2, 1, 3, 4, 7], "free")
    length = pick.size("length", most=9)
    missing = 0
    if pick.has("num_outputs") and pick.flag("uneven"):
        missing = min(pick.choice("missing", [1, 2, 3], "free"), count - 1, length)
    if missing:
        pick.note("an empty part" if missing == length else "a smaller last part")
    data = pick.tensor("data", with_size(shape, place, count * length - missing))
    return Arguments(data, outputs=count, axis=axis, num_outputs=count if pick.has("num_outputs") else None)


@space("SplitToSequence", specials=LIMITS)
def split_to_sequence(pick: OpPicker) -> Arguments:
    shape = _narrow_shape(pick)
    axis, place = placed_axis(pick, len(shape), default=0)
    form = pick.choice("split", ["left out", "vector", "scalar"])
    split = None
    if form == "vector":
        split = np.array(_lengths(pick, empty=False), index_type(pick, "split"))
        shape = with_size(shape, place, int(split.sum()))
    elif form == "scalar":
        split = np.array(pick.choice("length", [1, 2, 3, 10], "free"), index_type(pick, "split"))
        pick.note("a scalar split")
        if shape[place] % split:
            pick.note("a smaller last part")
    keepdims = pick.optional("keepdims", [0, 1])
    return Arguments(pick.tensor("data", shape), axis=axis, split=split, keepdims=keepdims)


@space("Expand", specials=LIMITS)
def expand(pick: OpPicker) -> Arguments:
    result = free_shape(pick)
    data = pick.tensor("data", pick.broadcast("data", result))
    padded = (1,) * (len(result) - data.ndim) + data.shape
    needed = [1 if own == size else size for own, size in zip(padded, result, strict=True)]
    shapes = {"whole": result, "ones": needed, "short": needed[1:], "long": [2, 1, *result]}
    shape = list(shapes[pick.choice("shape", shapes)])
    if len(shape) < data.ndim:
        pick.note("a shape of lower rank")
    if 0 in shape:
        pick.note("a zero in shape")
    return Arguments(data, shape=shape)


@space("Tile", specials=LIMITS)
def tile(pick: OpPicker) -> Arguments:
    shape = tuple(min(size, 17) for size in free_shape(pick))
    every = list(range(len(shape)))
    places = {"last": every[-1:], "first": every[:1], "middle": every[1:2], "several": every[-3:], "none": []}
    repeated = places[pick.choice("repeated axes", places)]
    count = pick.choice("count", [2, 3, 4, 9], "free")
    repeats = [1] * len(shape)
    for axis in repeated:
        repeats[axis] = count if axis == repeated[-1] else 2
    if repeats and pick.flag("no repeats", "rare"):
        repeats[0] = 0
        pick.note("zero repeats")
    return Arguments(pick.tensor("data", shape), repeats=repeats)
