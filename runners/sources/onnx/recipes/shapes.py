"""Ops that only move, repeat, count or create elements."""

import numpy as np
from onnx import numpy_helper

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe
from runners.sources.onnx.recipes.unary import shapes


def from_end(draw: RecipeDraw, axis: int, rank: int) -> int:
    """Returns the axis counted from the end, if the version allows that. Opset 11 brought negative axes."""
    return axis - rank if draw.version >= 11 else axis


@recipe("Identity", "Dropout", "Optional", "OptionalGetElement")
def identity(draw: RecipeDraw) -> Samples:
    for form, shape in shapes(draw):
        yield Sample(form, [draw.values(shape)])


@recipe("OptionalHasElement")
def has_element(draw: RecipeDraw) -> Samples:
    yield Sample("present", [draw.between((3,), 0, 9)])


@recipe("Reshape")
def reshape(draw: RecipeDraw) -> Samples:
    yield Sample("inferred", [draw.values((draw.batch, 4, 9))], shape=[0, -1, 6])
    yield Sample("scalar", [draw.values((1, 1))], shape=np.zeros(0, np.int64))
    if draw.has("allowzero"):
        yield Sample("empty", [draw.values((0, 3))], shape=[3, 0], allowzero=1)


@recipe("Flatten")
def flatten(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 3, 7))
    yield Sample("middle", [x], axis=from_end(draw, 2, 3))
    yield Sample("front", [x], axis=0)


@recipe("Squeeze")
def squeeze(draw: RecipeDraw) -> Samples:
    yield Sample("one-axis", [draw.values((draw.batch, 1, 19, 1))], axes=[from_end(draw, 3, 4)])
    yield Sample("scalar", [draw.values((1, 1))], axes=[0, 1])


@recipe("Unsqueeze")
def unsqueeze(draw: RecipeDraw) -> Samples:
    yield Sample("two-axes", [draw.values((draw.batch, 19))], axes=[0, from_end(draw, 3, 4)])
    yield Sample("scalar", [draw.values(())], axes=[0])


@recipe("Transpose")
def transpose(draw: RecipeDraw) -> Samples:
    yield Sample("inner", [draw.values((draw.batch, 9, 19))], perm=[0, 2, 1])
    yield Sample("reversed", [draw.values((2, 3, 4, 2))])
    yield Sample("empty", [draw.values((0, 3))])


@recipe("Concat")
def concat(draw: RecipeDraw) -> Samples:
    for form, widths in (("vector", (ROW, 1, 5)), ("empty", (3, 0))):
        yield Sample(form, [draw.values((draw.batch, width)) for width in widths], axis=from_end(draw, 1, 2))


@recipe("Split")
def split(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, ROW))
    yield Sample("sizes", [x], output_count=2, split=[3, ROW - 3], axis=from_end(draw, 1, 2))
    x = draw.values((6, 2))
    yield Sample("equal", [x], output_count=3, num_outputs=3 if draw.has("num_outputs") else None)


@recipe("SplitToSequence")
def split_to_sequence(draw: RecipeDraw) -> Samples:
    yield Sample("sizes", [draw.values((draw.batch, 19))], split=[3, 16], axis=1)


@recipe("SequenceConstruct")
def construct_sequence(draw: RecipeDraw) -> Samples:
    yield Sample("two", [draw.values((draw.batch, 19)), draw.values((3, 2))])


@recipe("Slice")
def slices(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 3, 19))
    yield Sample("clamped", [x], starts=[1, 2], ends=[1000, -1], axes=[1, 2])
    yield Sample("empty", [x], starts=[1], ends=[1])
    if draw.has("steps"):
        starts, ends, axes, steps = np.array([[17], [0], [2], [-3]], np.int32)
        yield Sample("backwards", [x], starts=starts, ends=ends, axes=axes, steps=steps)


@recipe("Expand")
def expand(draw: RecipeDraw) -> Samples:
    yield Sample("both-ways", [draw.values((draw.batch, 1, 19))], shape=[3, 1])
    yield Sample("scalar", [draw.values(())], shape=[ROW])


@recipe("Tile")
def tile(draw: RecipeDraw) -> Samples:
    yield Sample("both-axes", [draw.values((draw.batch, 19))], repeats=[2, 3])


@recipe("Pad")
def pad(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 4, 7))
    pads = [0, 1, 3, 0, 2, 0]
    fill = {"constant_value": draw.values(())} if draw.has("constant_value") else {"value": draw.array(1.5)}
    yield Sample("constant", [x], pads=pads, **fill)
    yield Sample("reflect", [x], pads=pads, mode="reflect")
    yield Sample("edge", [x], pads=pads, mode="edge")


@recipe("CenterCropPad")
def crop_and_pad(draw: RecipeDraw) -> Samples:
    yield Sample("both", [draw.values((draw.batch, 9, 4))], shape=[5, 6], axes=[1, 2])


@recipe("DepthToSpace", "SpaceToDepth")
def blocks(draw: RecipeDraw) -> Samples:
    deep = draw.values((draw.batch, 8, 2, 3))
    modes = ["DCR", "CRD"] if draw.has("mode") else ["DCR"]
    for mode in modes:
        order = (0, 3, 4, 1, 5, 2) if mode == "DCR" else (0, 1, 4, 2, 5, 3)
        flat = deep.reshape(draw.batch, 2, 2, 2, 2, 3).transpose(order).reshape(draw.batch, 2, 4, 6)
        x = deep if draw.op == "DepthToSpace" else flat
        yield Sample(mode.lower(), [x], blocksize=2, mode=mode if mode == "CRD" else None)


@recipe("Trilu")
def triangle(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 4, 5))
    yield Sample("upper", [x], k=np.int64(1))
    yield Sample("lower", [x], upper=0)


@recipe("ReverseSequence")
def reverse_sequences(draw: RecipeDraw) -> Samples:
    x, lengths = draw.values((draw.batch, 5, 7)), draw.between((draw.batch,), 2, 5, np.int64)
    yield Sample("batch-first", [x], sequence_lens=lengths, batch_axis=0, time_axis=1)


@recipe("Shape", "Size")
def measure(draw: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (3, 5)), ("scalar", ())):
        yield Sample(form, [draw.between(shape, 0, 9)])
    if draw.has("start"):
        yield Sample("middle", [draw.between((2, 3, 4), 0, 9)], start=1, end=-1)


@recipe("Constant")
def constant(draw: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (2, 19)), ("scalar", ())):
        yield Sample(form, [], value=numpy_helper.from_array(draw.values(shape)))


@recipe("ConstantOfShape")
def filled(draw: RecipeDraw) -> Samples:
    for form, shape in (("vector", [draw.batch, ROW]), ("empty", [0, 3])):
        yield Sample(form, [], input=shape, value=numpy_helper.from_array(draw.values((1,))))


@recipe("EyeLike")
def eye(draw: RecipeDraw) -> Samples:
    x = draw.between((draw.batch, 5), 0, 9)
    yield Sample("shifted", [x], k=1)
    other = np.dtype(np.int64 if draw.is_float else np.float32)
    yield Sample(f"to-{other}", [x], dtype=other)


@recipe("Range")
def arange(draw: RecipeDraw) -> Samples:
    start = draw.between((), -9, 9, np.int8).astype(draw.dtype) if draw.is_float else draw.values((), terms=2)
    for form, delta, count in (("rising", 3, 9 * draw.batch), ("falling", -2, 7), ("empty", 1, 0)):
        limit = draw.array(start + draw.array(delta * count))
        yield Sample(form, [], start=start, limit=limit, delta=draw.array(delta))
