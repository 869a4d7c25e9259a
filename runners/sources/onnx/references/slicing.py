"""Ops that cut off the borders of a tensor, or add some."""

from typing import Any

import numpy as np

from runners.cases.expected import Tolerance, Within
from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import integer_list, require_shape

_INT32_MAX = 2**31 - 1


@reference("Slice", non_finite=True)
def slices(call: Call) -> Outputs:
    data = call["data"]
    starts = integer_list(call, "starts")
    ends = integer_list(call, "ends")
    axes = call.axes(integer_list(call, "axes", range(len(starts))), data.ndim)
    steps = integer_list(call, "steps", [1] * len(starts))
    require(data.ndim, "A scalar has no axis to slice.")
    index = [slice(None)] * data.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        first = start
        if step < 0:
            require(call.version > 10 or end < _INT32_MAX, "INT_MAX may stand for either end of the axis.")
            if start < -data.shape[axis]:  # the one case in which ONNX clamps otherwise than Python
                require(call.version >= 13, "Only version 13 says how to clamp such a start.")
                first = 0
        index[axis] = slice(first, end, step)
    return [data[tuple(index)]]


@reference("Pad", non_finite=True)
def pad(call: Call) -> Outputs:
    data = call["data"]
    pads = integer_list(call, "pads")
    mode = call["mode"]
    axes = call.axes(integer_list(call, "axes", range(data.ndim)), data.ndim)
    require(data.ndim, "A scalar has no axis to pad.")
    require(len(pads) == 2 * len(axes), "It must have two pads for each axis.")
    require(
        mode in ("constant", "reflect", "edge") or (mode == "wrap" and call.version >= 19), "No such mode."
    )
    fill = call.get("constant_value", call.get("value", 0))
    require(np.ndim(fill) == 0, "Its constant_value must be a scalar.")
    widths = np.zeros((data.ndim, 2), np.int64)
    widths[list(axes)] = np.reshape(pads, (2, -1)).T
    if mode == "constant":
        return [_filled(data, widths, fill)]
    kept = _cropped(data, widths)
    if mode == "reflect":
        require(kept.size or not data.size, "It removes all that it would reflect.")
        room = np.maximum(np.array(kept.shape) - 1, 0)
        require(np.all(widths.max(axis=1) <= room), "The specification does not say how to reflect twice.")
    padded = _padded(kept, widths, mode)
    if np.all(widths >= 0):
        return [padded]
    # The specification does not say whether elements that are removed can still be copied into a border.
    places = np.arange(data.size).reshape(data.shape)
    cropped_first = _padded(_cropped(places, widths), widths, mode)
    padded_first = _cropped(_padded(places, widths, mode), widths)
    is_undefined = cropped_first != padded_first
    return [Within(padded, Tolerance(undefined=is_undefined)) if is_undefined.any() else padded]


@reference("CenterCropPad", non_finite=True)
def crop_and_pad(call: Call) -> Outputs:
    data = call["input_data"]
    shape = integer_list(call, "shape")
    axes = call.axes(call.integers("axes", range(data.ndim)), data.ndim)
    require_shape(shape)
    widths = np.zeros((data.ndim, 2), np.int64)
    for axis, size in zip(axes, shape, strict=True):
        change = size - data.shape[axis]
        before = int(change / 2)  # the odd element is added or removed at the end
        widths[axis] = before, change - before
    return [_filled(data, widths, 0)]


def _filled(data: Array, widths: Array, fill: Any) -> Array:
    return _padded(_cropped(data, widths), widths, "constant", constant_values=np.asarray(fill, data.dtype))


def _cropped(data: Array, widths: Array) -> Array:
    """Applies the negative ones of `widths`, which has a row for each axis."""
    index = []
    for size, (before, after) in zip(data.shape, np.maximum(-widths, 0), strict=True):
        require(before + after <= size, "It removes more elements than the axis has.")
        index.append(slice(before, size - after))
    return np.asarray(data[tuple(index)])


def _padded(data: Array, widths: Array, mode: Any, **options: Array) -> Array:
    """Applies the positive ones of `widths`."""
    added = np.maximum(widths, 0)
    require_shape((added.sum(axis=1) + data.shape).tolist())
    return np.asarray(np.pad(data, added, mode, **options))
