"""Ops that make a tensor from attributes, from a few numbers, or from the shape of another."""

from itertools import product

import numpy as np

from runners.sources.onnx.spaces.moving import INT64_MAX, INT64_MIN, free_shape, placed_axis
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import RANKS


@space("Shape", "Size")
def measure(pick: OpPicker) -> Arguments:
    data = pick.tensor("data", free_shape(pick, (3, 1, 2, 0, 4, 5)))
    if not pick.has("start") or not pick.flag("sliced"):
        return Arguments(data)
    # One free choice has every pair once, and is not tried again in each version and type.
    places = [None, 0, 1, -1, 6, -6, INT64_MAX, INT64_MIN]
    start, end = pick.choice("start and end", product(places, repeat=2), "free")
    return Arguments(data, start=start, end=end)


@space("Constant", specials=MOVED)
def constant(pick: OpPicker) -> Arguments:
    """Picks a dense value. A runtime may hand a sparse one back in a sparse form of its own."""
    word = {"float32": "float", "int64": "int"}.get(pick.dtype.name)
    ranks = {"value": RANKS, f"value_{word}": (0,), f"value_{word}s": (1,)}
    name = pick.choice("attribute", filter(pick.has, ranks))
    shape = free_shape(pick, ranks[name])
    if 0 in shape:
        pick.note("an empty tensor")
    return Arguments(**{name: pick.tensor("data", shape)})


@space("ConstantOfShape", specials=MOVED)
def constant_of_shape(pick: OpPicker) -> Arguments:
    shape = free_shape(pick)
    if not shape or 0 in shape:
        pick.note("an empty tensor" if shape else "a scalar")
    is_default = pick.dtype == np.float32 and pick.flag("value left out", "rare")
    return Arguments(input=list(shape), value=None if is_default else pick.tensor("value", (1,)))


@space("EyeLike")
def eye_like(pick: OpPicker) -> Arguments:
    data = pick.tensor("data", pick.shape("data", [2]))
    rows, columns = data.shape
    diagonals = {"left out": None, "main": 0, "above": 1, "below": -1, "top": columns - 1, "bottom": 1 - rows}
    diagonal = diagonals[pick.choice("k", diagonals)]
    outside = {"right": columns, "under": -rows, "far": 2**32}
    if place := pick.choice("outside", [None, *outside], "rare"):
        diagonal = outside[place]
        pick.note("a diagonal outside the matrix")
    dtype = pick.choice("dtype", pick.types_of("output"), "free") if pick.flag("dtype given") else None
    return Arguments(data, k=diagonal, dtype=dtype)


@space("Range")
def arange(pick: OpPicker) -> Arguments:
    deltas: list[float] = [1, -1, 3, -2]
    starts: list[float] = [1, 0, -7]
    if pick.is_float:
        deltas += [0.25, -0.5, 0.1, -0.7]
        starts.append(0.3)
    delta = pick.choice("delta", deltas)
    count = pick.size("count", most=129)
    start = pick.choice("start", starts, "free")
    # The limit is either one step after the last element, or nearer.
    limit = start + delta * count
    if pick.flag("limit between steps"):
        limit -= delta / 2 if pick.is_float else int(delta / 2)
    if delta % 1:
        pick.note("a fractional delta")
    if extreme := pick.choice("extreme", [None, *_range_extremes(pick)], "rare"):
        start, limit, delta = _range_extremes(pick)[extreme]
        pick.note(extreme)
    stash_type = pick.optional("stash_type", [np.dtype(np.float32), np.dtype(np.float64)])
    return Arguments(
        start=pick.array(start), limit=pick.array(limit), delta=pick.array(delta), stash_type=stash_type
    )


def _range_extremes(pick: OpPicker) -> dict[str, tuple[float, float, float]]:
    """Returns unusual triples of a start, a limit and a delta, by their descriptions."""
    extremes: dict[str, tuple[float, float, float]] = {
        "a limit equal to the start": (3, 3, 1),
        "a delta that points away from the limit": (1, 9, -2),
        "a delta beyond the limit": (1, 3, 100),
    }
    if pick.is_float:
        return extremes | {"many steps": (1, 1025, 1), "a tiny delta": (0, 2**-9, 2**-12)}
    top = int(np.iinfo(pick.dtype).max)
    return extremes | {
        "values at the type's limit": (top - 7, top, 2),
        "a huge delta": (0, top // 8 * 5, top // 4),
    }


@space("OneHot")
def one_hot(pick: OpPicker) -> Arguments:
    shape = tuple(min(size, 9) for size in free_shape(pick, (1, 2, 3, 4)))
    axis, _ = placed_axis(pick, len(shape) + 1, default=-1)
    depth = pick.size("depth", most=17)
    low = -depth if pick.version >= 11 and not pick.is_unsigned and pick.flag("negative indices") else 0
    indices = pick.rng("indices").integers(low, depth, shape).astype(np.float64)
    if indices.size and pick.flag("out of range"):
        indices.flat[0] = depth + 3
        indices.flat[-1] = low - 1 if low else depth
        pick.note("an index out of range")
    if np.any(indices < 0):
        pick.note("negative indices")
    has_fractions = pick.is_float and pick.flag("fractions of indices", "rare")
    if has_fractions:
        indices += np.copysign(0.75, indices)
        pick.note("fractional indices")
    # Few backends have every combination of the three types, so the usual ones come most often.
    depth_type = pick.dtype if pick.flag("depth in the type of the indices") else np.int64
    value_type = pick.choice("type of values", ["float32", "own", "another"])
    if value_type != "float32":
        others = pick.types_of("values")
        value_type = (pick.dtype if value_type == "own" else pick.choice("another type", others, "free")).name
    values = pick.choice("off and on", [(2, 5), (0, 1), (1, 0)], "free")
    depth_shape = pick.choice("depth shape", [(), (1,)], "free")
    depths = np.full(depth_shape, depth + 0.5 if has_fractions else depth)
    return Arguments(
        pick.array(indices), depth=depths.astype(depth_type), values=np.array(values, value_type), axis=axis
    )
