"""Ops that scale by statistics. Their epsilon is a float32, and most keep the statistics in one too."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, precise
from runners.sources.onnx.recipes.book import Samples, recipe

_EPSILON = 1e-5
_LARGE_EPSILON = 4.0  # one that shows even in bfloat16


def _standardised(x: Array, axes: tuple[int, ...], epsilon: float = _EPSILON) -> Array:
    return np.asarray((x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon))


def _per_channel(values: Array) -> Array:
    return precise(values)[:, None, None]


@recipe("BatchNormalization")
def batch(g: RecipeDraw) -> Samples:
    for form, epsilon in (("inference", None), ("epsilon", _LARGE_EPSILON)):
        x, statistics = g.values((g.batch, 3, 4, 5)), list(g.between((4, 3), 0.5, 2))
        scale, bias, mean, variance = map(_per_channel, statistics)
        y = (precise(x) - mean) / np.sqrt(variance + (epsilon or _EPSILON)) * scale + bias
        named = dict(zip([each.name for each in g.schema.inputs[1:]], statistics, strict=True))
        yield Sample(form, [x], g.approximate(y, 2, single=True), epsilon=epsilon, **named)


@recipe("InstanceNormalization", "GroupNormalization")
def by_group(g: RecipeDraw) -> Samples:
    groups = 4 if g.op == "InstanceNormalization" else 2
    for form, epsilon in (("image", None), ("epsilon", _LARGE_EPSILON)):
        x, (scale, bias) = g.values((g.batch, 4, 3, 7)), g.between((2, 4), 0.5, 2)
        y = _standardised(precise(x).reshape(g.batch, groups, -1), (2,), epsilon or _EPSILON).reshape(x.shape)
        expected = g.approximate(y * _per_channel(scale) + _per_channel(bias), 2, 42, single=True)
        named = {"B": bias} if g.has("B") else {"bias": bias, "num_groups": groups}
        yield Sample(form, [x], expected, scale=scale, epsilon=epsilon, **named)


@recipe("LayerNormalization", "RMSNormalization")
def by_row(g: RecipeDraw) -> Samples:
    for form, inner, epsilon in (("rows", (ROW,), None), ("planes", (3, 5), _LARGE_EPSILON)):
        x, (scale, bias) = g.values((g.batch, *inner)), g.between((2, *inner), 0.5, 2)
        exact, axes = precise(x), tuple(range(1, x.ndim))
        if g.op == "LayerNormalization":
            y = _standardised(exact, axes, epsilon or _EPSILON) * precise(scale) + precise(bias)
            named = {"Scale": scale, "B": bias}
        else:
            y = exact / np.sqrt((exact**2).mean(axes, keepdims=True) + (epsilon or _EPSILON)) * precise(scale)
            named = {"scale": scale}
        yield Sample(
            form, [x], g.approximate(y, 2, scale.size, single=True), axis=1, epsilon=epsilon, **named
        )


@recipe("MeanVarianceNormalization")
def mean_and_variance(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 3, 3, 5))
    y = _standardised(precise(x), (0, 2, 3), 0)
    yield Sample("channels", [x], g.approximate(y, 1, 15 * g.batch, single=True), axes=[0, 2, 3])


@recipe("LpNormalization")
def by_norm(g: RecipeDraw) -> Samples:
    for p in (2, 1):
        x = g.values((g.batch, 19))
        norms = (np.abs(precise(x)) ** p).sum(1, keepdims=True) ** (1 / p)
        yield Sample(f"l{p}", [x], g.summed(precise(x) / norms, 0, 19), p=p)


@recipe("LRN")
def local_response(g: RecipeDraw) -> Samples:
    x = g.values((g.batch, 5, 3, 3))
    squares = np.pad(precise(x) ** 2, [(0, 0), (1, 1), (0, 0), (0, 0)])
    y = precise(x) / (2 + 0.25 * (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:])) ** 0.75
    yield Sample("three", [x], g.approximate(y, single=True), size=3, alpha=0.75, bias=2.0)
