"""The steps that the normalisations share, each with how far its result may be off."""

import math
from typing import NamedTuple

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, DType, float_info
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import require
from runners.sources.onnx.references.error_bounds import epsilon_of, sum_error, with_room


class Estimate(NamedTuple):
    """A precise intermediate result, and the absolute error that an implementation may have in it."""

    values: Array
    error: Array


def mean_of(terms: Array, axes: tuple[int, ...], working: DType) -> Estimate:
    """Returns the mean along the axes. `working` is the type in which it may be computed."""
    count = math.prod(terms.shape[axis] for axis in axes)
    require(count, "The mean of an empty set is undefined.")
    error = sum_error(working, np.abs(terms).sum(axes, keepdims=True), count) / count
    return Estimate(terms.mean(axes, keepdims=True), error + float(float_info(working).tiny))


def moments(
    data: Array, axes: tuple[int, ...], working: DType, *, one_pass: bool
) -> tuple[Estimate, Estimate]:
    """Returns the mean and the variance.

    With `one_pass`, that may be the mean square less the mean's square.
    """
    mean = mean_of(data, axes, working)
    variance = mean_of((data - mean.values) ** 2, axes, working)
    error = variance.error + mean.error**2
    if one_pass:
        error = error + mean_of(data**2, axes, working).error + 2 * np.abs(mean.values) * mean.error
    return mean, Estimate(variance.values, error)


def inverse_deviation(variance: Estimate, inside: float, outside: float = 0) -> Estimate:
    """Returns one over the root of the variance, with an epsilon inside the root or outside it.

    Its error is infinite if the root may be near zero.
    """
    squared = variance.values + inside
    require((squared >= 0).all(), "A negative variance has no root.")
    values = 1 / (np.sqrt(squared) + outside)
    largest = 1 / (np.sqrt(squared - variance.error) + outside)
    return Estimate(values, np.where(variance.error < squared / 2, largest - values, np.inf))


def standardised(data: Array, mean: Estimate, inverse: Estimate, working: DType) -> Estimate:
    """Returns the data less the mean, times the inverse deviation."""
    deviations = data - mean.values
    # The data and the mean may each be scaled before one is taken from the other.
    shift = mean.error + 2 * epsilon_of(working) * (np.abs(data) + np.abs(mean.values))
    error = shift * (inverse.values + inverse.error) + np.abs(deviations) * inverse.error
    return Estimate(deviations * inverse.values, error)


def scaled(output: Accuracy, standard: Estimate, scale: Array, bias: Array | None, terms: int) -> Expected:
    """Expects the standardised data, scaled and shifted.

    Every normalisation has a float32 epsilon, which bounds float64's accuracy.
    """
    scale = precise(scale)
    offset = 0 if bias is None else precise(bias)
    size = np.abs(scale) * np.maximum(np.abs(standard.values), 2) + np.abs(offset)
    expected = output.approximate(standard.values * scale + offset, size, terms, single=True)
    return with_room(expected, standard.error * np.abs(scale))
