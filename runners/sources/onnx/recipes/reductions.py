"""Ops that sum up an axis, or run along one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape, precise
from runners.sources.onnx.recipes.book import STRESSES, Samples, recipe
from runners.sources.onnx.recipes.shapes import from_end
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


def _reduced(g: RecipeDraw, x: Array, count: int, **along: Any) -> Expected:
    exact = precise(x)
    if g.op in ("ReduceMax", "ReduceMin"):
        return g.array((np.max if g.op == "ReduceMax" else np.min)(exact, **along))
    if g.op == "ReduceProd":
        return g.summed(np.prod(exact, **along), 0, 2 * count)
    if "LogSum" in g.op:
        terms = np.exp(exact) if g.op == "ReduceLogSumExp" else exact
        return g.approximate(np.log(terms.sum(**along)), terms=count)
    terms = (
        np.abs(exact) if g.op == "ReduceL1" else exact if g.op in ("ReduceSum", "ReduceMean") else exact**2
    )
    total, size = terms.sum(**along), np.abs(terms).sum(**along)
    if g.op == "ReduceL2":
        return g.summed(np.sqrt(total), 0, count)
    if g.op == "ReduceMean":
        return g.summed(total / count if g.is_float else total // count, size / count, count)
    return g.summed(total, size, count)


def _reduction(g: RecipeDraw, form: str, shape: Shape, axis: int | None) -> Sample:
    count, keep = shape[axis] if axis else int(np.prod(shape)), form != "columns"
    x = g.values(shape) if g.op in ("ReduceMax", "ReduceMin") else _terms(g, shape, axis, count)
    if g.dtype.kind == "b":  # mostly one value, so that the answers differ
        x = (g.rng.random(shape) < 1 / count) == (g.op == "ReduceMax")
    if form == "rows" and g.op in ("ReduceMax", "ReduceMin"):
        x = _with_extremes_at_the_ends(g, g.batch)
    axes = None if axis is None else [from_end(g, axis, len(shape))]
    return Sample(form, [x], _reduced(g, x, count, axis=axis, keepdims=keep), axes=axes, keepdims=int(keep))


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
    find = np.argmax if g.op == "ArgMax" else np.argmin
    x = _with_extremes_at_the_ends(g, g.batch)
    yield Sample("rows", [x], find(precise(x), 1, keepdims=True), axis=from_end(g, 1, 2))
    x = g.distinct((19, 5)).T.copy()
    yield Sample("columns", [x], find(precise(x), 0), keepdims=0)
    if g.has("select_last_index"):
        x = g.between((2, ROW), 0, 3)
        yield Sample(
            "ties", [x], ROW - 1 - find(precise(x)[:, ::-1], 1), axis=1, keepdims=0, select_last_index=1
        )


@recipe("CumSum", "CumProd")
def cumulative(g: RecipeDraw) -> Samples:
    def running(terms: Array, form: str) -> Array:
        run = np.cumsum if g.op == "CumSum" else np.cumprod
        if form == "rows":
            return run(terms, 1)
        after = np.pad(terms[:, :0:-1], [(0, 0), (1, 0)], constant_values=g.op == "CumProd")
        return run(after, 1)[:, ::-1]

    for form, named in (("rows", {}), ("backwards", {"exclusive": 1, "reverse": 1})):
        length = 19 if g.op == "CumSum" else 3
        x = g.values(
            (g.batch, length), **({"terms": length} if g.op == "CumSum" else {"factors": 3}), dtype=None
        )
        y = g.summed(running(precise(x), form), running(np.abs(precise(x)), form), length)
        yield Sample(form, [x], y, axis=np.int32(1) if named else np.int64(-1), **named)


@recipe("LogCumSumExp")
def log_cumulative(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 19))
    yield Sample("rows", [x], g.approximate(np.log(np.cumsum(np.exp(precise(x)), 1)), terms=19), axis=1)


def softmax(x: Array, axis: int = -1) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


@recipe("Softmax", "LogSoftmax", "Hardmax")
def normalised_exponentials(g: RecipeDraw) -> Samples:
    for form, shape in (("rows", (g.batch, ROW)), ("middle", (2, 5, 7))):
        x = (
            g.distinct((shape[0], int(np.prod(shape[1:])))).reshape(shape)
            if g.op == "Hardmax"
            else g.values(shape)
        )
        # Before version 13, all axes from `axis` on count as one.
        exact = precise(x) if g.version >= 13 else precise(x).reshape(len(x), -1)
        shares = softmax(exact, 1)
        if g.op == "Hardmax":
            yield Sample(form, [x], g.array(exact == exact.max(1, keepdims=True)).reshape(shape), axis=1)
            continue
        size = np.broadcast_to(shares.max(1, keepdims=True), shares.shape).reshape(shape)
        y, scale = (shares, size) if g.op == "Softmax" else (np.log(shares), np.ones(()))
        yield Sample(form, [x], g.approximate(y.reshape(shape), scale, exact.shape[1]), axis=1)


@recipe("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def losses(g: RecipeDraw) -> Samples:
    x, labels = g.between((3 * g.batch, 7), -4, -0.5), g.between((3 * g.batch,), 0, 6, np.int64)
    logs = precise(x) if g.op.startswith("Negative") else np.log(softmax(precise(x)))
    each = -logs[np.arange(len(x)), labels]
    yield Sample("mean", [x, labels.copy()], g.approximate(each.mean(), terms=len(x)))
    weights = g.between((7,), 0.5, 2)
    y = g.approximate(each * precise(weights)[labels], terms=7)
    yield Sample("weighted", [x, labels.astype(np.int32), weights], y, reduction="none")
    labels[0] = 9
    yield Sample(
        "ignoring", [x, labels], g.approximate(each[1:].sum(), terms=len(x)), reduction="sum", ignore_index=9
    )
