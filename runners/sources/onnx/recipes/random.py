"""Ops that draw."""

import numpy as np

from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.registry import Samples, recipe

_DRAWS = 1024  # for each of a batch


@recipe("RandomUniform", "RandomUniformLike", "RandomNormal", "RandomNormalLike")
def continuous(draw: RecipeDraw) -> Samples:
    shape = (draw.batch, _DRAWS)
    is_like = draw.op.endswith("Like")
    dtype = draw.dtype if draw.is_float else np.dtype(np.float32)
    named = {"low": 1.0, "high": 3.0} if "Uniform" in draw.op else {"mean": 1.0, "scale": 2.0}
    inputs = [np.zeros(shape, draw.dtype)] if is_like else []
    yield Sample("distribution", inputs, dtype=dtype, shape=None if is_like else list(shape), **named)


@recipe("Bernoulli")
def bernoulli(draw: RecipeDraw) -> Samples:
    x = draw.array(np.full((draw.batch, _DRAWS), 0.25))
    yield Sample("distribution", [x])


@recipe("Multinomial")
def multinomial(draw: RecipeDraw) -> Samples:
    x = draw.array(np.tile(np.log([0.125, 0.5, 0.375]), (draw.batch, 1)))
    yield Sample("distribution", [x], sample_size=_DRAWS)
