"""Ops that sample an image. Their coordinates are exact in any type, and never halfway between pixels."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample, precise
from runners.sources.onnx.recipes.book import Samples, recipe


def _doubled_linearly(x: Array) -> Array:
    for axis in (2, 3):
        length = x.shape[axis]
        source = np.clip((np.arange(2 * length) + 0.5) / 2 - 0.5, 0, length - 1)
        weights = np.maximum(1 - np.abs(source[:, None] - np.arange(length)), 0)
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ weights.T, -1, axis)
    return x


@recipe("Resize", "Upsample")
def resize(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 2, 3, 5))
    named = {"scales": np.array([1, 1, 2, 2], np.float32)}
    if g.version == 11:  # where it cannot be left out
        named["roi"] = np.zeros(0, np.float32)
    yield Sample("nearest", [x], x.repeat(2, 2).repeat(2, 3), **named)
    # Older versions do not say where pixels lie, and none says how a blend becomes an integer.
    if g.is_float and g.version >= 11:
        y = g.summed(_doubled_linearly(precise(x)), _doubled_linearly(np.abs(precise(x))), 4, single=True)
        yield Sample("linear", [x], y, mode="linear", **named)


@recipe("GridSample")
def grid_sample(g: RecipeDraw) -> Samples:
    x, pixels = g.values((g.batch, 2, 4, 4)), g.between((g.batch, 3, 5, 2), 0, 2, np.int64)
    grid = ((2 * (pixels + 0.25) + 1) / 4 - 1).astype(
        g.dtype if g.is_float and g.dtype in g.types_of("grid") else np.float32
    )

    def at(image: Array, down: int, right: int) -> Array:
        found = image[np.arange(g.batch)[:, None, None], :, pixels[..., 1] + down, pixels[..., 0] + right]
        return np.moveaxis(found, -1, 1)

    def blended(image: Array) -> Array:
        corners = 9 * at(image, 0, 0) + 3 * at(image, 0, 1) + 3 * at(image, 1, 0) + at(image, 1, 1)
        return np.asarray(corners / 16)

    yield Sample("nearest", [x, grid], at(x, 0, 0), mode="nearest")
    if g.is_float:
        yield Sample("linear", [x, grid], g.summed(blended(precise(x)), blended(np.abs(precise(x))), 4))


@recipe("AffineGrid")
def affine_grid(g: RecipeDraw) -> Samples:
    theta = g.between((g.batch, 2, 3), -1, 2)
    xs, ys = np.meshgrid(*((2 * np.arange(length) + 1) / length - 1 for length in (8, 4)))
    y = np.einsum("hwk,nck->nhwc", np.stack([xs, ys, np.ones_like(xs)], -1), precise(theta))
    yield Sample("plane", [theta], g.summed(y, 4, 3, single=True), size=[g.batch, 1, 4, 8])


@recipe("RoiAlign", "MaxRoiPool")
def regions(g: RecipeDraw) -> Samples:
    x, owners = g.values((2, 3, 6, 6)), g.between((g.batch,), 0, 1, np.int64)
    blocks = precise(x)[owners, :, 1:5, 1:5].reshape(g.batch, 3, 2, 2, 2, 2)
    if g.op == "MaxRoiPool":
        boxes = g.array(np.column_stack([owners, np.tile([1, 1, 4, 4], (g.batch, 1))]))
        yield Sample("quarters", [x, boxes], g.array(blocks.max((3, 5))), pooled_shape=[2, 2])
        return
    # Version 16 moved the pixels' centres by a half. Either way, these boxes sample on them.
    boxes = g.array(np.tile([1, 1, 5, 5], (g.batch, 1)) - (0.5 if g.version < 16 else 0))
    y = g.summed(blocks.mean((3, 5)), np.abs(blocks).mean((3, 5)), 16, single=True)
    yield Sample("quarters", [x, boxes, owners], y, output_height=2, output_width=2, sampling_ratio=2)
