"""Ops that write elements at given places."""

import math

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.call import require
from runners.sources.onnx.references.scattering import REDUCTIONS_SINCE
from runners.sources.onnx.spaces.gathering import element_shape, list_shape, written_indices
from runners.sources.onnx.spaces.moving import LIMITS, RANKS_WITH_AN_AXIS, free_shape, placed_axis, with_size
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_SPECIALS = (*MOVED, "negative values")
_MOST_FACTORS = 5  # so that no partial product leaves the range of float16


@space("Scatter", "ScatterElements", specials=_SPECIALS)
def scatter_elements(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=0, negative_since=9)
    size = shape[place]
    length = pick.size("length", most=9)
    reduction, may_repeat = _reduction(pick)
    updated = element_shape(pick, shape, place, min(length, _MOST_FACTORS if may_repeat else size))
    rng = pick.rng("places")
    if may_repeat:
        places = rng.integers(max(size, 1), size=updated)
    else:
        shuffled = np.argsort(rng.random(with_size(updated, place, size)), place)
        places = shuffled.take(np.arange(updated[place]), place)
    data, updates = _data_and_updates(pick, shape, updated, reduction)
    return Arguments(data, written_indices(pick, places, size), updates, axis=axis, reduction=reduction)


@space("ScatterND", specials=_SPECIALS)
def scatter_nd(pick: OpPicker) -> Arguments:
    depth = pick.choice("tuple length", [1, 2, 3, 0] if pick.version >= 29 else [1, 2, 3])
    if not depth:
        pick.note("empty tuples")
    shape = pick.shape("data", [max(depth + pick.choice("slice rank", [0, 1, 2]), 1)])
    sizes = shape[:depth]
    listed = list_shape(pick)
    reduction, may_repeat = _reduction(pick)
    slots = pick.rng("places").permutation(math.prod(sizes))
    if may_repeat:
        slots = np.repeat(slots, 3)
    if len(slots) < math.prod(listed):
        listed = (len(slots),)
    tuples = np.argwhere(np.ones(sizes, bool))[slots[: math.prod(listed)]]
    places = pick.rng("order").permutation(tuples).reshape(*listed, depth)
    data, updates = _data_and_updates(pick, shape, (*listed, *shape[depth:]), reduction)
    return Arguments(data, written_indices(pick, places, sizes), updates, reduction=reduction)


def _reduction(pick: OpPicker) -> tuple[str | None, bool]:
    """Picks the reduction, and whether several updates may have the same target."""
    names = [name for name, since in REDUCTIONS_SINCE.items() if pick.version >= since]
    reduction = pick.optional("reduction", ["none"] if pick.dtype.kind == "b" else names)
    may_repeat = reduction not in (None, "none") and pick.flag("repeated indices")
    if may_repeat:
        pick.note("repeated indices")
    return reduction, may_repeat


def _data_and_updates(
    pick: OpPicker, shape: Shape, updated: Shape, reduction: str | None
) -> tuple[Array, Array]:
    if reduction in ("add", "mul", "mean"):
        require(pick.special != "the type's limits", "Whether it overflows would depend on the order.")
    if reduction == "mul" and pick.is_float:
        return pick.tensor("data", shape), pick.tensor("updates", updated, -4, -0.5)
    return pick.tensor("data", shape), pick.tensor("updates", updated)


@space("TensorScatter", specials=LIMITS)
def update_cache(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, (3, 2, 4, 5))
    rank = len(shape)
    axis = pick.choice("axis", [None, 1, -1, -2])
    place = (axis or -2) % rank
    room = shape[place]
    length = min(pick.choice("length", [1, 2, 3, 200], "free"), room)
    mode = pick.optional("mode", ["circular", "linear"])
    starts = None
    if pick.flag("write_indices given"):
        highest = 3 * room if mode == "circular" else room - length
        starts = pick.rng("starts").integers(0, highest + 1, shape[0])
        if np.any(starts + length > room):
            pick.note("a write that wraps around")
    update = pick.tensor("update", with_size(shape, place, length))
    return Arguments(pick.tensor("cache", shape), update, starts, axis=axis, mode=mode)
