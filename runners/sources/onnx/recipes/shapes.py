"""Ops that only move, repeat, count or create elements."""

import numpy as np
from onnx import numpy_helper

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe
from runners.sources.onnx.recipes.unary import shapes


def from_end(g: RecipeDraw, axis: int, rank: int) -> int:
    """Opset 11 brought negative axes."""
    return axis - rank if g.version >= 11 else axis


@recipe("Identity", "Dropout", "Optional", "OptionalGetElement")
def identity(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        yield Sample(form, [g.values(shape)])


@recipe("OptionalHasElement")
def has_element(g: RecipeDraw) -> Samples:
    yield Sample("present", [g.between((3,), 0, 9)])


@recipe("Reshape")
def reshape(g: RecipeDraw) -> Samples:
    yield Sample("inferred", [g.values((g.batch, 4, 9))], shape=[0, -1, 6])
    yield Sample("scalar", [g.values((1, 1))], shape=np.zeros(0, np.int64))
    if g.has("allowzero"):
        yield Sample("empty", [g.values((0, 3))], shape=[3, 0], allowzero=1)


@recipe("Flatten")
def flatten(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 7))
    yield Sample("middle", [x], axis=from_end(g, 2, 3))
    yield Sample("front", [x], axis=0)


@recipe("Squeeze")
def squeeze(g: RecipeDraw) -> Samples:
    yield Sample("one-axis", [g.values((g.batch, 1, 19, 1))], axes=[from_end(g, 3, 4)])
    yield Sample("scalar", [g.values((1, 1))], axes=[0, 1])


@recipe("Unsqueeze")
def unsqueeze(g: RecipeDraw) -> Samples:
    yield Sample("two-axes", [g.values((g.batch, 19))], axes=[0, from_end(g, 3, 4)])
    yield Sample("scalar", [g.values(())], axes=[0])


@recipe("Transpose")
def transpose(g: RecipeDraw) -> Samples:
    yield Sample("inner", [g.values((g.batch, 9, 19))], perm=[0, 2, 1])
    yield Sample("reversed", [g.values((2, 3, 4, 2))])
    yield Sample("empty", [g.values((0, 3))])


@recipe("Concat")
def concat(g: RecipeDraw) -> Samples:
    for form, widths in (("vector", (ROW, 1, 5)), ("empty", (3, 0))):
        yield Sample(form, [g.values((g.batch, width)) for width in widths], axis=from_end(g, 1, 2))


@recipe("Split")
def split(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, ROW))
    yield Sample("sizes", [x], output_count=2, split=[3, ROW - 3], axis=from_end(g, 1, 2))
    x = g.values((6, 2))
    yield Sample("equal", [x], output_count=3, num_outputs=3 if g.has("num_outputs") else None)


@recipe("SplitToSequence")
def split_to_sequence(g: RecipeDraw) -> Samples:
    yield Sample("sizes", [g.values((g.batch, 19))], split=[3, 16], axis=1)


@recipe("SequenceConstruct")
def construct_sequence(g: RecipeDraw) -> Samples:
    yield Sample("two", [g.values((g.batch, 19)), g.values((3, 2))])


@recipe("Slice")
def slices(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 19))
    yield Sample("clamped", [x], starts=[1, 2], ends=[1000, -1], axes=[1, 2])
    yield Sample("empty", [x], starts=[1], ends=[1])
    if g.has("steps"):
        starts, ends, axes, steps = np.array([[17], [0], [2], [-3]], np.int32)
        yield Sample("backwards", [x], starts=starts, ends=ends, axes=axes, steps=steps)


@recipe("Expand")
def expand(g: RecipeDraw) -> Samples:
    yield Sample("both-ways", [g.values((g.batch, 1, 19))], shape=[3, 1])
    yield Sample("scalar", [g.values(())], shape=[ROW])


@recipe("Tile")
def tile(g: RecipeDraw) -> Samples:
    yield Sample("both-axes", [g.values((g.batch, 19))], repeats=[2, 3])


@recipe("Pad")
def pad(g: RecipeDraw) -> Samples:
    x, pads = g.values((g.batch, 4, 7)), [0, 1, 3, 0, 2, 0]
    fill = {"constant_value": g.values(())} if g.has("constant_value") else {"value": g.array(1.5)}
    yield Sample("constant", [x], pads=pads, **fill)
    yield Sample("reflect", [x], pads=pads, mode="reflect")
    yield Sample("edge", [x], pads=pads, mode="edge")


@recipe("CenterCropPad")
def crop_and_pad(g: RecipeDraw) -> Samples:
    yield Sample("both", [g.values((g.batch, 9, 4))], shape=[5, 6], axes=[1, 2])


@recipe("DepthToSpace", "SpaceToDepth")
def blocks(g: RecipeDraw) -> Samples:
    deep = g.values((g.batch, 8, 2, 3))
    for mode in ("DCR", "CRD")[: 1 + g.has("mode")]:
        order = (0, 3, 4, 1, 5, 2) if mode == "DCR" else (0, 1, 4, 2, 5, 3)
        flat = deep.reshape(g.batch, 2, 2, 2, 2, 3).transpose(order).reshape(g.batch, 2, 4, 6)
        x = deep if g.op == "DepthToSpace" else flat
        yield Sample(mode.lower(), [x], blocksize=2, mode=mode if mode == "CRD" else None)


@recipe("Trilu")
def triangle(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 4, 5))
    yield Sample("upper", [x], k=np.int64(1))
    yield Sample("lower", [x], upper=0)


@recipe("ReverseSequence")
def reverse_sequences(g: RecipeDraw) -> Samples:
    x, lengths = g.values((g.batch, 5, 7)), g.between((g.batch,), 2, 5, np.int64)
    yield Sample("batch-first", [x], sequence_lens=lengths, batch_axis=0, time_axis=1)


@recipe("Shape", "Size")
def measure(g: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (3, 5)), ("scalar", ())):
        yield Sample(form, [g.between(shape, 0, 9)])
    if g.has("start"):
        yield Sample("middle", [g.between((2, 3, 4), 0, 9)], start=1, end=-1)


@recipe("Constant")
def constant(g: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (2, 19)), ("scalar", ())):
        yield Sample(form, [], value=numpy_helper.from_array(g.values(shape)))


@recipe("ConstantOfShape")
def filled(g: RecipeDraw) -> Samples:
    for form, shape in (("vector", [g.batch, ROW]), ("empty", [0, 3])):
        yield Sample(form, [], input=shape, value=numpy_helper.from_array(g.values((1,))))


@recipe("EyeLike")
def eye(g: RecipeDraw) -> Samples:
    x = g.between((g.batch, 5), 0, 9)
    yield Sample("shifted", [x], k=1)
    other = np.dtype(np.int64 if g.is_float else np.float32)
    yield Sample(f"to-{other}", [x], dtype=other)


@recipe("Range")
def arange(g: RecipeDraw) -> Samples:
    start = g.between((), -9, 9, np.int8).astype(g.dtype) if g.is_float else g.values((), terms=2)
    for form, delta, count in (("rising", 3, 9 * g.batch), ("falling", -2, 7), ("empty", 1, 0)):
        limit = g.array(start + g.array(delta * count))
        yield Sample(form, [], start=start, limit=limit, delta=g.array(delta))
