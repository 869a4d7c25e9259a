"""Ops that draw."""

import numpy as np

from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe

_DRAWS = 1024  # for each of a batch


@recipe("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def continuous(g: RecipeDraw) -> Samples:
    shape, is_like = (g.batch, _DRAWS), g.op.endswith("Like")
    dtype = g.dtype if g.is_float else np.dtype(np.float32)
    named = {"low": 1.0, "high": 3.0} if "Uniform" in g.op else {"mean": 1.0, "scale": 2.0}
    inputs = [np.zeros(shape, g.dtype)] if is_like else []
    yield Sample("distribution", inputs, dtype=dtype, shape=None if is_like else list(shape), **named)


@recipe("Bernoulli")
def bernoulli(g: RecipeDraw) -> Samples:
    x = g.array(np.full((g.batch, _DRAWS), 0.25))
    yield Sample("distribution", [x])


@recipe("Multinomial")
def multinomial(g: RecipeDraw) -> Samples:
    x = g.array(np.tile(np.log([0.125, 0.5, 0.375]), (g.batch, 1)))
    yield Sample("distribution", [x], sample_size=_DRAWS)
