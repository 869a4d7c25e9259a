"""Ops that cut off the borders of a tensor, or add some."""

from collections.abc import Sequence

import numpy as np

from runners.sources.onnx.spaces.moving import INT64_MAX, LIMITS, RANKS_WITH_AN_AXIS, free_shape, index_type
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space

_HUGE = {"int64": INT64_MAX, "int32": 2**31 - 1, "just beyond 32 bits": 2**32 + 1}


def _some_axes(pick: OpPicker, rank: int) -> list[int]:
    every = list(range(rank))
    sets = {
        "last": every[-1:],
        "first": every[:1],
        "middle": [rank // 2],
        "ends": every[:: max(rank - 1, 1)],
        "all": every,
    }
    return sets[pick.choice("which axes", sets, "free")]


def _as_written(pick: OpPicker, axes: Sequence[int], rank: int) -> list[int]:
    """Returns the same axes, perhaps in another order, or counted from the end."""
    if len(axes) > 1 and pick.flag("axes reversed"):
        axes = axes[::-1]
        pick.note("axes out of order")
    if pick.version >= 11 and pick.flag("negative axes"):
        return [axis - rank for axis in axes]
    return list(axes)


@space("Slice", specials=LIMITS)
def slices(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    rank = len(shape)
    has_axes = pick.flag("axes given")
    axes = _as_written(pick, _some_axes(pick, rank), rank) if has_axes else list(range(rank))
    dtype = index_type(pick, "starts") if pick.has("steps") else np.dtype(np.int64)
    direction = pick.choice("direction", ["forward", "backward"] if pick.has("steps") else ["forward"])
    huge = _HUGE["int32" if dtype == np.int32 else pick.choice("huge", _HUGE)]
    stride = 1
    if pick.has("steps"):
        stride = min(pick.choice("stride", [1, 1, 2, 3, 100, INT64_MAX], "free"), huge)
    step = stride if direction == "forward" else -stride
    if stride > 1:
        pick.note("a stride")
    # The longest axis gets the chosen bounds. The others lose at most one element, so that some are left.
    chosen = max(axes, key=lambda axis: shape[axis])
    rng = pick.rng("other axes")
    bounds = []
    for axis in axes:
        if axis == chosen:
            bounds.append((*_bounds(pick, shape[axis], direction, huge), step))
        else:
            start = int(rng.integers(2))
            bounds.append((start if shape[axis] > 1 else 0, shape[axis], 1))
    starts, ends, steps = np.array(bounds, dtype).T
    has_steps = step != 1 or (pick.has("steps") and pick.flag("steps given", "free"))
    return Arguments(
        pick.tensor("data", shape),
        starts=starts,
        ends=ends,
        axes=np.array(axes, dtype) if has_axes else None,
        steps=steps if has_steps else None,
    )


def _bounds(pick: OpPicker, size: int, direction: str, huge: int) -> tuple[int, int]:
    """Picks a start and an end. Each direction has choices of its own, so that it gets every pair of them."""
    low = {"first": 0, "second": 1, "first from the end": -size, "before": -size - 1, "far before": -huge - 1}
    high = {"size": size, "last": size - 1, "last from the end": -1, "far beyond": huge}
    starts, ends = (low | high, high | low) if direction == "forward" else (high | low, low | high)
    start = starts[pick.choice(f"{direction} start", starts)]
    if start < -size:
        pick.note("a start before the axis")
    return start, ends[pick.choice(f"{direction} end", ends)]


@space("Pad", specials=MOVED)
def pad(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    rank = len(shape)
    modes = ["reflect", "edge", "wrap", "constant"]
    if pick.version < 19:
        modes.remove("wrap")
    mode = pick.optional("mode", modes)
    padded = _some_axes(pick, rank)
    has_axes = pick.has("axes") and pick.flag("axes given")
    axes = _as_written(pick, padded, rank) if has_axes else list(range(rank))
    widths = [_widths(pick, shape[axis], mode) if axis % rank in padded else (0, 0) for axis in axes]
    fill = pick.tensor("fill", ()) if pick.flag("value given") else None
    data = pick.tensor("data", shape)
    pads = [before for before, _ in widths] + [after for _, after in widths]
    fill_name = "constant_value" if pick.has("constant_value") else "value"
    named = {"pads": pads, "mode": mode, fill_name: fill}
    if has_axes and pick.flag("int32 axes", "rare"):  # fed, since ONNX's checker rejects them as a constant
        pick.note("int32 axes")
        return Arguments(data, None, None, np.array(axes, np.int32), **named)
    return Arguments(data, axes=axes if has_axes else None, **named)


def _widths(pick: OpPicker, size: int, mode: str | None) -> tuple[int, int]:
    """Picks the pads before and after one axis. A negative one removes elements."""
    signs = {
        "end": (0, 1),
        "begin": (1, 0),
        "both": (1, 1),
        "crop": (-1, -1),
        "shift": (-1, 1),
        "back": (1, -1),
    }
    before, after = signs[pick.choice("pads", signs)]
    removed = min(pick.choice("removed", [1, 2], "free"), max(size - 1, 0) // 2)
    left = size - removed * [before, after].count(-1)
    room = {"reflect": max(left - 1, 0), "wrap": left}.get(mode or "", 9)
    added = min(pick.choice("added", [1, 2, 3, 9], "free"), room)
    extreme = pick.choice(
        "extreme", [None, "no pads", "a pad wider than the axis", "an axis removed"], "rare"
    )
    if extreme:
        pick.note(extreme)
    if extreme == "no pads":
        return 0, 0
    if extreme == "an axis removed":
        return -size, max(after, 0)
    if extreme:
        added = size + min(size, 9) + 1
    # The two sides differ, so that a backend cannot swap them unseen.
    amounts = {-1: (-removed, -removed), 0: (0, 0), 1: (added, max(added - 1, min(added, 1)))}
    return amounts[before][0], amounts[after][1]


@space("CenterCropPad", specials=LIMITS)
def crop_and_pad(pick: OpPicker) -> Arguments:
    shape = free_shape(pick, RANKS_WITH_AN_AXIS)
    rank = len(shape)
    has_axes = pick.flag("axes given")
    axes = _as_written(pick, _some_axes(pick, rank), rank) if has_axes else list(range(rank))
    change = pick.choice("change", [2, -2, 1, -1, 3, -3, 0])
    # Neighbouring axes change in opposite ways.
    target = [max(shape[axis] + change * (-1) ** index, 1) for index, axis in enumerate(axes)]
    sizes = np.array(target, index_type(pick, "shape", "rare"))
    return Arguments(pick.tensor("data", shape), shape=sizes, axes=axes if has_axes else None)
