"""Ops that choose elements by index or by value."""

from collections.abc import Iterator

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample, precise
from runners.sources.onnx.recipes.book import STRESSES, Samples, recipe
from runners.sources.onnx.recipes.shapes import from_end

_REDUCTIONS = {
    "add": (16, np.add),
    "mul": (16, np.multiply),
    "max": (18, np.maximum),
    "min": (18, np.minimum),
}
_SLOTS = 16


@recipe("Gather")
def gather(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 5, 7))
    indices = g.between((2, 3), -5 * (g.version >= 11), 4, np.int64)
    yield Sample("matrix", [x], np.take(x, indices, 1), indices=indices, axis=1)
    yield Sample("scalar", [x, np.asarray(1, np.int32)], x[1])
    yield Sample("empty", [x, np.zeros(0, np.int64)], x[:0])


@recipe("GatherElements")
def gather_elements(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 19))
    for dtype in (np.int64, np.int32):
        indices = g.between((g.batch, 23), -19, 18, dtype)
        yield Sample(f"by-{indices.dtype}", [x, indices], np.take_along_axis(x, indices, 1), axis=1)


@recipe("GatherND")
def gather_nd(g: RecipeDraw) -> Samples:
    x, indices = g.values((3, 4, 7)), g.between((2 * g.batch, 2), -3, 2, np.int64)
    yield Sample("slices", [x, indices], x[indices[:, 0], indices[:, 1]])
    if g.has("batch_dims"):
        indices = g.between((3, 1), 0, 3, np.int64)
        yield Sample("batched", [x, indices], x[np.arange(3), indices[:, 0]], batch_dims=1)


def _reductions(g: RecipeDraw) -> Iterator[str]:
    if g.dtype.kind != "b":  # the specification does not say what adding booleans is
        yield from (name for name, (since, _) in _REDUCTIONS.items() if g.version >= since)
        yield from ["mean"] * (g.version >= 29)


def _scattered(
    g: RecipeDraw, form: str, x: Array, slots: Array, updates: Array, reduction: str | None
) -> Sample:
    """Updates are rows. ScatterND names a row, and the others name it again in each column."""
    y: Expected
    result = precise(x).copy()
    if reduction is None:
        result[slots] = updates
    else:
        _REDUCTIONS.get(reduction, _REDUCTIONS["add"])[1].at(result, slots, precise(updates))
    counts = (np.bincount(slots % len(x), minlength=len(x)) + 1).reshape(-1, *[1] * (x.ndim - 1))
    if reduction in ("add", "mean"):
        size, shares = np.abs(x.astype(np.float64)), counts if reduction == "mean" else 1
        np.add.at(size, slots, np.abs(updates.astype(np.float64)))
        y = g.summed(
            result / shares if g.is_float else result // g.array(shares), size / shares, counts.max()
        )
    else:
        y = g.summed(result, 0, 4 * counts.max()) if reduction == "mul" else g.array(result)
    in_each_column = np.broadcast_to(slots.reshape(-1, *[1] * (x.ndim - 1)), updates.shape).copy()
    indices = slots[:, None] if g.op == "ScatterND" else in_each_column
    return Sample(form, [x, indices, updates], y, reduction=reduction)


@recipe("Scatter", "ScatterElements", "ScatterND")
def scatter(g: RecipeDraw) -> Samples:
    rows = 2 * g.batch
    slots = g.rng.permutation(rows)[: g.batch] - rows * (g.version >= 11)
    yield _scattered(g, "apart", g.values((rows, 7)), slots, g.values((g.batch, 7)), None)
    if g.has("axis"):
        x, updates, columns = g.values((2, 5)), g.values((2, 2)), np.array([[3, 0], [1, 4]], np.int32)
        y = x.copy()
        np.put_along_axis(y, columns, updates, 1)
        yield Sample("along-rows", [x, columns, updates], y, axis=1)
    for reduction in _reductions(g):
        x, updates = (g.values(shape, terms=3, factors=3) for shape in ((4, 3), (3, 3)))
        yield _scattered(g, reduction, x, np.array([2, 0, 2]), updates, reduction)


@recipe("ScatterElements", "ScatterND", book=STRESSES)
def collide(g: RecipeDraw) -> Samples:
    for reduction in _reductions(g):
        count = _SLOTS * g.batch
        if reduction == "mul":  # signs and a few near one, so that the product stays finite and counts each
            near_one = g.between((count,), 0.999, 1.001) if g.is_float else 1
            updates = g.array(g.rng.choice([-1, 1], count) * near_one)
        elif reduction in ("max", "min"):  # each a new record, so that every update writes
            updates = g.array(np.arange(count) * (1 if reduction == "max" else -1))
        else:
            updates = g.between((count,), -1, 3)
        slots = g.between((count,), 0, _SLOTS - 1, np.int64)
        yield _scattered(g, f"colliding-{reduction}", g.array(np.ones(_SLOTS)), slots, updates, reduction)


@recipe("TensorScatter")
def update_cache(g: RecipeDraw) -> Samples:
    cache, update = g.values((g.batch, 5, 7)), g.values((g.batch, 2, 7))
    starts, y = g.between((g.batch,), 0, 3, np.int64), cache.copy()
    y[np.arange(g.batch)[:, None], starts[:, None] + np.arange(2)] = update
    yield Sample("linear", [cache, update, starts], y)


@recipe("Compress")
def compress(g: RecipeDraw) -> Samples:
    x, keep = g.values((g.batch, 19)), g.between((19,), 0, 1, bool)
    yield Sample("axis", [x], x[:, keep], condition=keep, axis=from_end(g, 1, 2))
    yield Sample("flat", [x, keep], x.ravel()[:19][keep])


@recipe("NonZero")
def non_zero(g: RecipeDraw) -> Samples:
    x = g.array(g.values((g.batch, 19)) * g.between((g.batch, 19), 0, 1, bool))
    if g.wide and g.dtype.kind in "iu":
        x[0, 0] = 1 << (8 * g.dtype.itemsize - 2)  # zero in any narrower type
    yield Sample("matrix", [x], np.array(np.nonzero(x), np.int64))


@recipe("Unique")
def unique(g: RecipeDraw) -> Samples:
    x = g.rng.choice(g.values((9,)), 19 * g.batch)
    found, *places = np.unique(precise(x), return_index=True, return_inverse=True, return_counts=True)
    yield Sample("sorted", [x], g.array(found), *(each.astype(np.int64) for each in places))


@recipe("TopK")
def top_k(g: RecipeDraw) -> Samples:
    x = g.distinct((g.batch, 37))
    count = {"K": [5]} if g.has("K") else {"k": 5}
    rising = np.argsort(precise(x), axis=1)
    for form, order in (("largest", rising[:, ::-1]), ("smallest", rising))[: 1 + g.has("largest")]:
        largest = 0 if form == "smallest" else None
        yield Sample(
            form, [x], np.take_along_axis(x, order[:, :5], 1), order[:, :5], largest=largest, **count
        )
    order = rising[:, :-6:-1]
    yield Sample("columns", [x.T.copy()], np.take_along_axis(x, order, 1).T, order.T, axis=0, **count)


@recipe("OneHot")
def one_hot(g: RecipeDraw) -> Samples:
    places = g.between((g.batch, 7), 0, 4, np.int8)
    for dtype in map(np.dtype, (np.float32, np.int64)):
        values = np.array([2, 5], dtype)
        y = values[(places[..., None] == np.arange(5)).astype(int)]
        yield Sample(f"to-{dtype}", [g.array(places)], y, depth=np.int64(5), values=values)
    yield Sample("axis", [g.array(places)], np.moveaxis(y, 2, 1), depth=np.int64(5), values=values, axis=1)


@recipe("NonMaxSuppression")
def suppress_boxes(g: RecipeDraw) -> Samples:
    # Pairs of nearly equal boxes, far from the other pairs: of each, the one with the higher score stays.
    corners = np.repeat(np.arange(4) * 10.0, 2) + np.tile([0, 0.25], 4)
    boxes = np.tile(corners[:, None] + [0, 0, 4, 4], (g.batch, 1, 1)).astype(np.float32)
    scores = (g.of_type(np.float32).distinct((g.batch, 1, 8)) + 5) / 10
    kept = [
        [index, 0, box]
        for index, row in enumerate(scores[:, 0])
        for box in np.argsort(-row)
        if row[box] > row[box ^ 1]
    ]
    limits = {"max_output_boxes_per_class": [8], "iou_threshold": np.array([0.5], np.float32)}
    yield Sample("pairs", [boxes, scores], np.array(kept, np.int64), **limits)
