"""Ops that sample an image. Their coordinates are exact in any type, and never halfway between pixels."""

import numpy as np

from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe


@recipe("Resize", "Upsample")
def resize(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 2, 3, 5))
    named = {"scales": np.array([1, 1, 2, 2], np.float32)}
    if g.version == 11:  # where it cannot be left out
        named["roi"] = np.zeros(0, np.float32)
    yield Sample("nearest", [x], **named)
    # Older versions do not say where pixels lie, and none says how a blend becomes an integer.
    if g.is_float and g.version >= 11:
        yield Sample("linear", [x], mode="linear", **named)


@recipe("GridSample")
def grid_sample(g: RecipeDraw) -> Samples:
    x, pixels = g.values((g.batch, 2, 4, 4)), g.between((g.batch, 3, 5, 2), 0, 2, np.int64)
    grid = ((2 * (pixels + 0.25) + 1) / 4 - 1).astype(
        g.dtype if g.is_float and g.dtype in g.types_of("grid") else np.float32
    )
    yield Sample("nearest", [x, grid], mode="nearest")
    if g.is_float:
        yield Sample("linear", [x, grid])


@recipe("AffineGrid")
def affine_grid(g: RecipeDraw) -> Samples:
    yield Sample("plane", [g.between((g.batch, 2, 3), -1, 2)], size=[g.batch, 1, 4, 8])


@recipe("RoiAlign", "MaxRoiPool")
def regions(g: RecipeDraw) -> Samples:
    x, owners = g.values((2, 3, 6, 6)), g.between((g.batch,), 0, 1, np.int64)
    if g.op == "MaxRoiPool":
        boxes = g.array(np.column_stack([owners, np.tile([1, 1, 4, 4], (g.batch, 1))]))
        yield Sample("quarters", [x, boxes], pooled_shape=[2, 2])
        return
    # Version 16 moved the pixels' centres by a half. Either way, these boxes sample on them.
    boxes = g.array(np.tile([1, 1, 5, 5], (g.batch, 1)) - (0.5 if g.version < 16 else 0))
    yield Sample("quarters", [x, boxes, owners], output_height=2, output_width=2, sampling_ratio=2)
