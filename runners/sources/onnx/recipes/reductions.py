"""Ops that sum up an axis, or run along one."""

from collections.abc import Iterator

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.book import STRESSES, Samples, recipe
from runners.sources.onnx.recipes.shapes import from_end
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Unspecified

_SUMS = (
    "ReduceSum",
    "ReduceL1",
    "ReduceSumSquare",
    "ReduceMean",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
)


def _forms(g: RecipeDraw) -> Iterator[tuple[str, Shape, int | None]]:
    yield "rows", (g.batch, ROW), 1
    yield "columns", (2, 5, 19), 1
    yield "all", (3, 7), None
    yield "empty", (0, 3), 1


def _terms(g: RecipeDraw, shape: Shape, axis: int | None, count: int) -> Array:
    """A lane's last term weighs most, so that a dropped remainder shows. An integer mean or root is whole."""

    def lanes(x: Array) -> Array:
        return np.moveaxis(x, axis, 0) if axis else x.reshape(-1)

    if g.op == "ReduceProd":
        x = g.between(shape, 0.75, 1.3) if g.is_float else g.array(np.ones(shape))
        lanes(x)[[0, 1, -1]] = g.values(lanes(x)[:3].shape, factors=3)
        return x
    if g.op == "ReduceL2" and not g.is_float:
        x = g.array(np.zeros(shape))
        lanes(x)[0], lanes(x)[-1] = 5, 12
        return x
    squared = g.op in ("ReduceSumSquare", "ReduceL2")
    x = np.abs(g.values(shape)) if "LogSum" in g.op else g.values(shape, terms=2 * count, factors=1 + squared)
    if g.is_float:
        lanes(x)[-1] = 8 if g.op == "ReduceLogSumExp" else 96
    elif g.op == "ReduceMean":
        lanes(x)[-1] = g.array(count)
        lanes(x)[:1] += g.array(count) - x.sum(axis, g.dtype) % g.array(count)
    return x


def _with_extremes_at_the_ends(g: RecipeDraw, rows: int) -> Array:
    """Rows whose extreme is their last element, and then their first."""
    x = g.distinct((rows, ROW)) if g.dtype.kind != "b" else np.full((rows, ROW), "Min" in g.op)
    if g.dtype.kind == "b":
        x[0, -1] = not x[0, -1]
        return x
    x = x + g.array(g.is_unsigned and not g.wide)  # or every minimum would be zero
    for row, end in zip(x, (-1, 0), strict=False):
        found = np.argmax(precise(row)) if "Max" in g.op else np.argmin(precise(row))
        row[[found, end]] = row[[end, found]]
    return x


def _reduction(g: RecipeDraw, form: str, shape: Shape, axis: int | None) -> Sample:
    count, keep = shape[axis] if axis else int(np.prod(shape)), form != "columns"
    x = g.values(shape) if g.op in ("ReduceMax", "ReduceMin") else _terms(g, shape, axis, count)
    if g.dtype.kind == "b":  # mostly one value, so that the answers differ
        x = (g.rng.random(shape) < 1 / count) == (g.op == "ReduceMax")
    if form == "rows" and g.op in ("ReduceMax", "ReduceMin"):
        x = _with_extremes_at_the_ends(g, g.batch)
    axes = None if axis is None else [from_end(g, axis, len(shape))]
    return Sample(form, [x], axes=axes, keepdims=int(keep))


@recipe(*_SUMS, "ReduceProd", "ReduceMax", "ReduceMin")
def reductions(g: RecipeDraw) -> Samples:
    if "LogSum" in g.op and not g.is_float:
        raise Unspecified(NO_INTEGER_RESULT)
    return (_reduction(g, *form) for form in _forms(g))


@recipe(*_SUMS, book=STRESSES)
def one_long_sum(g: RecipeDraw) -> Samples:
    if g.is_float:
        yield _reduction(g, "one-sum", (g.batch, ROW), None)


@recipe("ArgMax", "ArgMin")
def arg_extreme(g: RecipeDraw) -> Samples:
    yield Sample("rows", [_with_extremes_at_the_ends(g, g.batch)], axis=from_end(g, 1, 2))
    yield Sample("columns", [g.distinct((19, 5)).T.copy()], keepdims=0)
    if g.has("select_last_index"):
        yield Sample("ties", [g.between((2, ROW), 0, 3)], axis=1, keepdims=0, select_last_index=1)


@recipe("CumSum", "CumProd")
def cumulative(g: RecipeDraw) -> Samples:
    def terms() -> Array:
        return g.values((g.batch, 19), terms=19) if g.op == "CumSum" else g.values((g.batch, 3), factors=3)

    yield Sample("rows", [terms()], axis=np.int64(-1))
    yield Sample("backwards", [terms()], axis=np.int32(1), exclusive=1, reverse=1)


@recipe("LogCumSumExp")
def log_cumulative(g: RecipeDraw) -> Samples:
    yield Sample("rows", [g.values((g.batch, 19))], axis=1)


@recipe("Softmax", "LogSoftmax", "Hardmax")
def normalised_exponentials(g: RecipeDraw) -> Samples:
    for form, shape in (("rows", (g.batch, ROW)), ("middle", (2, 5, 7))):
        if g.op == "Hardmax":
            x = g.distinct((shape[0], int(np.prod(shape[1:])))).reshape(shape)
        else:
            x = g.values(shape)
        yield Sample(form, [x], axis=1)


@recipe("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def losses(g: RecipeDraw) -> Samples:
    x, labels = g.between((3 * g.batch, 7), -4, -0.5), g.between((3 * g.batch,), 0, 6, np.int64)
    yield Sample("mean", [x, labels.copy()])
    weights = g.between((7,), 0.5, 2)
    yield Sample("weighted", [x, labels.astype(np.int32), weights], reduction="none")
    labels[0] = 9
    yield Sample("ignoring", [x, labels], reduction="sum", ignore_index=9)
