"""Ops that choose elements by index or by value."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import STRESSES, Samples, recipe
from runners.sources.onnx.recipes.shapes import from_end
from runners.sources.onnx.references.scattering import REDUCTIONS_SINCE

_SLOTS = 16


@recipe("Gather")
def gather(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 5, 7))
    lowest = -5 if draw.version >= 11 else 0  # which brought negative indices
    indices = draw.between((2, 3), lowest, 4, np.int64)
    yield Sample("matrix", [x], indices=indices, axis=1)
    yield Sample("scalar", [x, np.asarray(1, np.int32)])
    yield Sample("empty", [x, np.zeros(0, np.int64)])


@recipe("GatherElements")
def gather_elements(draw: RecipeDraw) -> Samples:
    x = draw.values((draw.batch, 19))
    for dtype in (np.int64, np.int32):
        indices = draw.between((draw.batch, 23), -19, 18, dtype)
        yield Sample(f"by-{indices.dtype}", [x, indices], axis=1)


@recipe("GatherND")
def gather_nd(draw: RecipeDraw) -> Samples:
    x, indices = draw.values((3, 4, 7)), draw.between((2 * draw.batch, 2), -3, 2, np.int64)
    yield Sample("slices", [x, indices])
    if draw.has("batch_dims"):
        indices = draw.between((3, 1), 0, 3, np.int64)
        yield Sample("batched", [x, indices], batch_dims=1)


def _reductions(draw: RecipeDraw) -> list[str]:
    """Returns the reductions that this version of a scatter has for the type, other than "none"."""
    if draw.dtype.kind == "b":  # the specification does not say what adding booleans is
        return []
    return [name for name, since in REDUCTIONS_SINCE.items() if draw.version >= since and name != "none"]


def _scattered(
    draw: RecipeDraw, form: str, x: Array, slots: Array, updates: Array, reduction: str | None
) -> Sample:
    """Returns a sample that writes the rows `updates` at `slots`.

    ScatterND names a row once, and the others name it again in each column.
    """
    in_each_column = np.broadcast_to(slots.reshape(-1, *[1] * (x.ndim - 1)), updates.shape).copy()
    indices = slots[:, None] if draw.op == "ScatterND" else in_each_column
    return Sample(form, [x, indices, updates], reduction=reduction)


@recipe("Scatter", "ScatterElements", "ScatterND")
def scatter(draw: RecipeDraw) -> Samples:
    rows = 2 * draw.batch
    slots = draw.rng.permutation(rows)[: draw.batch]
    if draw.version >= 11:  # which brought negative indices
        slots -= rows
    yield _scattered(draw, "apart", draw.values((rows, 7)), slots, draw.values((draw.batch, 7)), None)
    if draw.has("axis"):
        x, updates, columns = draw.values((2, 5)), draw.values((2, 2)), np.array([[3, 0], [1, 4]], np.int32)
        yield Sample("along-rows", [x, columns, updates], axis=1)
    for reduction in _reductions(draw):
        x, updates = (draw.values(shape, terms=3, factors=3) for shape in ((4, 3), (3, 3)))
        yield _scattered(draw, reduction, x, np.array([2, 0, 2]), updates, reduction)


@recipe("ScatterElements", "ScatterND", registry=STRESSES)
def collide(draw: RecipeDraw) -> Samples:
    """Yields samples in which many updates write to the same few elements."""
    for reduction in _reductions(draw):
        count = _SLOTS * draw.batch
        if reduction == "mul":  # signs and a few near one, so that the product stays finite and counts each
            near_one = draw.between((count,), 0.999, 1.001) if draw.is_float else 1
            updates = draw.array(draw.rng.choice([-1, 1], count) * near_one)
        elif reduction in ("max", "min"):  # each a new record, so that every update writes
            updates = draw.array(np.arange(count) * (1 if reduction == "max" else -1))
        else:
            updates = draw.between((count,), -1, 3)
        slots = draw.between((count,), 0, _SLOTS - 1, np.int64)
        yield _scattered(
            draw, f"colliding-{reduction}", draw.array(np.ones(_SLOTS)), slots, updates, reduction
        )


@recipe("TensorScatter")
def update_cache(draw: RecipeDraw) -> Samples:
    cache, update = draw.values((draw.batch, 5, 7)), draw.values((draw.batch, 2, 7))
    yield Sample("linear", [cache, update, draw.between((draw.batch,), 0, 3, np.int64)])


@recipe("Compress")
def compress(draw: RecipeDraw) -> Samples:
    x, keep = draw.values((draw.batch, 19)), draw.between((19,), 0, 1, bool)
    yield Sample("axis", [x], condition=keep, axis=from_end(draw, 1, 2))
    yield Sample("flat", [x, keep])


@recipe("NonZero")
def non_zero(draw: RecipeDraw) -> Samples:
    x = draw.array(draw.values((draw.batch, 19)) * draw.between((draw.batch, 19), 0, 1, bool))
    if draw.wide and draw.dtype.kind in "iu":
        x[0, 0] = 1 << (8 * draw.dtype.itemsize - 2)  # zero in any narrower type
    yield Sample("matrix", [x])


@recipe("Unique")
def unique(draw: RecipeDraw) -> Samples:
    x = draw.rng.choice(draw.values((9,)), 19 * draw.batch)
    yield Sample("sorted", [x], output_count=4)


@recipe("TopK")
def top_k(draw: RecipeDraw) -> Samples:
    x = draw.distinct((draw.batch, 37))
    count = {"K": [5]} if draw.has("K") else {"k": 5}
    yield Sample("largest", [x], output_count=2, **count)
    if draw.has("largest"):
        yield Sample("smallest", [x], output_count=2, largest=0, **count)
    yield Sample("columns", [x.T.copy()], output_count=2, axis=0, **count)


@recipe("OneHot")
def one_hot(draw: RecipeDraw) -> Samples:
    places = draw.between((draw.batch, 7), 0, 4, np.int8)
    for dtype in map(np.dtype, (np.float32, np.int64)):
        values = np.array([2, 5], dtype)
        yield Sample(f"to-{dtype}", [draw.array(places)], depth=np.int64(5), values=values)
    yield Sample("axis", [draw.array(places)], depth=np.int64(5), values=values, axis=1)


@recipe("NonMaxSuppression")
def suppress_boxes(draw: RecipeDraw) -> Samples:
    # Pairs of nearly equal boxes, far from the other pairs: of each, the one with the higher score stays.
    corners = np.repeat(np.arange(4) * 10.0, 2) + np.tile([0, 0.25], 4)
    boxes = np.tile(corners[:, None] + [0, 0, 4, 4], (draw.batch, 1, 1)).astype(np.float32)
    scores = (draw.of_type(np.float32).distinct((draw.batch, 1, 8)) + 5) / 10
    limits = {"max_output_boxes_per_class": [8], "iou_threshold": np.array([0.5], np.float32)}
    yield Sample("pairs", [boxes, scores], **limits)
