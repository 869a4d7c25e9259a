"""Ops that sample an image at coordinates which are data, and AffineGrid, which makes such coordinates."""

import math

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import SINGLE_EPSILON, epsilon_of
from runners.sources.onnx.references.interpolation import (
    CUBIC_COEFFICIENT,
    Taps,
    blend_points,
    coordinate_error,
    repeating_edges,
    taps_at,
    whole_between,
    without_outside,
)
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.window_axes import WindowAxis, stated_axes, window_counts
from runners.sources.onnx.references.windows import add_bias, weigh_windows

_LARGEST_ERROR = 0.5  # in pixels. A coordinate that is any less certain could give any value


def grid_modes_in(version: int) -> list[str]:
    return ["linear", "nearest", "cubic"] if version >= 20 else ["bilinear", "nearest", "bicubic"]


@reference("GridSample")
def grid_sample(call: Call) -> Outputs:
    x, grid = call["X"], call["grid"]
    require(x.ndim == 4 or (x.ndim >= 3 and call.version >= 20), "The input has the wrong rank.")
    require(grid.ndim == x.ndim and len(grid) == len(x), "The grid does not fit the input.")
    require(grid.shape[-1] == x.ndim - 2 and min(x.shape[2:]), "The grid does not fit the spatial axes.")
    require(call["mode"] in grid_modes_in(call.version), "There is no such mode.")
    require(call["padding_mode"] in ("zeros", "border", "reflection"), "There is no such padding_mode.")
    images = np.arange(len(x)).reshape(-1, *[1] * (x.ndim - 2))
    by_axis = np.moveaxis(precise(grid), -1, 0)[::-1]  # the grid lists the last axis first
    places = [_in_pixels(call, *pair) for pair in zip(by_axis, x.shape[2:], strict=True)]
    sample = _nearest_samples if call["mode"] == "nearest" else _blended_samples
    return [sample(call, images, places)]


def _in_pixels(call: Call, normalised: Array, size: int) -> tuple[Array, Array]:
    """Returns the coordinates, and by how much rounding may move each."""
    extent = size - 1 if call["align_corners"] else size
    coordinates = (normalised * extent + size - 1) / 2
    epsilon = epsilon_of(call.dtype, call["grid"].dtype)
    error = coordinate_error((np.abs(normalised) + 1) * size, epsilon, normalised, 1) / 2
    require(np.all(error < _LARGEST_ERROR), "The type is too coarse for these coordinates.")
    return coordinates, error


def _padded(call: Call, taps: Taps, size: int) -> Taps:
    """Brings the pixels outside the image back in, as padding_mode says."""
    if call["padding_mode"] == "zeros":
        return without_outside(taps, size)
    if call["padding_mode"] == "border":
        return repeating_edges(taps, size)
    # The mirror stands on the outermost pixel's centre, or else on its outer edge.
    period = max(2 * size - 2, 1) if call["align_corners"] else 2 * size
    pixels = taps.pixels % period
    mirrored = period - pixels if call["align_corners"] else period - 1 - pixels
    return taps._replace(pixels=np.where(pixels < size, pixels, mirrored))


def _nearest_samples(call: Call, images: Array, places: list[tuple[Array, Array]]) -> Expected:
    x = call["X"]
    pixels = []
    is_inside, undefined = np.ones((), bool), np.zeros((), bool)
    for (coordinates, error), size in zip(places, x.shape[2:], strict=True):
        is_tie = np.abs(coordinates % 1 - 0.5) <= error
        # A tie goes to the even pixel, but it is not said whether before or after a reflection.
        is_reflected = (call["padding_mode"] == "reflection") & ((coordinates < 0) | (coordinates > size - 1))
        undefined = undefined | (is_tie & ((error > 0) | is_reflected | (call.version < 20)))
        ones = np.ones(coordinates.shape, bool)
        taps = _padded(call, Taps(np.rint(coordinates).astype(np.int64), ones, ones), size)
        pixels.append(taps.pixels)
        is_inside = is_inside & taps.weights
    found = np.moveaxis(np.moveaxis(x, 1, -1)[images, *pixels], -1, 1)
    return call.exact(
        np.where(is_inside[:, None], found, np.zeros((), x.dtype)), undefined=undefined[:, None]
    )


def _blended_samples(call: Call, images: Array, places: list[tuple[Array, Array]]) -> Expected:
    x = call["X"]
    epsilon = epsilon_of(call.dtype, call["grid"].dtype)
    require(x.dtype.kind != "b", "The specification does not say how booleans blend.")
    cubic = CUBIC_COEFFICIENT if "cubic" in call["mode"] else None
    axes = []
    undefined = np.zeros(places[0][0].shape, bool)
    for (coordinates, error), size in zip(places, x.shape[2:], strict=True):
        axes.append(_padded(call, taps_at(coordinates, error, epsilon, cubic), size))
        if cubic and call["padding_mode"] == "border":  # either the coordinate or each pixel may be clamped
            beyond = np.maximum(-coordinates, coordinates - (size - 1))
            undefined |= (beyond > 0) & (beyond < 1)
    blends = blend_points(precise(x) if call.is_float else x.astype(np.float64), images, axes)
    y, magnitudes = (np.moveaxis(array, -1, 1) for array in blends)
    # The grid's type may be the coarser one, and give the weights its roundings.
    magnitudes = magnitudes * epsilon / epsilon_of(call.dtype)
    if not call.is_float:
        return whole_between(call, y, 1 + 8 * SINGLE_EPSILON * magnitudes, undefined[:, None])
    terms = (4 if cubic else 2) ** len(axes)
    return call.summed(y, magnitudes, terms, undefined=undefined[:, None])


@reference("AffineGrid")
def affine_grid(call: Call) -> Outputs:
    theta, size = precise(call["theta"]), call.integers("size")
    require(call["size"].shape in ((4,), (5,)), "size needs two or three spatial axes.")
    batch, _, *lengths = size
    require(theta.shape == (batch, len(lengths), len(lengths) + 1), "theta does not fit the size.")
    require(min(lengths) >= 1, "The grid is empty.")
    if call["align_corners"]:
        require(min(lengths) > 1, "align_corners divides by zero for an axis of length 1.")
        ticks = [np.linspace(-1, 1, length) for length in lengths]
    else:
        ticks = [(2 * np.arange(length) + 1) / length - 1 for length in lengths]
    points = np.stack([*np.meshgrid(*ticks, indexing="ij")[::-1], np.ones(lengths)], -1)
    y = np.einsum("...k,nck->n...c", points, theta)
    # The function body steps from -1 to 1 in float32, so a tick near 0 is as far off as any.
    magnitudes = 2 * np.einsum("...k,nck->n...c", np.ones_like(points), np.abs(theta))
    return [call.summed(y, magnitudes, max(lengths), single=True)]


@reference("DeformConv")
def deformable_conv(call: Call) -> Outputs:
    x = precise(call["X"])
    w = precise(call["W"])
    offset_group = call["offset_group"]
    require(x.ndim == w.ndim >= 3, "The input and the weights need the same spatial axes.")
    require(
        offset_group >= 1 and x.shape[1] % offset_group == 0, "offset_group does not divide the channels."
    )
    axes = stated_axes(call, x.shape[2:], w.shape[2:])
    batch = len(x)
    counts = window_counts(axes)
    elements = math.prod(w.shape[2:])
    mask_shape = (batch, offset_group * elements, *counts)
    mask = precise(call.get("mask", np.ones(mask_shape)))
    require(mask.shape == mask_shape, "The mask has the wrong shape.")
    require(
        call["offset"].shape == (batch, mask_shape[1] * len(axes), *counts), "offset has the wrong shape."
    )
    # Each group of channels that shares its offsets is taken as an image of its own.
    images = x.reshape(batch * offset_group, x.shape[1] // offset_group, *x.shape[2:])
    offsets = precise(call["offset"]).reshape(len(images), elements, len(axes), math.prod(counts))
    taps = [_displaced(call, axes, index, offsets[:, :, index]) for index in range(len(axes))]
    samples, sizes = blend_points(images, np.arange(len(images))[:, None, None], taps)
    mask = mask.reshape(len(images), elements, math.prod(counts), 1)
    y, magnitudes = (
        weigh_windows(call, np.moveaxis(points, -1, 1).reshape(*x.shape[:2], *w.shape[2:], *counts), weights)
        for points, weights in ((samples * mask, w), (sizes * np.abs(mask), np.abs(w)))
    )
    add_bias(y, magnitudes, call.get("B"))
    return [call.summed(y, magnitudes, w[0].size * 2 ** len(axes))]


def _displaced(call: Call, axes: list[WindowAxis], index: int, offsets: Array) -> Taps:
    """Returns the taps along one axis, for offsets of the shape [image, kernel element, window]."""
    elements = np.indices([axis.kernel for axis in axes])[index].reshape(-1, 1)
    windows = np.indices(window_counts(axes))[index].ravel()
    positions = axes[index].positions()[windows, elements]
    epsilon = epsilon_of(call.dtype)
    size = np.abs(offsets) + np.abs(positions) + axes[index].before + 1
    error = coordinate_error(size, epsilon, offsets, 1)
    require(np.all(error < _LARGEST_ERROR), "The type is too coarse for these coordinates.")
    return without_outside(taps_at(positions + offsets, error, epsilon), axes[index].size)
