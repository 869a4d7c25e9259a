"""Ops that sample an image. Their coordinates are exact in any type, and never halfway between pixels."""

import numpy as np

from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe


@recipe("Resize", "Upsample")
def resize(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 2, 3, 5))
    named = {"scales": np.array([1, 1, 2, 2], np.float32)}
    if draw.version == 11:  # where it cannot be left out
        named["roi"] = np.zeros(0, np.float32)
    yield Sample("nearest", [x], **named)
    # Older versions do not say where pixels lie, and none says how a blend becomes an integer.
    if draw.is_float and draw.version >= 11:
        yield Sample("linear", [x], mode="linear", **named)


@recipe("GridSample")
def grid_sample(draw: RecipeDraw) -> Samples:
    x, pixels = draw.values((draw.batch, 2, 4, 4)), draw.between((draw.batch, 3, 5, 2), 0, 2, np.int64)
    takes_own_type = draw.is_float and draw.dtype in draw.types_of("grid")
    grid = ((2 * (pixels + 0.25) + 1) / 4 - 1).astype(draw.dtype if takes_own_type else np.float32)
    yield Sample("nearest", [x, grid], mode="nearest")
    if draw.is_float:
        yield Sample("linear", [x, grid])


@recipe("AffineGrid")
def affine_grid(draw: RecipeDraw) -> Samples:
    yield Sample("plane", [draw.between((draw.batch, 2, 3), -1, 2)], size=[draw.batch, 1, 4, 8])


@recipe("RoiAlign", "MaxRoiPool")
def regions(draw: RecipeDraw) -> Samples:
    x, owners = draw.values((2, 3, 6, 6)), draw.between((draw.batch,), 0, 1, np.int64)
    if draw.op == "MaxRoiPool":
        boxes = draw.array(np.column_stack([owners, np.tile([1, 1, 4, 4], (draw.batch, 1))]))
        yield Sample("quarters", [x, boxes], pooled_shape=[2, 2])
        return
    # Version 16 moved the pixels' centres by a half. Either way, these boxes sample on them.
    boxes = draw.array(np.tile([1, 1, 5, 5], (draw.batch, 1)) - (0.5 if draw.version < 16 else 0))
    yield Sample("quarters", [x, boxes, owners], output_height=2, output_width=2, sampling_ratio=2)
