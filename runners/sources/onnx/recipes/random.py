"""Ops that draw. Only the distribution is specified, whatever the seed."""

from statistics import NormalDist

import numpy as np

from runners.cases.expected import Draws
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe

_DRAWS = 1024  # for each of a batch


@recipe("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def continuous(g: RecipeDraw) -> Samples:
    shape, is_like = (g.batch, _DRAWS), g.op.endswith("Like")
    dtype = g.dtype if g.is_float else np.dtype(np.float32)
    if "Uniform" in g.op:
        named = {"low": 1.0, "high": 3.0}
        y = Draws(shape, dtype, [0.999, 1.5, 2, 2.5, 3], [0, 0.25, 0.5, 0.75, 1])
    else:
        named, points = {"mean": 1.0, "scale": 2.0}, [-3, -1, 0, 1, 2, 3, 5]
        y = Draws(shape, dtype, points, list(map(NormalDist(1, 2).cdf, points)))
    inputs = [np.zeros(shape, g.dtype)] if is_like else []
    yield Sample("distribution", inputs, y, dtype=dtype, shape=None if is_like else list(shape), **named)


@recipe("Bernoulli")
def bernoulli(g: RecipeDraw) -> Samples:
    x = g.array(np.full((g.batch, _DRAWS), 0.25))
    yield Sample("distribution", [x], Draws(x.shape, g.dtype, [0, 1], [0.75, 1], only_points=True))


@recipe("Multinomial")
def multinomial(g: RecipeDraw) -> Samples:
    x = g.array(np.tile(np.log([0.125, 0.5, 0.375]), (g.batch, 1)))
    y = Draws((g.batch, _DRAWS), np.dtype(np.int32), [0, 1, 2], [0.125, 0.625, 1], only_points=True)
    yield Sample("distribution", [x], y, sample_size=_DRAWS)
