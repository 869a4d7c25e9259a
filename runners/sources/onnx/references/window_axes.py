"""Where the windows of a convolution or a pool lie, axis by axis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require

SAME = ("SAME_UPPER", "SAME_LOWER")

_WHOLE = slice(None)  # of the batch or of the channels


@dataclass(frozen=True)
class WindowAxis:
    """One spatial axis of `size` elements, with `before` and `after` more as padding."""

    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    overhangs: bool = False  # whether one more window reaches past the padding, as ceil_mode has it

    @property
    def span(self) -> int:
        """The distance that one window covers, with its dilation."""
        return (self.kernel - 1) * self.dilation + 1

    @property
    def room(self) -> int:
        """How far a window can move within the padded axis."""
        return self.before + self.size + self.after - self.span

    @property
    def window_count(self) -> int:
        fitting = self.room // self.stride + 1
        return fitting + 1 if self.overhangs else fitting

    @property
    def same_padding(self) -> int:
        """The total that gives size / stride windows, rounded up. A long stride makes it negative."""
        return (self.size - 1) // self.stride * self.stride + self.span - self.size

    def positions(self) -> Array:
        """Returns the positions that the windows read, as [window, kernel element].

        Those in the padding are negative, or `size` and above.
        """
        starts = np.arange(self.window_count) * self.stride - self.before
        return np.asarray(starts[:, None] + np.arange(self.kernel) * self.dilation)

    def with_padding(self, total: int, auto_pad: str) -> "WindowAxis":
        """Splits the total between both ends. An odd one comes last for SAME_UPPER, and otherwise first."""
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return replace(self, before=before, after=total - before)


def stated_axes(call: Call, sizes: Sequence[int], kernel: Sequence[int]) -> list[WindowAxis]:
    """Returns the axes as `strides`, `dilations` and `pads` have them, before `auto_pad` is applied."""
    rank = len(sizes)
    strides, dilations = call.integers("strides", [1] * rank), call.integers("dilations", [1] * rank)
    pads, auto_pad = call.integers("pads", [0] * 2 * rank), call.get("auto_pad", "NOTSET")
    require(rank >= 1, "It has no spatial axis.")
    require(call.integers("kernel_shape", kernel) == list(kernel), "kernel_shape differs from the weights'.")
    require(len(kernel) == len(strides) == len(dilations) == rank, "An attribute has the wrong length.")
    require(len(pads) == 2 * rank and min(pads) >= 0, "Each end of an axis needs a pad of 0 or more.")
    require(min(*sizes, *kernel, *strides, *dilations) >= 1, "A size, a stride or a dilation is below 1.")
    require(auto_pad in ("NOTSET", "VALID", *SAME), "There is no such auto_pad.")
    require(auto_pad == "NOTSET" or call.get("pads") is None, "It has both pads and auto_pad.")
    columns = zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True)
    return [WindowAxis(*column) for column in columns]


def padded_axes(call: Call, sizes: Sequence[int], kernel: Sequence[int]) -> list[WindowAxis]:
    """Returns the axes with the padding that `auto_pad` asks for."""
    axes, auto_pad = stated_axes(call, sizes, kernel), call.get("auto_pad")
    if auto_pad not in SAME:
        return axes
    if call.op in ("Conv", "LpPool") and call.version < 11:
        require(all(axis.stride == 1 for axis in axes), "This version does not define SAME with a stride.")
    return [axis.with_padding(max(axis.same_padding, 0), auto_pad) for axis in axes]


def window_counts(axes: Sequence[WindowAxis]) -> tuple[int, ...]:
    counts = tuple(axis.window_count for axis in axes)
    require(min(counts) >= 1, "The kernel is larger than the padded input.")
    return counts


def windows_of(x: Array, axes: Sequence[WindowAxis], fill: Any = 0) -> Array:
    """Returns a view as [batch, channel, *window, *kernel element], in which padding has the value `fill`."""
    ends = [(axis.before, axis.after + axis.stride if axis.overhangs else axis.after) for axis in axes]
    if np.any(ends):
        padded_sizes = [axis.size + sum(pads) for axis, pads in zip(axes, ends, strict=True)]
        padded = np.full((*x.shape[:2], *padded_sizes), fill, x.dtype)
        padded[_inside(axes)] = x
        x = padded
    view = sliding_window_view(x, [axis.span for axis in axes], tuple(range(2, x.ndim)))
    strides = [slice(None, None, axis.stride) for axis in axes]
    dilations = [slice(None, None, axis.dilation) for axis in axes]
    return view[_WHOLE, _WHOLE, *strides, *dilations]


def overlay(windows: Array, axes: Sequence[WindowAxis]) -> Array:
    """Adds [batch, channel, *kernel element, *window] up into images, and drops their padding."""
    padded_sizes = [axis.before + axis.size + axis.after for axis in axes]
    padded = np.zeros((*windows.shape[:2], *padded_sizes), windows.dtype)
    for element in np.ndindex(*(axis.kernel for axis in axes)):
        places = [_WHOLE, _WHOLE]
        for axis, index, count in zip(axes, element, windows.shape[-len(axes) :], strict=True):
            first = index * axis.dilation
            places.append(slice(first, first + count * axis.stride, axis.stride))
        padded[tuple(places)] += windows[:, :, *element]
    return padded[_inside(axes)]


def _inside(axes: Sequence[WindowAxis]) -> tuple[slice, ...]:
    """Returns the index that leaves out a padded image's padding."""
    return _WHOLE, _WHOLE, *(slice(axis.before, axis.before + axis.size) for axis in axes)
