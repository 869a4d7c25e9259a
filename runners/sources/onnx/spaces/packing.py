"""Small codes, packed into words and blocks."""

import math

import numpy as np

from runners.sources.onnx.references.packing import BLOCK_BYTES, BLOCK_ELEMENTS, Grouping, packed
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space

_RADICES_AND_SIZES = ((3, 5), (2, 1), (5, 3), (256, 1), (10, 10), (256, 7), (2, 62), (3, 39))


@space("Pack", "Unpack")
def packing(pick: OpPicker) -> Arguments:
    shape = pick.shape("X", [1, 2, 3, 4])
    axis = pick.axis(len(shape))
    if pick.flag("grouped"):
        grouping = Grouping(*pick.choice("radix and group size", _RADICES_AND_SIZES, "free"))
        named = {"radix": grouping.radix, "group_size": grouping.size, "axis": axis}
    else:
        bits = pick.choice("bits", range(1, 9), "free")
        grouping = Grouping(2**bits, 1)
        named = {"bits": bits, "axis": axis}
    codes = pick.tensor("X", shape, 0, grouping.radix - 1, np.uint8)
    if pick.op == "Pack":
        is_default = pick.dtype == np.uint8 and not pick.flag("output_type", "free")
        return Arguments(codes, output_type=None if is_default else pick.dtype, **named)
    index = -1 if axis is None else axis
    words = np.moveaxis(packed(np.moveaxis(codes, index, -1), grouping, pick.dtype), -1, index)
    return Arguments(words.copy(), count=np.int64(shape[index]), **named)


@space("DequantizePacked")
def dequantise_blocks(pick: OpPicker) -> Arguments:
    layout = pick.choice("format", BLOCK_BYTES)
    rows = pick.choice("rows", [(), (2,), (3, 1, 2)])
    blocks_in_a_row = 0 if pick.flag("empty", "rare") else pick.size("blocks", most=3)
    rng = pick.rng("x")
    count = math.prod(rows) * blocks_in_a_row
    blocks = rng.integers(0, 256, (count, BLOCK_BYTES[layout]), np.uint8)
    scales = rng.uniform(0.1, 2, (count, 1)) * rng.choice([-1, 1], (count, 1))
    blocks[:, :2] = scales.astype(np.float16).view(np.uint8)
    is_default = pick.dtype == np.float32 and not pick.flag("output_dtype", "free")
    return Arguments(
        blocks.ravel(),
        format=layout,
        shape=[*rows, blocks_in_a_row * BLOCK_ELEMENTS],
        output_dtype=None if is_default else pick.dtype,
    )
