"""The parameters that `explore` tries for pools over regions of interest.

A space's `specials` are kinds of input values to try besides plain ones.
"""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space

_SPATIAL_SCALES = (1, 0.5, 0.0625, 2)


def _pick_image(pick: OpPicker, least: Array) -> Array:
    sizes = [size + pick.size(f"size {axis}", most=9) - 1 for axis, size in enumerate(least)]
    return pick.tensor("X", (pick.size("batch", most=3), pick.size("channels", most=9), *sizes))


def _pick_owners(pick: OpPicker, x: Array) -> Array:
    """Picks the regions, as the index of each one's image in the batch."""
    count = pick.size("regions")
    if pick.flag("no regions", "rare"):
        pick.note("no regions")
        count = 0
    return pick.rng("owners").integers(len(x), size=count)


def _boxes(firsts: Array, lasts: Array, spatial_scale: float | None) -> Array:
    """Converts corners from [region, (row, column)] in pixels to the op's order and scale."""
    return np.asarray(np.hstack([firsts[:, ::-1], lasts[:, ::-1]]) / (spatial_scale or 1))


@space("RoiAlign", specials=("negative values", "large values"))
def roi_align(pick: OpPicker) -> Arguments:
    height, width = pick.optional("output_height", [2, 3]), pick.optional("output_width", [2, 7])
    bins = np.array([height or 1, width or 1])
    mode = pick.optional("mode", ["avg", "max"])
    ratio = pick.optional("sampling_ratio", [0, 1, 2, 3])
    transformation = pick.optional("coordinate_transformation_mode", ["half_pixel", "output_half_pixel"])
    is_shifted = pick.version >= 16 and transformation != "output_half_pixel"
    # In mode max, ONNX's text and its example disagree between pixels, so only boxes on pixels are fair.
    kinds = ["on pixels"]
    if mode != "max":
        kinds += ["whole", "quarters", "any", "past the border", "tiny"]
    kind = pick.choice("boxes", kinds)
    samples = bins * (ratio or 2)
    x = _pick_image(pick, samples if kind == "on pixels" else np.array([2, 2]))
    owners = _pick_owners(pick, x)
    firsts, lasts = _corners(pick, kind, len(owners), np.array(x.shape[2:]), samples, is_shifted=is_shifted)
    spatial_scale = pick.optional("spatial_scale", [*_SPATIAL_SCALES, 0.3])
    return Arguments(
        x,
        pick.array(_boxes(firsts, lasts, spatial_scale).astype(np.float32)),
        owners,
        mode=mode,
        output_height=height,
        output_width=width,
        sampling_ratio=ratio,
        spatial_scale=spatial_scale,
        coordinate_transformation_mode=transformation,
    )


def _corners(
    pick: OpPicker, kind: str, count: int, sizes: Array, samples: Array, *, is_shifted: bool
) -> tuple[Array, Array]:
    """Draws the first and the last corners of `count` regions of that kind, in an image of these sizes."""
    rng = pick.rng("rois")
    shape = (count, 2)
    if kind == "on pixels":
        firsts = rng.integers(sizes - samples + 1, size=shape) - (0 if is_shifted else 0.5)
        lasts = firsts + samples
    elif kind == "whole":
        firsts, lasts = np.zeros(shape), np.broadcast_to(sizes, shape)
    else:
        step = 1e-3 if kind == "any" else 0.25
        firsts = (rng.uniform(0, sizes - 1, shape) / step).round() * step
        lasts = (rng.uniform(firsts + 1, sizes) / step).round() * step
    if kind == "past the border":
        firsts, lasts = firsts - 1, lasts + 1
        pick.note("a region past the border")
    if kind == "tiny":
        lasts = firsts + 0.25
        pick.note("a region smaller than a pixel")
    return firsts, lasts


@space("MaxRoiPool", specials=("negative values",))
def max_roi_pool(pick: OpPicker) -> Arguments:
    if pick.version >= 22:
        pick.unconfirmed()  # no runtime has this version to confirm our answer, so a wrong result won't count
    bins = np.array(pick.choice("pooled_shape", [(1, 1), (2, 2), (1, 3), (3, 2), (7, 7)]))
    x = _pick_image(pick, bins)
    owners = _pick_owners(pick, x)
    rng = pick.rng("rois")
    sizes = np.array(x.shape[2:])
    extents = bins * rng.integers(1, sizes // bins, (len(owners), 2), endpoint=True)
    firsts = rng.integers(sizes - extents + 1)
    spatial_scale = pick.optional("spatial_scale", _SPATIAL_SCALES)
    rois = np.column_stack([owners, _boxes(firsts, firsts + extents - 1, spatial_scale)])
    return Arguments(x, pick.array(rois), pooled_shape=bins, spatial_scale=spatial_scale)
