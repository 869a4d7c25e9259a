"""Ops that read elements at given places."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.spaces.moving import (
    LIMITS,
    RANKS_WITH_AN_AXIS,
    free_shape,
    index_type,
    noted_flag,
    placed_axis,
    with_size,
)
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape


def written_indices(pick: OpPicker, places: Array, sizes: int | Shape) -> Array:
    """Returns the places in one of the types of `indices`, with some perhaps counted from the end."""
    if pick.version >= 11 and pick.flag("negative indices"):
        is_negative = np.asarray(pick.rng("signs").random(places.shape) < 0.5)
        is_negative.flat[:1] = True
        places = np.where(is_negative, places - np.asarray(sizes, np.int64), places)
    return np.asarray(places, index_type(pick, "indices"))


def list_shape(pick: OpPicker) -> Shape:
    """Picks the shape of a tensor of indices, or of tuples of them."""
    shapes = [(2,), (), (1,), (5,), (17,), (2, 3), (1, 4), (3, 1, 2)]
    return (0,) if noted_flag(pick, "no indices", "rare") else pick.choice("list", shapes, "free")


def element_shape(pick: OpPicker, shape: Shape, axis: int, length: int) -> Shape:
    """Picks the shape of indices with the data's rank and that length along the axis.

    Other axes may be shorter.
    """
    if pick.flag("smaller indices", "rare"):
        smaller = with_size(tuple((size + 1) // 2 for size in shape), axis, shape[axis])
        if smaller != shape:
            pick.note("indices smaller than the data")
        shape = smaller
    return with_size(shape, axis, 0 if noted_flag(pick, "no indices", "rare") else length)


@space("Gather", specials=LIMITS)
def gather(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=0, negative_since=1)
    size = shape[place]
    places = pick.rng("places").integers(max(size, 1), size=list_shape(pick))
    if noted_flag(pick, "consecutive indices", "rare"):  # optimisers turn such a Gather into a Slice
        places = np.arange(size)[size // 3 :]
    if not places.ndim:
        pick.note("a scalar index")
    return Arguments(pick.tensor("data", shape), written_indices(pick, places, size), axis=axis)


@space("GatherElements", specials=LIMITS)
def gather_elements(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    axis, place = placed_axis(pick, len(shape), default=0)
    length = pick.size("length", most=33 if len(shape) < 3 else 5)
    places = pick.rng("places").integers(max(shape[place], 1), size=element_shape(pick, shape, place, length))
    return Arguments(pick.tensor("data", shape), written_indices(pick, places, shape[place]), axis=axis)


@space("GatherND", specials=LIMITS)
def gather_nd(pick: OpPicker) -> Arguments:
    batch_dims = pick.optional("batch_dims", [1, 2, 0])
    batch_rank = batch_dims or 0
    depth = pick.choice("tuple length", [1, 2, 3])
    shape = pick.shape("data", [batch_rank + depth + pick.choice("slice rank", [0, 1, 2])])
    sizes = shape[batch_rank : batch_rank + depth]
    places = pick.rng("places").integers(
        np.maximum(sizes, 1), size=(*shape[:batch_rank], *list_shape(pick), depth)
    )
    return Arguments(pick.tensor("data", shape), written_indices(pick, places, sizes), batch_dims=batch_dims)


@space("ReverseSequence", specials=LIMITS)
def reverse_sequences(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, (2, 3, 4, 5))
    batch_axis, time_axis = pick.choice("axes", [(None, None), (0, 1), (1, 0)])
    count, longest = shape[:2] if batch_axis == 0 else shape[1::-1]
    lengths = np.full(count, longest)
    if pick.flag("unequal lengths"):
        lengths = pick.rng("lengths").integers(min(longest, 1), longest + 1, count)
    if pick.flag("zero length", "rare"):
        lengths[:1] = 0
        pick.note("a sequence of length 0")
    return Arguments(pick.tensor("data", shape), lengths, batch_axis=batch_axis, time_axis=time_axis)
