"""Ops that draw random numbers. Only the distribution is specified, whatever the seed."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from runners.cases.expected import Draws, Expected
from runners.cases.values import DType, is_float
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference

_DEVIATIONS = (-2, -1, -0.5, 0, 0.5, 1, 2)


def _draws(
    shape: tuple[int, ...], dtype: DType, points: Sequence[float], shares: Sequence[float]
) -> Expected:
    """Expects draws of which `shares` lie at or below `points`.

    An integer or a boolean can only be one of the points.
    """
    if not math.prod(shape):
        return np.zeros(shape, dtype)
    return Draws(shape, dtype, points, shares, only_points=not is_float(dtype))


def _shape_and_type(call: Call) -> tuple[tuple[int, ...], DType]:
    shape = call.inputs[0].shape if call.inputs else tuple(call["shape"])
    dtype = call.type_named("dtype", call.dtype)
    require(is_float(dtype) and min(shape, default=0) >= 0, "It has no such shape or type.")
    return shape, dtype


@reference("RandomUniform", "RandomUniformLike", non_finite=True)
def uniform(call: Call) -> Outputs:
    shape, dtype = _shape_and_type(call)
    low, high = call["low"], call["high"]
    require(low < high, "Its range is empty.")
    rounded_low, rounded_high = np.array([low, high]).astype(dtype).tolist()
    width = high - low
    below = min(low, rounded_low) - width / 2000
    top = max(high, rounded_high)
    quartiles = [low + width * share for share in (0.25, 0.5, 0.75)]
    return [_draws(shape, dtype, [below, *quartiles, top], [0, 0.25, 0.5, 0.75, 1])]


@reference("RandomNormal", "RandomNormalLike", non_finite=True)
def normal(call: Call) -> Outputs:
    shape, dtype = _shape_and_type(call)
    require(call["scale"] > 0, "A standard deviation must be positive.")
    points = [call["mean"] + call["scale"] * deviation for deviation in _DEVIATIONS]
    return [_draws(shape, dtype, points, list(map(NormalDist().cdf, _DEVIATIONS)))]


@reference("Bernoulli")
def bernoulli(call: Call) -> Outputs:
    chances = call.inputs[0].astype(np.float64)
    require(np.all((chances >= 0) & (chances <= 1)), "A probability is out of range.")
    dtype = call.type_named("dtype", call.dtype)
    if not chances.size:
        return [chances.astype(dtype)]
    # A uniform draw may be exactly 0, so not even a probability of 0 or 1 is held to every element.
    zeros = float(np.clip(1 - chances.mean(), 1e-6, 1 - 1e-6))
    return [Draws(chances.shape, dtype, [0, 1], [zeros, 1], only_points=True)]


@reference("Multinomial", non_finite=True)
def multinomial(call: Call) -> Outputs:
    """Expects draws of the classes. A log-probability of minus infinity is a probability of zero."""
    logits = call.inputs[0].astype(np.float64)
    require(logits.ndim == 2 and logits.size and call["sample_size"] > 0, "There is nothing to draw.")
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    require(np.isfinite(weights).all(), "A row is no distribution.")
    chances = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    classes = np.flatnonzero(chances)
    shares = np.minimum(np.cumsum(chances)[classes], 1 - 1e-9)  # only the last is certain
    shape = (len(logits), call["sample_size"])
    dtype = call.type_named("dtype", np.dtype(np.int32))
    return [_draws(shape, dtype, classes.tolist(), [*shares[:-1].tolist(), 1])]
