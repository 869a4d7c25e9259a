"""Pools over regions of interest."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.interpolation import (
    Taps,
    blend_points,
    coordinate_error,
    repeating_edges,
    scaling_epsilon,
    taps_at,
)
from runners.sources.onnx.references.registry import Outputs, reference

_MOST_SAMPLES = 64  # along one axis of a bin


def _scaled_boxes(call: Call, corners: Array, owners: Array) -> tuple[Array, Array]:
    """Returns the first and the last corners in the input's pixels, each as [region, (row, column)]."""
    require(call["X"].ndim == 4 and min(call["X"].shape[2:]), "The input is no batch of images.")
    require(corners.shape == (len(owners), 4), "Each region needs two corners and an image.")
    require(np.isin(owners, np.arange(len(call["X"]))).all(), "A region's image is not in the batch.")
    require(call["spatial_scale"] > 0, "spatial_scale is not positive.")
    scaled = corners.astype(np.float64) * call["spatial_scale"]
    return scaled[:, [1, 0]], scaled[:, [3, 2]]


@reference("RoiAlign")
def roi_align(call: Call) -> Outputs:
    x = precise(call["X"])
    owners = call["batch_indices"]
    bins = (call["output_height"], call["output_width"])
    require(owners.ndim == 1 and min(bins) >= 1, "batch_indices or the output has no such shape.")
    require(call["mode"] in ("avg", "max"), "There is no such mode.")
    firsts, lasts = _scaled_boxes(call, call["rois"], owners)
    extents = lasts - firsts
    transformation = call.get("coordinate_transformation_mode", "output_half_pixel")
    require(transformation in ("half_pixel", "output_half_pixel"), "There is no such transformation.")
    if transformation == "half_pixel":
        firsts = firsts - 0.5
        require(np.all(extents > 0), "A region is empty.")
    else:
        require(np.all(extents >= 1), "The specification does not say whether a region below a pixel grows.")
    counts = _sample_counts(call, firsts, extents, np.array(bins))
    y = np.zeros((len(owners), *bins, x.shape[1]), x.dtype)
    magnitudes, undefined = np.zeros_like(y), np.zeros(y.shape, bool)
    for count in np.unique(counts, axis=0):
        alike = (counts == count).all(1)
        (rows, undefined_rows), (columns, undefined_columns) = (
            _sample_taps(call, firsts[alike, axis], extents[alike, axis], bins[axis], count[axis], size)
            for axis, size in enumerate(x.shape[2:])
        )
        # The samples are [region, bin's row, bin's column, row, column, channel].
        rows = Taps(*(array[:, :, None, :, None] for array in rows))
        columns = Taps(*(array[:, None, :, None, :] for array in columns))
        samples, sizes = blend_points(x, owners[alike].reshape(-1, 1, 1, 1, 1), [rows, columns])
        pool = np.mean if call["mode"] == "avg" else np.max
        y[alike], magnitudes[alike] = pool(samples, axis=(3, 4)), pool(sizes, axis=(3, 4))
        undefined[alike] = undefined_rows[:, :, None, None] | undefined_columns[:, None, :, None]
    if call["mode"] == "max":  # ONNX's example also counts the pixels without weight, as zeros
        undefined |= y < 0
    y, magnitudes, undefined = (np.moveaxis(array, -1, 1) for array in (y, magnitudes, undefined))
    terms = 4 * int(counts.prod(1).max(initial=1))
    return [call.summed(y, magnitudes, terms, single=True, undefined=undefined)]


def _sample_counts(call: Call, firsts: Array, extents: Array, bins: Array) -> Array:
    """Returns the number of samples in a bin of each region, along each axis."""
    require(0 <= call["sampling_ratio"] <= _MOST_SAMPLES, "sampling_ratio is out of range.")
    if call["sampling_ratio"]:
        return np.full(extents.shape, call["sampling_ratio"])
    error = coordinate_error(np.abs(firsts) + extents + 1, scaling_epsilon(call), firsts, extents, 0.5)
    fewest, most = np.ceil((extents - error) / bins), np.ceil((extents + error) / bins)
    require(np.all(fewest == most), "The number of samples hangs on a rounding.")
    require(np.all(most <= _MOST_SAMPLES), "A region is too large.")
    return np.asarray(most, np.int64)


def _sample_taps(
    call: Call, firsts: Array, extents: Array, bins: int, count: int, size: int
) -> tuple[Taps, Array]:
    """Returns one axis's taps as [region, bin, sample], and which [region, bin] are undefined."""
    firsts = firsts[:, None, None]
    steps = extents[:, None, None] / (bins * count)
    distances = (np.arange(bins * count).reshape(bins, count) + 0.5) * steps
    coordinates = firsts + distances
    reach = np.abs(firsts) + extents[:, None, None] + 0.5
    epsilon = scaling_epsilon(call)
    error = np.broadcast_to(coordinate_error(reach, epsilon, firsts, steps / 2, 0.5), distances.shape)
    require(np.all(error < 0.5), "The type is too coarse for these coordinates.")
    # ONNX's examples repeat the edge for samples just outside. Nothing is said of those further out.
    is_undefined = (coordinates - error <= -1) | (coordinates + error >= size)
    if call["mode"] == "max":  # between pixels the text blends them, and the example takes the largest term
        is_undefined |= (coordinates % 1 != 0) | (error > 0)
    return repeating_edges(taps_at(coordinates, error, epsilon), size), is_undefined.any(-1)


@reference("MaxRoiPool")
def max_roi_pool(call: Call) -> Outputs:
    """Takes only regions and bins of whole pixels, since the specification has no rule for rounding."""
    x = call["X"]
    rois = call["rois"]
    bins = call.integers("pooled_shape")
    require(rois.ndim == 2 and len(bins) == 2 and min(bins) >= 1, "rois or pooled_shape has no such shape.")
    owners = rois[:, 0].astype(np.float64)
    firsts, lasts = _scaled_boxes(call, rois[:, 1:], owners)
    require(np.all((firsts >= 0) & (firsts <= lasts) & (lasts < x.shape[2:])), "A region leaves the image.")
    bin_sizes = (lasts - firsts + 1) / bins
    require(np.all((firsts % 1 == 0) & (bin_sizes % 1 == 0)), "A bin is not made of whole pixels.")
    firsts, bin_sizes = firsts.astype(np.int64), bin_sizes.astype(np.int64)
    # Bins smaller than the largest read their last pixel again.
    offsets = np.minimum(np.arange(bin_sizes.max(initial=1)), bin_sizes[..., None] - 1)
    rows, columns = (
        firsts[:, axis, None, None]
        + np.outer(bin_sizes[:, axis], np.arange(count))[..., None]
        + offsets[:, axis, None]
        for axis, count in enumerate(bins)
    )
    images = owners.astype(np.int64).reshape(-1, 1, 1, 1, 1)
    pixels = x.astype(np.float64)[images, :, rows[:, :, None, :, None], columns[:, None, :, None, :]]
    return [call.exact(np.moveaxis(pixels.max((3, 4)), -1, 1))]
