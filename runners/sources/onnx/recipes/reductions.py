"""Ops that sum up an axis, or run along one."""

from collections.abc import Iterator

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.registry import STRESSES, Samples, recipe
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


def _forms(draw: RecipeDraw) -> Iterator[tuple[str, Shape, int | None]]:
    """Yields each sample's name, its shape and the axis that it reduces, or None for all."""
    yield "rows", (draw.batch, ROW), 1
    yield "columns", (2, 5, 19), 1
    yield "all", (3, 7), None
    yield "empty", (0, 3), 1


def _terms(draw: RecipeDraw, shape: Shape, axis: int | None, count: int) -> Array:
    """Draws the input of a sum or a product.

    A lane's last term weighs most, so that a dropped remainder shows. An integer mean or root is whole.
    """

    def lanes(x: Array) -> Array:
        return np.moveaxis(x, axis, 0) if axis else x.reshape(-1)

    if draw.op == "ReduceProd":
        x = draw.between(shape, 0.75, 1.3) if draw.is_float else draw.array(np.ones(shape))
        lanes(x)[[0, 1, -1]] = draw.values(lanes(x)[:3].shape, factors=3)
        return x
    if draw.op == "ReduceL2" and not draw.is_float:
        x = draw.array(np.zeros(shape))
        lanes(x)[0], lanes(x)[-1] = 5, 12
        return x
    if "LogSum" in draw.op:
        x = np.abs(draw.values(shape))
    else:
        factors = 2 if draw.op in ("ReduceSumSquare", "ReduceL2") else 1
        x = draw.values(shape, terms=2 * count, factors=factors)
    if draw.is_float:
        lanes(x)[-1] = 8 if draw.op == "ReduceLogSumExp" else 96
    elif draw.op == "ReduceMean":
        lanes(x)[-1] = draw.array(count)
        lanes(x)[:1] += draw.array(count) - x.sum(axis, draw.dtype) % draw.array(count)
    return x


def _with_extremes_at_the_ends(draw: RecipeDraw, rows: int) -> Array:
    """Draws rows, of which the first has its extreme last, and the second has it first."""
    if draw.dtype.kind == "b":
        x = np.full((rows, ROW), "Min" in draw.op)
        x[0, -1] = not x[0, -1]
        return x
    x = draw.distinct((rows, ROW))
    if draw.is_unsigned and not draw.wide:  # or every minimum would be zero
        x = x + draw.array(1)
    for row, end in zip(x, (-1, 0), strict=False):
        found = int(np.argmax(precise(row)) if "Max" in draw.op else np.argmin(precise(row)))
        row[[found, end]] = row[[end, found]]
    return x


def _reduction(draw: RecipeDraw, form: str, shape: Shape, axis: int | None) -> Sample:
    count = shape[axis] if axis else int(np.prod(shape))
    x = draw.values(shape) if draw.op in ("ReduceMax", "ReduceMin") else _terms(draw, shape, axis, count)
    if draw.dtype.kind == "b":  # mostly one value, so that the answers differ
        x = (draw.rng.random(shape) < 1 / count) == (draw.op == "ReduceMax")
    if form == "rows" and draw.op in ("ReduceMax", "ReduceMin"):
        x = _with_extremes_at_the_ends(draw, draw.batch)
    axes = None if axis is None else [from_end(draw, axis, len(shape))]
    return Sample(form, [x], axes=axes, keepdims=0 if form == "columns" else 1)


@recipe(*_SUMS, "ReduceProd", "ReduceMax", "ReduceMin")
def reductions(draw: RecipeDraw) -> Samples:
    if "LogSum" in draw.op and not draw.is_float:
        raise Unspecified(NO_INTEGER_RESULT)
    return (_reduction(draw, *form) for form in _forms(draw))


@recipe(*_SUMS, registry=STRESSES)
def one_long_sum(draw: RecipeDraw) -> Samples:
    if draw.is_float:
        yield _reduction(draw, "one-sum", (draw.batch, ROW), None)


@recipe("ArgMax", "ArgMin")
def arg_extreme(draw: RecipeDraw) -> Samples:
    yield Sample("rows", [_with_extremes_at_the_ends(draw, draw.batch)], axis=from_end(draw, 1, 2))
    yield Sample("columns", [draw.distinct((19, 5)).T.copy()], keepdims=0)
    if draw.has("select_last_index"):
        yield Sample("ties", [draw.between((2, ROW), 0, 3)], axis=1, keepdims=0, select_last_index=1)


@recipe("CumSum", "CumProd")
def cumulative(draw: RecipeDraw) -> Samples:
    def terms() -> Array:
        return (
            draw.values((draw.batch, 19), terms=19)
            if draw.op == "CumSum"
            else draw.values((draw.batch, 3), factors=3)
        )

    yield Sample("rows", [terms()], axis=np.int64(-1))
    yield Sample("backwards", [terms()], axis=np.int32(1), exclusive=1, reverse=1)


@recipe("LogCumSumExp")
def log_cumulative(draw: RecipeDraw) -> Samples:
    yield Sample("rows", [draw.values((draw.batch, 19))], axis=1)


@recipe("Softmax", "LogSoftmax", "Hardmax")
def normalised_exponentials(draw: RecipeDraw) -> Samples:
    for form, shape in (("rows", (draw.batch, ROW)), ("middle", (2, 5, 7))):
        if draw.op == "Hardmax":
            x = draw.distinct((shape[0], int(np.prod(shape[1:])))).reshape(shape)
        else:
            x = draw.values(shape)
        yield Sample(form, [x], axis=1)


@recipe("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def losses(draw: RecipeDraw) -> Samples:
    x, labels = draw.between((3 * draw.batch, 7), -4, -0.5), draw.between((3 * draw.batch,), 0, 6, np.int64)
    yield Sample("mean", [x, labels.copy()])
    weights = draw.between((7,), 0.5, 2)
    yield Sample("weighted", [x, labels.astype(np.int32), weights], reduction="none")
    labels[0] = 9
    yield Sample("ignoring", [x, labels], reduction="sum", ignore_index=9)
