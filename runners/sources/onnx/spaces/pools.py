"""Pools over windows and over whole images, and MaxUnpool."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from runners.sources.onnx.references.pools import unpooled_size
from runners.sources.onnx.references.window_axes import SAME, WindowAxis, windows_of
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space
from runners.sources.onnx.spaces.window_axes import pick_batch, pick_sizes, pick_spatial_rank, pick_windows
from runners.sources.onnx.tensor_picker import Shape
from runners.sources.onnx.tensor_values import Special

_MAXIMUM_SPECIALS: tuple[Special, ...] = ("negative values", "ties", "the type's limits", "infinities")
_SUM_SPECIALS: tuple[Special, ...] = ("negative values", "zeros", "large values")
_POWERS = (2, 1, 3, 4)


def _pick_planes(pick: OpPicker) -> Shape:
    """Picks the batch and the channels. Runtimes block the channels where they fill whole vectors."""
    if pick.flag("many channels"):
        return pick_batch(pick), pick.choice("channels", [8, 16, 17, 32, 35], "free")
    return pick_batch(pick), pick.size("few channels", most=4)


def _pick_pool(pick: OpPicker, planes: Shape) -> tuple[Shape, dict[str, Any]]:
    """Picks the input's shape, and the attributes that all pools have."""
    below_kernel = not pick.flag("pads as large as the kernel", "rare")
    windows = pick_windows(pick, pick_spatial_rank(pick, rarely=[4]), pads_below_kernel=below_kernel)
    # An input shorter than the dilation could fall between a window's elements.
    least = [max(axis.size, axis.dilation) for axis in windows.axes]
    sizes = pick_sizes(pick, least, math.prod(planes))
    ceil_mode = pick.optional("ceil_mode", [0, 1])
    if ceil_mode and windows.attributes.get("auto_pad") not in SAME:
        sizes = _pick_last_window(pick, windows.over(sizes))
    return (*planes, *sizes), windows.attributes | {"kernel_shape": windows.kernel, "ceil_mode": ceil_mode}


def _pick_last_window(pick: OpPicker, axes: list[WindowAxis]) -> Shape:
    """Picks sizes for ceil_mode, which only matters where a stride leaves a remainder."""
    *outer, last = axes
    remainder = min(pick.choice("remainder", [0, 1, 2]), last.stride - 1)
    size = last.size + (remainder - last.room) % last.stride
    if remainder and pick.flag("input shorter than the window", "rare"):
        size = max(last.span - last.before - last.after - 1, 1)
    for axis in (*outer, replace(last, size=size)):
        if axis.room % axis.stride:
            starts_late = axis.window_count * axis.stride >= axis.before + axis.size
            pick.note("a window that starts past the input" if starts_late else "a window that overhangs")
    return (*(axis.size for axis in outer), size)


@space("MaxPool", specials=_MAXIMUM_SPECIALS)
def max_pool(pick: OpPicker) -> Arguments:
    has_indices = pick.version >= 8 and pick.flag("Indices")
    storage_order = pick.optional("storage_order", [0, 1])
    # Only one image of one channel has a settled column-major order.
    planes = (1, 1) if has_indices and storage_order else _pick_planes(pick)
    shape, attributes = _pick_pool(pick, planes)
    if len(shape) > 5:
        pick.unconfirmed()
    x = pick.tensor("X", shape) if pick.is_float else pick.tensor("X", shape, *_integer_range(pick))
    return Arguments(x, outputs=2 if has_indices else 1, storage_order=storage_order, **attributes)


def _integer_range(pick: OpPicker) -> tuple[int | None, int | None]:
    """Returns a wide range, so that ties are few. Special values need it unbounded."""
    return (-100, 100) if pick.special == "plain" else (None, None)


@space("AveragePool", specials=_SUM_SPECIALS)
def average_pool(pick: OpPicker) -> Arguments:
    shape, attributes = _pick_pool(pick, _pick_planes(pick))
    count_include_pad = pick.optional("count_include_pad", [0, 1])
    return Arguments(pick.tensor("X", shape), count_include_pad=count_include_pad, **attributes)


@space("LpPool", specials=_SUM_SPECIALS)
def lp_pool(pick: OpPicker) -> Arguments:
    shape, attributes = _pick_pool(pick, _pick_planes(pick))
    return Arguments(pick.tensor("X", shape), p=pick.optional("p", _POWERS), **attributes)


@space("GlobalMaxPool", specials=_MAXIMUM_SPECIALS)
@space("GlobalAveragePool", "GlobalLpPool", specials=(*_SUM_SPECIALS, "values far from zero"))
def global_pool(pick: OpPicker) -> Arguments:
    planes = _pick_planes(pick)
    sizes = pick_sizes(pick, [1] * pick_spatial_rank(pick, rarely=[4]), math.prod(planes))
    return Arguments(pick.tensor("X", (*planes, *sizes)), p=pick.optional("p", _POWERS))


@space("MaxUnpool", specials=MOVED)
def max_unpool(pick: OpPicker) -> Arguments:
    windows = pick_windows(pick, pick_spatial_rank(pick), pads_below_kernel=True)
    output_shape = pick.choice("output_shape", ["none", "inferred", "one more row"])
    planes = (1, 1) if output_shape == "one more row" else (pick_batch(pick), pick.size("channels"))
    least = [1 + max(axis.before + axis.after + 1 - axis.kernel, 0) for axis in windows.axes]
    sizes = pick_sizes(pick, least, math.prod([*planes, *(axis.stride for axis in windows.axes)]))
    lengths = [unpooled_size(axis) for axis in windows.over(sizes)]
    shape = [*planes, *lengths]
    # The indices are those that MaxPool gives for an image of random ranks.
    ranks = pick.rng("I").permutation(math.prod(shape))
    kernel_axes = tuple(range(-len(sizes), 0))
    pooled = windows_of(ranks.reshape(shape), windows.over(lengths), fill=-1).max(kernel_axes)
    indices = np.argsort(ranks)[pooled]
    x = pick.tensor("X", indices.shape)
    _, firsts, repeats = np.unique(indices, return_index=True, return_inverse=True)
    x[...] = x.ravel()[firsts[repeats]]
    if len(firsts) < x.size:
        pick.note("repeated indices")
    if output_shape == "one more row":
        shape[2] += 1
        pick.note("an output larger than inferred")
    given_shape = None if output_shape == "none" else shape
    return Arguments(x, indices, output_shape=given_shape, kernel_shape=windows.kernel, **windows.attributes)
