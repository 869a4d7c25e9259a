"""Pools over windows and over whole images, and MaxUnpool."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, float_info
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.window_axes import (
    SAME,
    WindowAxis,
    padded_axes,
    stated_axes,
    window_counts,
    windows_of,
)


def pool_axes(call: Call) -> list[WindowAxis]:
    """Returns where the pool's windows lie along each axis.

    A global pool has one window, as large as the image.
    """
    sizes = call["X"].shape[2:]
    axes = padded_axes(call, sizes, call.integers("kernel_shape", sizes))
    for axis in axes:
        _require_one_reading(call, axis)
    if call.get("ceil_mode") and call["auto_pad"] == "NOTSET":
        axes = [_rounded_up(call, axis) for axis in axes]
    window_counts(axes)
    require(all(_element_counts(axis).all() for axis in axes), "A window holds nothing but padding.")
    return axes


def _require_one_reading(call: Call, axis: WindowAxis) -> None:
    """Raises Unspecified where the specification can be read to give different shapes or padding."""
    auto_pad, ceil_mode = call.get("auto_pad"), call.get("ceil_mode")
    if auto_pad in SAME:
        require(axis.same_padding >= 0, "The specification does not say how to split a negative padding.")
    if auto_pad == "VALID" and ceil_mode:
        require(axis.room % axis.stride == 0, "ONNX's text and its shape inference give different shapes.")
    if auto_pad in ("VALID", *SAME) and (call.op, call.version) == ("AveragePool", 11) and not ceil_mode:
        starts = axis.size if auto_pad in SAME else axis.room + 1
        require(starts % axis.stride == 0, "This version rounds the output's size both up and down.")


def _rounded_up(call: Call, axis: WindowAxis) -> WindowAxis:
    """Returns the axis as ceil_mode has it, with one more window if the stride leaves a remainder."""
    longer = replace(axis, overhangs=axis.room % axis.stride != 0)
    last_start = (longer.window_count - 1) * axis.stride - axis.before
    drops_late_window = call.version >= 22 and call.op != "LpPool"
    return axis if drops_late_window and last_start >= axis.size else longer


def _element_counts(axis: WindowAxis, *, with_padding: bool = False) -> Array:
    """Returns the number of elements in each window, without what ceil_mode adds beyond the padding."""
    positions = axis.positions()
    if with_padding:
        return np.asarray((positions < axis.size + axis.after).sum(1))
    return np.asarray(((positions >= 0) & (positions < axis.size)).sum(1))


def _kernel_axes(axes: Sequence[WindowAxis]) -> tuple[int, ...]:
    return tuple(range(-len(axes), 0))


@reference("MaxPool", "GlobalMaxPool", non_finite=True)
def max_pool(call: Call) -> Outputs:
    axes = pool_axes(call)
    windows = windows_of(call["X"].astype(np.float64), axes, fill=-np.inf)
    largest = windows.max(_kernel_axes(axes))
    y = call.exact(largest, undefined=np.isnan(largest))
    return [y] if call.output_count == 1 else [y, _max_indices(call, axes, windows, largest)]


def _max_indices(call: Call, axes: Sequence[WindowAxis], windows: Array, largest: Array) -> Expected:
    """Expects the index of each window's largest element. It is undefined where several are equal."""
    x = call["X"]
    by_column = call["storage_order"] == 1
    require(call["storage_order"] in (0, 1), "There is no such storage_order.")
    places = windows_of(np.arange(x.size).reshape(x.shape, order="F" if by_column else "C"), axes, fill=-1)
    is_largest = (windows == np.expand_dims(largest, _kernel_axes(axes))) & (places >= 0)
    indices = np.where(is_largest, places, 0).max(_kernel_axes(axes))
    is_undefined = is_largest.sum(_kernel_axes(axes)) != 1
    if by_column and math.prod(x.shape[:2]) > 1:  # it does not say whether batch and channel are reordered
        is_undefined = True
    return Accuracy(np.int64).exact(indices, undefined=is_undefined)


@reference("AveragePool", "GlobalAveragePool")
def average_pool(call: Call) -> Outputs:
    x, axes = precise(call["X"]), pool_axes(call)
    with_padding = bool(call.get("count_include_pad"))
    counts = reduce(np.multiply.outer, [_element_counts(axis, with_padding=with_padding) for axis in axes])
    total, magnitudes = (windows_of(terms, axes).sum(_kernel_axes(axes)) for terms in (x, np.abs(x)))
    undefined = magnitudes > float(float_info(call.dtype).max)
    terms = math.prod(axis.kernel for axis in axes)
    if with_padding:  # it is not said whether what ceil_mode adds counts as padding
        undefined |= counts < terms
    return [call.summed(total / counts, magnitudes / counts, terms, undefined=undefined)]


@reference("LpPool", "GlobalLpPool")
def lp_pool(call: Call) -> Outputs:
    axes = pool_axes(call)
    power = call["p"]
    limits = float_info(call.dtype)
    require(power >= 1, "There is no Lp norm for a p below 1.")
    total = windows_of(np.abs(precise(call["X"])) ** power, axes).sum(_kernel_axes(axes))
    terms = math.prod(axis.kernel for axis in axes)
    is_out_of_range = (total > float(limits.max) / 2) | ((total > 0) & (total < terms * float(limits.tiny)))
    return [call.approximate(total ** (1 / power), terms=terms, single=True, undefined=is_out_of_range)]


def unpooled_size(axis: WindowAxis) -> int:
    """Returns the least size that pools to this axis's."""
    return (axis.size - 1) * axis.stride + axis.kernel - axis.before - axis.after


@reference("MaxUnpool", non_finite=True)
def max_unpool(call: Call) -> Outputs:
    x, indices = call["X"], call["I"]
    axes = stated_axes(call, x.shape[2:], call.integers("kernel_shape"))
    sizes = [unpooled_size(axis) for axis in axes]
    inferred = [*x.shape[:2], *sizes]
    shape = call.integers("output_shape", inferred)
    require(min(sizes) >= 1 and len(shape) == x.ndim, "It has no such output.")
    # The text has the indices count within output_shape, and ONNX's example within the inferred shape.
    has_more_rows = shape[:2] == inferred[:2] == [1, 1] and shape[2] > sizes[0] and shape[3:] == sizes[1:]
    require(shape == inferred or has_more_rows, "ONNX's text and its example place the elements differently.")
    require(indices.shape == x.shape, "The indices and the input differ in shape.")
    require(np.all((indices >= 0) & (indices < math.prod(inferred))), "An index is out of range.")
    y = np.zeros(math.prod(shape), x.dtype)
    y[indices.ravel()] = x.ravel()
    require(y[indices].tobytes() == x.tobytes(), "An index is repeated with different values.")
    return [y.reshape(shape)]
