"""Ops that only move, repeat, count or create elements."""

import numpy as np
from onnx import numpy_helper

from runners.cases.values import is_float
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe
from runners.sources.onnx.recipes.unary import shapes


def from_end(g: RecipeDraw, axis: int, rank: int) -> int:
    """Opset 11 brought negative axes."""
    return axis - rank if g.version >= 11 else axis


@recipe("Identity", "Dropout", "Optional", "OptionalGetElement")
def identity(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        yield Sample(form, [x], x)


@recipe("OptionalHasElement")
def has_element(g: RecipeDraw) -> Samples:
    yield Sample("present", [g.between((3,), 0, 9)], np.asarray(True))


@recipe("Reshape")
def reshape(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 4, 9))
    yield Sample("inferred", [x], x.reshape(g.batch, 6, 6), shape=[0, -1, 6])
    x = g.values((1, 1))
    yield Sample("scalar", [x], x.reshape(()), shape=np.zeros(0, np.int64))
    if g.has("allowzero"):
        x = g.values((0, 3))
        yield Sample("empty", [x], x.reshape(3, 0), shape=[3, 0], allowzero=1)


@recipe("Flatten")
def flatten(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 7))
    yield Sample("middle", [x], x.reshape(-1, 7), axis=from_end(g, 2, 3))
    yield Sample("front", [x], x.reshape(1, -1), axis=0)


@recipe("Squeeze")
def squeeze(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 1, 19, 1))
    yield Sample("one-axis", [x], x[..., 0], axes=[from_end(g, 3, 4)])
    x = g.values((1, 1))
    yield Sample("scalar", [x], x.reshape(()), axes=[0, 1])


@recipe("Unsqueeze")
def unsqueeze(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 19))
    yield Sample("two-axes", [x], x[None, ..., None], axes=[0, from_end(g, 3, 4)])
    x = g.values(())
    yield Sample("scalar", [x], x[None], axes=[0])


@recipe("Transpose")
def transpose(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 9, 19))
    yield Sample("inner", [x], x.transpose(0, 2, 1), perm=[0, 2, 1])
    for form, shape in (("reversed", (2, 3, 4, 2)), ("empty", (0, 3))):
        x = g.values(shape)
        yield Sample(form, [x], x.T)


@recipe("Concat")
def concat(g: RecipeDraw) -> Samples:
    for form, widths in (("vector", (ROW, 1, 5)), ("empty", (3, 0))):
        parts = [g.values((g.batch, width)) for width in widths]
        yield Sample(form, parts, np.concatenate(parts, 1), axis=from_end(g, 1, 2))


@recipe("Split")
def split(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, ROW))
    yield Sample("sizes", [x], x[:, :3], x[:, 3:], split=[3, ROW - 3], axis=from_end(g, 1, 2))
    x = g.values((6, 2))
    yield Sample("equal", [x], *np.split(x, 3), num_outputs=3 if g.has("num_outputs") else None)


@recipe("SplitToSequence")
def split_to_sequence(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 19))
    yield Sample("sizes", [x], [x[:, :3], x[:, 3:]], split=[3, 16], axis=1)


@recipe("SequenceConstruct")
def construct_sequence(g: RecipeDraw) -> Samples:
    a, b = g.values((g.batch, 19)), g.values((3, 2))
    yield Sample("two", [a, b], [a, b])


@recipe("Slice")
def slices(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 19))
    yield Sample("clamped", [x], x[:, 1:, 2:-1], starts=[1, 2], ends=[1000, -1], axes=[1, 2])
    yield Sample("empty", [x], x[1:1], starts=[1], ends=[1])
    if g.has("steps"):
        named = {"starts": [17], "ends": [0], "axes": [2], "steps": [-3]}
        yield Sample(
            "backwards", [x], x[..., 17:0:-3], **{k: np.array(v, np.int32) for k, v in named.items()}
        )


@recipe("Expand")
def expand(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 1, 19))
    yield Sample("both-ways", [x], np.broadcast_to(x, (g.batch, 3, 19)).copy(), shape=[3, 1])
    x = g.values(())
    yield Sample("scalar", [x], np.full(ROW, x), shape=[ROW])


@recipe("Tile")
def tile(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 19))
    yield Sample("both-axes", [x], np.tile(x, (2, 3)), repeats=[2, 3])


@recipe("Pad")
def pad(g: RecipeDraw) -> Samples:
    x, widths, pads = g.values((g.batch, 4, 7)), [(0, 0), (1, 2), (3, 0)], [0, 1, 3, 0, 2, 0]
    fill = g.values(()) if g.has("constant_value") else g.array(1.5)
    value = {"constant_value" if g.has("constant_value") else "value": fill}
    yield Sample("constant", [x], np.pad(x, widths, constant_values=fill), pads=pads, **value)
    yield Sample("reflect", [x], np.pad(x, widths, "reflect"), pads=pads, mode="reflect")
    yield Sample("edge", [x], np.pad(x, widths, "edge"), pads=pads, mode="edge")


@recipe("CenterCropPad")
def crop_and_pad(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 9, 4))
    yield Sample("both", [x], np.pad(x[:, 2:7], [(0, 0), (0, 0), (1, 1)]), shape=[5, 6], axes=[1, 2])


@recipe("DepthToSpace", "SpaceToDepth")
def blocks(g: RecipeDraw) -> Samples:
    deep = g.values((g.batch, 8, 2, 3))
    for mode in ("DCR", "CRD")[: 1 + g.has("mode")]:
        order = (0, 3, 4, 1, 5, 2) if mode == "DCR" else (0, 1, 4, 2, 5, 3)
        flat = deep.reshape(g.batch, 2, 2, 2, 2, 3).transpose(order).reshape(g.batch, 2, 4, 6)
        x, y = (deep, flat) if g.op == "DepthToSpace" else (flat, deep)
        yield Sample(mode.lower(), [x], y, blocksize=2, mode=mode if mode == "CRD" else None)


@recipe("Trilu")
def triangle(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 4, 5))
    yield Sample("upper", [x], np.triu(x, 1), k=np.int64(1))
    yield Sample("lower", [x], np.tril(x), upper=0)


@recipe("ReverseSequence")
def reverse_sequences(g: RecipeDraw) -> Samples:
    x, lengths = g.values((g.batch, 5, 7)), g.between((g.batch,), 2, 5, np.int64)
    steps = np.arange(5)
    source = np.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    y = np.take_along_axis(x, source[..., None], 1)
    yield Sample("batch-first", [x], y, sequence_lens=lengths, batch_axis=0, time_axis=1)


@recipe("Shape", "Size")
def measure(g: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (3, 5)), ("scalar", ())):
        x = g.between(shape, 0, 9)
        yield Sample(form, [x], np.array(x.shape if g.op == "Shape" else x.size, np.int64))
    if g.has("start"):
        yield Sample("middle", [g.between((2, 3, 4), 0, 9)], np.array([3], np.int64), start=1, end=-1)


@recipe("Constant")
def constant(g: RecipeDraw) -> Samples:
    for form, shape in (("matrix", (2, 19)), ("scalar", ())):
        value = g.values(shape)
        yield Sample(form, [], value, value=numpy_helper.from_array(value))


@recipe("ConstantOfShape")
def filled(g: RecipeDraw) -> Samples:
    for form, shape in (("vector", (g.batch, ROW)), ("empty", (0, 3))):
        fill = g.values((1,))
        yield Sample(
            form, [], np.full(shape, fill[0]), input=list(shape), value=numpy_helper.from_array(fill)
        )


@recipe("EyeLike")
def eye(g: RecipeDraw) -> Samples:
    x = g.between((g.batch, 5), 0, 9)
    yield Sample("shifted", [x], g.array(np.eye(g.batch, 5, 1)), k=1)
    other = np.dtype(np.int64 if is_float(g.dtype) else np.float32)
    yield Sample(f"to-{other}", [x], np.eye(g.batch, 5, dtype=other), dtype=other)


@recipe("Range")
def arange(g: RecipeDraw) -> Samples:
    start = g.between((), -9, 9, np.int8).astype(g.dtype) if g.is_float else g.values((), terms=2)
    for form, delta, count in (("rising", 3, 9 * g.batch), ("falling", -2, 7), ("empty", 1, 0)):
        y = g.array(start + g.array(delta * np.arange(count)))
        limit = g.array(start + g.array(delta * count))
        yield Sample(form, [], y, start=start, limit=limit, delta=g.array(delta))
