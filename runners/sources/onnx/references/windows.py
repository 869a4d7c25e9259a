"""Convolutions, and Col2Im."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.window_axes import (
    SAME,
    WindowAxis,
    overlay,
    padded_axes,
    stated_axes,
    window_counts,
    windows_of,
)

_ELEMENTS_AT_ONCE = 2**22  # of windows, which take many times their image's memory


def convolve(call: Call, x: Array, w: Array) -> Array:
    """Computes Conv without its bias, by the call's attributes and in the arrays' own type."""
    require(x.ndim == w.ndim >= 3, "The input and the weights need the same spatial axes.")
    axes = padded_axes(call, x.shape[2:], w.shape[2:])
    y = np.empty((len(x), len(w), *window_counts(axes)), np.result_type(x, w))
    per_image = math.prod([x.shape[1], *w.shape[2:], *y.shape[2:]])
    step = max(_ELEMENTS_AT_ONCE // max(per_image, 1), 1)
    for first in range(0, max(len(x), 1), step):
        windows = windows_of(x[first : first + step], axes)
        kernel_first = np.moveaxis(windows, range(x.ndim, windows.ndim), range(2, x.ndim))
        y[first : first + step] = weigh_windows(call, kernel_first, w)
    return y


def weigh_windows(call: Call, windows: Array, w: Array) -> Array:
    """Multiplies the windows by the weights, group by group.

    That turns [batch, channel, *kernel element, *window] into [batch, feature map, *window].
    """
    group, counts = call["group"], windows.shape[w.ndim :]
    require(w.size and group >= 1 and len(w) % group == 0, "The groups do not divide the feature maps.")
    require(windows.shape[1] == w.shape[1] * group, "The weights do not fit the channels.")
    columns = windows.reshape(len(windows), group, w[0].size, math.prod(counts))
    y: Array = w.reshape(group, -1, w[0].size) @ columns
    return y.reshape(len(windows), len(w), *counts)


def add_bias(y: Array, magnitudes: Array, bias: Array | None) -> None:
    """Adds the bias to each channel of both arrays, in place."""
    if bias is not None:
        require(bias.shape == y.shape[1:2], "The bias needs one value for each feature map.")
        by_channel = precise(bias).reshape(-1, *[1] * (y.ndim - 2))
        y += by_channel
        magnitudes += np.abs(by_channel)


@reference("Conv")
def conv(call: Call) -> Outputs:
    x, w = precise(call["X"]), precise(call["W"])
    y, magnitudes = convolve(call, x, w), convolve(call, np.abs(x), np.abs(w))
    add_bias(y, magnitudes, call.get("B"))
    terms = w[0].size if call.get("B") is None else w[0].size + 1
    if math.prod(w.shape[2:]) > 1 and math.prod(call.integers("strides")) == 1:
        # Winograd's method spreads each output's rounding over its neighbours.
        terms *= 4
        np.maximum(magnitudes, magnitudes.mean(tuple(range(2, y.ndim)), keepdims=True), out=magnitudes)
    return [call.summed(y, magnitudes, terms)]


@reference("ConvTranspose")
def conv_transpose(call: Call) -> Outputs:
    x = precise(call["X"])
    w = precise(call["W"])
    group = call["group"]
    require(x.ndim == w.ndim >= 3, "The input and the weights need the same spatial axes.")
    require(w.size and x.shape[1] == len(w), "The weights do not fit the channels.")
    require(group >= 1 and len(w) % group == 0, "The groups do not divide the channels.")
    axes = stated_axes(call, x.shape[2:], w.shape[2:])
    extras = call.integers("output_padding", [0] * len(axes))
    targets = call.get("output_shape", [None] * len(axes))
    axes = [_output_axis(call, *column) for column in zip(axes, extras, targets, strict=True)]
    y, magnitudes = _spread(x, w, group, axes), _spread(np.abs(x), np.abs(w), group, axes)
    add_bias(y, magnitudes, call.get("B"))
    return [call.summed(y, magnitudes, len(w) // group * _most_overlaps(axes) + 1)]


def _output_axis(call: Call, axis: WindowAxis, extra: int, target: int | None) -> WindowAxis:
    """Returns the output's axis, over which each element of the input's `axis` lays one window."""
    auto_pad = call["auto_pad"]
    require(0 <= extra < axis.stride, "output_padding is not plainly below the stride.")
    full = axis.stride * (axis.size - 1) + axis.span + extra
    if target is None and auto_pad in SAME:
        require(call.version >= 11 or axis.stride == 1, "This version does not define SAME with a stride.")
        require(not extra, "ONNX's text and its shape inference give different shapes.")
        target = axis.size * axis.stride
    if target is not None:
        total = full - target
        require(total >= 0, "The specification does not say how to split a negative padding.")
        require(total == 0 or auto_pad != "VALID", "output_shape needs padding, which VALID forbids.")
        require(call.version >= 11 or total % 2 == 0, "This version puts an odd padding at both ends.")
        axis = axis.with_padding(total, auto_pad)
    size = full - axis.before - axis.after
    require(size >= 1, "The pads leave no output.")
    return replace(axis, size=size)


def _spread(x: Array, w: Array, group: int, axes: Sequence[WindowAxis]) -> Array:
    """Computes ConvTranspose without its bias: each element of the input lays one weighted window."""
    batch, channels, *sizes = x.shape
    by_group = x.reshape(batch, group, channels // group, math.prod(sizes))
    windows = w.reshape(group, channels // group, -1).swapaxes(1, 2) @ by_group
    return overlay(windows.reshape(batch, group * w.shape[1], *w.shape[2:], *sizes), axes)


def _most_overlaps(axes: Sequence[WindowAxis]) -> int:
    """Returns how many windows can share one element."""
    return math.prod(
        math.ceil(axis.kernel * math.gcd(axis.stride, axis.dilation) / axis.stride) for axis in axes
    )


@reference("Col2Im")
def columns_to_image(call: Call) -> Outputs:
    x = call["input"]
    block = call.integers("block_shape")
    require(call["image_shape"].ndim == call["block_shape"].ndim == 1, "A shape must be a vector.")
    require(x.ndim == 3 and len(block) >= 2, "It needs an input of rank 3, and two spatial axes or more.")
    axes = stated_axes(call, call.integers("image_shape"), block)
    counts = window_counts(axes)
    channels, remainder = divmod(x.shape[1], math.prod(block))
    require(not remainder and x.shape[2] == math.prod(counts), "The input does not fit the blocks.")
    windows = x.reshape(len(x), channels, *block, *counts)
    overlaps = int(overlay(np.ones((1, 1, *block, *counts), np.int64), axes).max())
    if overlaps <= 1:
        return [overlay(windows, axes)]
    require(x.dtype.kind != "b", "The specification does not say how booleans add up.")
    windows = precise(windows)
    return [call.summed(overlay(windows, axes), overlay(np.abs(windows), axes), overlaps)]


@reference("CausalConvWithState")
def causal_conv(call: Call) -> Outputs:
    x = call["input"]
    w = precise(call["weight"])
    dilation = call.get("dilation", 1)
    require(x.ndim == w.ndim == 3 and w.shape[:2] == (x.shape[1], 1), "The weights do not fit the input.")
    require(w.shape[2] >= 1 and dilation >= 1, "The kernel's size or the dilation is below 1.")
    require(call["activation"] in ("none", "silu", "swish"), "There is no such activation.")
    length, kernel = x.shape[2], w.shape[2]
    require(length or call.version >= 29, "This version does not define an empty input.")
    state_shape = (*x.shape[:2], (kernel - 1) * dilation)
    past = call.get("past_state", np.zeros(state_shape, x.dtype))
    require(past.shape == state_shape, "past_state has the wrong shape.")
    joined = np.concatenate([past, x], axis=2)
    positions = np.arange(length)[:, None] + np.arange(kernel) * dilation
    products = precise(joined)[..., positions] * w
    y, magnitudes = products.sum(-1), np.abs(products).sum(-1)
    add_bias(y, magnitudes, call.get("bias"))
    state = joined[..., length:]
    if call["activation"] == "none":
        terms = kernel if call.get("bias") is None else kernel + 1
        return [call.summed(y, magnitudes, terms), state]
    return [call.approximate(y / (1 + np.exp(-y)), np.maximum(magnitudes, 1), kernel), state]
