"""Convolutions, and Col2Im."""

import math
from typing import Any, NamedTuple

from runners.cases.values import Array
from runners.sources.onnx.references.window_axes import SAME, WindowAxis, window_counts
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.spaces.window_axes import (
    Windows,
    pick_batch,
    pick_sizes,
    pick_spatial_rank,
    pick_windows,
)
from runners.sources.onnx.tensor_picker import Shape
from runners.sources.onnx.tensor_values import Special

_SPECIALS: tuple[Special, ...] = ("zeros", "negative values", "large values")
_CHANNELS = {"few": (1, 2, 3, 4), "whole vectors": (8, 16, 32), "a remainder": (5, 7, 9, 12, 17, 20, 33)}
_MOST_WEIGHTS = 5000


class Convolution(NamedTuple):
    """The shapes of a convolution's input and weights, and its attributes."""

    x_shape: Shape
    w_shape: Shape
    attributes: dict[str, Any]


class Channels(NamedTuple):
    """How a convolution's channels are divided into groups."""

    inputs: int  # in each group
    outputs: int
    groups: int


def pick_convolution(pick: OpPicker) -> Convolution:
    """Picks the shapes and attributes of Conv, or of an op that has the same."""
    windows = pick_windows(pick, pick_spatial_rank(pick, rarely=[4]))
    batch, channels = pick_batch(pick), _pick_channels(pick, windows)
    sizes = pick_sizes(pick, [axis.size for axis in windows.axes], batch * channels.groups * channels.inputs)
    is_same = windows.attributes.get("auto_pad") in SAME
    if is_same and any(axis.same_padding < 0 for axis in windows.over(sizes)):
        pick.note("a stride beyond the kernel")
    return Convolution(
        (batch, channels.groups * channels.inputs, *sizes),
        (channels.groups * channels.outputs, channels.inputs, *windows.kernel),
        _attributes(pick, windows, channels),
    )


def _pick_channels(pick: OpPicker, windows: Windows) -> Channels:
    grouping = pick.choice("grouping", ["none", "two", "three", "depthwise", "depthwise with a multiplier"])
    counts = _CHANNELS[pick.choice("channels", _CHANNELS)]
    inputs = pick.choice("input channels", counts, "free")
    if grouping.startswith("depthwise"):
        channels = Channels(1, 1 if grouping == "depthwise" else 2, max(inputs, 2))
    else:
        groups = {"none": 1, "two": 2, "three": 3}[grouping]
        most = _MOST_WEIGHTS // (groups * inputs * math.prod(axis.span for axis in windows.axes))
        fitting = [count for count in (1, 2, 3, 4, 5, 8, 16, 17, 32) if count <= max(most, 1)]
        channels = Channels(inputs, pick.choice("output channels", fitting, "free"), groups)
    if channels.groups > 1 and channels.inputs == 1:
        pick.note("one channel in each group")
    return channels


def _attributes(pick: OpPicker, windows: Windows, channels: Channels) -> dict[str, Any]:
    has_group = channels.groups > 1 or pick.flag("group given", "free")
    return windows.attributes | {
        "group": channels.groups if has_group else None,
        "kernel_shape": windows.kernel if pick.flag("kernel_shape") else None,
    }


def _factor(pick: OpPicker, name: str, shape: Shape) -> Array:
    """Draws weights that are mostly positive, or a long sum would be smaller than its own tolerance."""
    return pick.tensor(name, shape, -1, 2, plain=True)


def _bias(pick: OpPicker, name: str, size: int) -> Array | None:
    return pick.tensor(name, (size,)) if pick.flag(name) else None


@space("Conv", specials=_SPECIALS)
def conv(pick: OpPicker) -> Arguments:
    x_shape, w_shape, attributes = pick_convolution(pick)
    x, w = pick.tensor("X", x_shape), _factor(pick, "W", w_shape)
    return Arguments(x, W=w, B=_bias(pick, "B", len(w)), **attributes)


@space("ConvTranspose", specials=_SPECIALS)
def conv_transpose(pick: OpPicker) -> Arguments:
    windows = pick_windows(pick, pick_spatial_rank(pick))
    batch, channels = pick_batch(pick), _pick_channels(pick, windows)
    least = [
        max(math.ceil((1 - axis.span + axis.before + axis.after) / axis.stride), 0) + 1
        for axis in windows.axes
    ]
    growth = math.prod(axis.stride for axis in windows.axes)
    sizes = pick_sizes(pick, least, batch * channels.groups * max(channels.inputs, channels.outputs) * growth)
    axes = windows.over(sizes)
    extras = _pick_output_padding(pick, axes)
    return Arguments(
        pick.tensor("X", (batch, channels.groups * channels.inputs, *sizes)),
        W=_factor(pick, "W", (channels.groups * channels.inputs, channels.outputs, *windows.kernel)),
        B=_bias(pick, "B", channels.groups * channels.outputs),
        output_padding=extras,
        output_shape=_pick_output_shape(pick, windows, axes, extras or [0] * len(axes)),
        **_attributes(pick, windows, channels),
    )


def _pick_output_padding(pick: OpPicker, axes: list[WindowAxis]) -> list[int] | None:
    options = {
        "none": None,
        "zeros": [0] * len(axes),
        "last only": [0] * (len(axes) - 1) + [min(axes[-1].stride - 1, 1)],
        "below the stride": [axis.stride - 1 for axis in axes],
    }
    return options[pick.choice("output_padding", options)]


def _pick_output_shape(
    pick: OpPicker, windows: Windows, axes: list[WindowAxis], extras: list[int]
) -> list[int] | None:
    paddings = [0, 2, 1, 3] if pick.version >= 11 else [0, 2]
    if windows.attributes.get("auto_pad") == "VALID":
        paddings = [0]
    cropped = pick.choice("output_shape smaller by", [None, *paddings])
    if cropped is None:
        return None
    if cropped % 2:
        pick.note("an odd padding")
    full = [
        axis.stride * (axis.size - 1) + axis.span + extra for axis, extra in zip(axes, extras, strict=True)
    ]
    # ONNX's checker takes no output that is smaller than the input.
    return [
        size - cropped if size - cropped >= axis.size else size for size, axis in zip(full, axes, strict=True)
    ]


@space("DeformConv", specials=("zeros", "large values"))
def deformable_conv(pick: OpPicker) -> Arguments:
    rank = pick_spatial_rank(pick, [2], rarely=[1, 3])
    if rank != 2:
        pick.unconfirmed()
    windows, batch = pick_windows(pick, rank), pick_batch(pick)
    groups, offset_groups = pick.choice("group", [1, 2]), pick.choice("offset_group", [1, 2, 3])
    inputs = math.lcm(groups, offset_groups) * pick.size("input channels", most=3)
    channels = Channels(inputs // groups, pick.size("output channels", most=4), groups)
    shared = offset_groups * math.prod(windows.kernel)
    sizes = pick_sizes(pick, [axis.size for axis in windows.axes], batch * shared * rank)
    counts = window_counts(windows.over(sizes))
    step, most = pick.choice("offset step and most", [(1, 0), (1, 2), (0.25, 1), (0.25, 8), (0.01, 2)])
    offsets = pick.rng("offset").uniform(-most, most, (batch, shared * rank, *counts))
    if step < 1:
        pick.note("offsets between pixels")
    return Arguments(
        pick.tensor("X", (batch, inputs, *sizes)),
        None,
        pick.array((offsets / step).round() * step),
        W=_factor(pick, "W", (groups * channels.outputs, channels.inputs, *windows.kernel)),
        B=_bias(pick, "B", groups * channels.outputs),
        mask=pick.tensor("mask", (batch, shared, *counts), 0, 1) if pick.flag("mask") else None,
        offset_group=offset_groups if offset_groups > 1 else None,
        **_attributes(pick, windows, channels),
    )


@space("Col2Im")
def columns_to_image(pick: OpPicker) -> Arguments:
    windows = pick_windows(pick, pick_spatial_rank(pick, [2, 3], rarely=[4]))
    batch = pick_batch(pick)
    rows = pick.size("channels", most=3) * math.prod(windows.kernel)
    sizes = pick_sizes(pick, [axis.size for axis in windows.axes], batch * rows)
    x = pick.tensor("input", (batch, rows, math.prod(window_counts(windows.over(sizes)))))
    return Arguments(x, image_shape=sizes, block_shape=windows.kernel, **windows.attributes)


@space("CausalConvWithState", specials=_SPECIALS)
def causal_conv(pick: OpPicker) -> Arguments:
    batch, channels = pick_batch(pick), pick.size("channels", most=17)
    kernel, dilation = pick.choice("kernel", [2, 1, 3, 4, 7]), pick.optional("dilation", [1, 2, 3])
    history = (kernel - 1) * (dilation or 1)
    lengths = [1, 2, 5, 33, 0] if pick.version >= 29 else [1, 2, 5, 33]
    length = pick.choice("length", lengths)
    if length < history:
        pick.note("an input shorter than the state")
    if not history:
        pick.note("an empty state")
    return Arguments(
        pick.tensor("input", (batch, channels, length)),
        None,
        None,
        pick.tensor("past_state", (batch, channels, history)) if pick.flag("past_state") else None,
        weight=_factor(pick, "weight", (channels, 1, kernel)),
        bias=_bias(pick, "bias", channels),
        activation=pick.optional("activation", ["none", "silu", "swish"]),
        dilation=dilation,
        outputs=2,
    )
