"""Resize and Upsample."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from runners.cases.expected import Expected, allowed_error
from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.error_bounds import SINGLE_EPSILON, with_room
from runners.sources.onnx.references.interpolation import (
    Taps,
    repeating_edges,
    scaling_epsilon,
    taps_at,
    whole_between,
    without_outside,
)
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.resize_axes import CROP, Placement, ResizedAxis, placements, resized_axes

Readings = dict[ResizedAxis, list[Placement]]  # of the axes that change

NEAREST_MODES: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda coordinates: np.ceil(coordinates - 0.5),
    "round_prefer_ceil": lambda coordinates: np.floor(coordinates + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_CUBIC_GAIN = 1.5  # about the most that the sizes of its weights add up to


@reference("Resize", "Upsample", non_finite=True)
def resize(call: Call) -> Outputs:
    x = call["X"]
    axes = resized_axes(call)
    mode = call["mode"]
    require(mode in ("nearest", "linear") or (mode == "cubic" and call.version >= 11), "It has no such mode.")
    require(mode == "nearest" or np.isfinite(x).all(), "The specification is silent on NaN and infinities.")
    require(mode == "nearest" or x.dtype.kind != "b", "The specification does not say how booleans blend.")
    if call.version < 11:
        return [_without_coordinates(call, axes)]
    readings = {axis: placements(call, axis) for axis in axes if axis.size}
    readings = {axis: found for axis, found in readings.items() if not _is_unchanged(axis, found)}
    return [_nearest(call, readings) if mode == "nearest" or not readings else _blended(call, readings)]


def _without_coordinates(call: Call, axes: Sequence[ResizedAxis]) -> Expected:
    """Expects the output of a version before 11, which does not say where pixels lie.

    That matters neither to repeats nor to equal pixels.
    """
    y = call["X"]
    is_nearest = call["mode"] == "nearest"
    require(is_nearest or call.is_float, NO_INTEGER_RESULT)
    for axis in axes:
        require(call.op == "Resize" or axis.scale >= 1, "Upsample has no scale below 1.")
        if axis.scale == 1:
            continue
        if is_nearest and axis.scale.denominator == 1:
            y = y.repeat(int(axis.scale), axis.index)
        else:
            first = y.take([0], axis.index)
            require(np.all(y == first), "This version does not say where pixels lie.")
            y = first.repeat(axis.resized, axis.index)
    return y if is_nearest else call.summed(precise(y), 0, 2 ** len(axes), single=True)


def _is_unchanged(axis: ResizedAxis, found: Sequence[Placement]) -> bool:
    pixels = np.arange(axis.size)
    return all(np.array_equal(placement.coordinates, pixels) and placement.scale >= 1 for placement in found)


def _along(values: ArrayLike, axis: ResizedAxis, rank: int) -> Array:
    """Shapes a vector to broadcast along that axis of a tensor."""
    return np.reshape(values, [-1, *[1] * (rank - axis.index - 1)])


def _extremes(found: Sequence[Placement]) -> Array:
    """Returns the lowest and the highest that each coordinate may be, in each reading."""
    return np.array(
        [placement.coordinates + sign * placement.error for placement in found for sign in (-1, 1)]
    )


def _extrapolated(call: Call, y: Array, readings: Readings) -> tuple[Array, Array]:
    """Returns `y` with extrapolation_value outside a crop, and true where an element may lie either side."""
    is_outside = may_be_outside = np.zeros(y.shape, bool)
    if call["coordinate_transformation_mode"] != CROP:
        return y, may_be_outside
    for axis, found in readings.items():
        outside = (_extremes(found) < 0) | (_extremes(found) > axis.size - 1)
        is_outside = is_outside | _along(outside.all(0), axis, y.ndim)
        may_be_outside = may_be_outside | _along(outside.any(0), axis, y.ndim)
    value = np.asarray(call["extrapolation_value"])
    require(value.astype(call.dtype) == value, "The type cannot hold extrapolation_value.")
    require(call["mode"] == "nearest" or np.isfinite(value), "The specification is silent on infinities.")
    return np.where(is_outside, value.astype(y.dtype), y), may_be_outside & ~is_outside


def _nearest(call: Call, readings: Readings) -> Expected:
    require(call["nearest_mode"] in NEAREST_MODES, "There is no such nearest_mode.")
    y = call["X"]
    undefined = np.zeros((), bool)
    for axis, found in readings.items():
        rounded = NEAREST_MODES[call["nearest_mode"]](_extremes(found)).astype(np.int64)
        pixels = np.clip(rounded, 0, axis.size - 1)
        is_undefined = (pixels != pixels[0]).any(0)
        if call["exclude_outside"]:  # which would leave a pixel outside with no weight at all
            is_undefined |= (pixels != rounded).any(0)
        y = y.take(pixels[0], axis.index)
        undefined = undefined | _along(is_undefined, axis, y.ndim)
    y, on_border = _extrapolated(call, y, readings)
    return call.exact(y, undefined=undefined | on_border)


def _blended(call: Call, readings: Readings) -> Expected:
    """Expects a linear or cubic Resize, with room for every reading of the specification."""
    x = precise(call["X"]) if call.is_float else call["X"].astype(np.float64)
    taps = [[_taps(call, axis, placement) for placement in found] for axis, found in readings.items()]
    results = [_blend(x, list(readings), reading) for reading in itertools.product(*taps)]
    values = np.array([blended for blended, _ in results])
    magnitudes = np.max([sizes for _, sizes in results], 0)
    # The first reading is expected, with room for the others.
    spread = np.abs(values - values[0]).max(0)
    y, on_border = _extrapolated(call, values[0], readings)
    if not call.is_float:
        gain = _CUBIC_GAIN if call["mode"] == "cubic" else 1
        roundings = sum(gain**later for later in range(len(readings)))  # one after each axis
        return whole_between(call, y, spread + roundings + 8 * SINGLE_EPSILON * magnitudes, on_border)
    terms = math.prod(of_axis[0].pixels.shape[-1] for of_axis in taps)
    expected = call.summed(y, magnitudes, terms, single=True, undefined=on_border)
    return with_room(expected, np.where(spread > 0, spread + allowed_error(expected), 0))


def _taps(call: Call, axis: ResizedAxis, placement: Placement) -> Taps:
    """Returns the taps along one axis, with weights that add up to one."""
    coordinates = placement.coordinates
    epsilon = scaling_epsilon(call)
    if call["coordinate_transformation_mode"] == CROP:  # those outside are replaced later
        coordinates = np.clip(coordinates, 0, axis.size - 1)
    cubic = call["cubic_coeff_a"] if call["mode"] == "cubic" else None
    stretch = max(1 / placement.scale, 1) if call.get("antialias") else 1
    taps = taps_at(coordinates, placement.error, epsilon, cubic, stretch)
    taps = without_outside(taps, axis.size) if call["exclude_outside"] else repeating_edges(taps, axis.size)
    total = taps.weights.sum(-1, keepdims=True)
    require(total.min() > 0.01, "The weights that are left add up to nothing.")
    return Taps(taps.pixels, taps.weights / total, taps.magnitudes / total)


def _blend(x: Array, axes: Sequence[ResizedAxis], reading: Sequence[Taps]) -> tuple[Array, Array]:
    """Returns the values and their magnitudes."""
    magnitudes = np.abs(x)
    for axis, taps in zip(axes, reading, strict=True):
        x = _weigh(x, axis, taps.pixels, taps.weights)
        magnitudes = _weigh(magnitudes, axis, taps.pixels, taps.magnitudes)
    return x, magnitudes


def _weigh(x: Array, axis: ResizedAxis, pixels: Array, weights: Array) -> Array:
    """Returns the weighted sums of those pixels along the axis."""
    pairs = zip(pixels.T, weights.T, strict=True)
    return np.asarray(
        sum(x.take(pixel, axis.index) * _along(weight, axis, x.ndim) for pixel, weight in pairs)
    )
