"""Which pixels a coordinate blends, with what weights, and how far a backend's weights may be off."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from runners.cases.expected import Expected, Tolerance, Within
from runners.cases.values import Array
from runners.sources.onnx.references.call import Call
from runners.sources.onnx.references.error_bounds import SINGLE_EPSILON, epsilon_of

CUBIC_COEFFICIENT = -0.75

_COORDINATE_ROUNDINGS = 3  # each of up to one epsilon
_CUBIC_ROUNDINGS = 8  # of a weight, in whose polynomial large terms cancel
_LEAST_SUM_ULPS = 3  # epsilons of its magnitudes, by which any blend may be off


class Taps(NamedTuple):
    """The pixels of one axis that each coordinate blends, along the last axis of each array."""

    pixels: Array
    weights: Array
    magnitudes: Array  # at least the weights' sizes, and more where they are uncertain


def scaling_epsilon(call: Call) -> float:
    """Returns the epsilon of an op whose scales are float32, which bounds the accuracy of float64 too."""
    return max(epsilon_of(call.dtype), SINGLE_EPSILON)


def coordinate_error(size: Array, epsilon: float, *operands: Array | float) -> Array:
    """Returns how far a coordinate may be off whose terms are up to that size.

    It is 0 if sums of its operands need no rounding.
    """
    unit = np.ldexp(epsilon, np.frexp(size)[1])
    is_exact = np.full(np.shape(size), bool(operands))
    for operand in operands:
        is_exact = is_exact & (operand % unit == 0)
    return np.where(is_exact, 0, _COORDINATE_ROUNDINGS * epsilon * size)


def taps_at(
    coordinates: Array, error: Array, epsilon: float, cubic: float | None = None, stretch: float = 1
) -> Taps:
    """Returns the taps of a linear filter, or of a cubic one if `cubic` gives its coefficient.

    `epsilon` is that of the result's type.

    The pixels may lie outside the image. A `stretch` widens the filter, so its weights need normalising.
    """
    reach = (1 if cubic is None else 2) * stretch + error
    first = np.floor(coordinates - reach) + 1
    count = int(np.max(np.ceil(coordinates + reach) - first, initial=1))
    pixels = first[..., None] + np.arange(count)
    distances = np.abs(pixels - coordinates[..., None])
    is_reached = distances < reach[..., None]
    if cubic is None:
        weights = np.maximum(1 - distances / stretch, 0)
        weight_error = error
    else:
        weights = _cubic_weights(distances / stretch, cubic)
        weight_error = 2 * error + _CUBIC_ROUNDINGS * min(epsilon, SINGLE_EPSILON)
    # A small weight is as uncertain as a large one, since it may be computed as what the others leave.
    magnitudes = np.maximum(np.abs(weights), 0.25) + weight_error[..., None] / (_LEAST_SUM_ULPS * epsilon)
    return Taps(pixels.astype(np.int64), weights, magnitudes * is_reached)


def _cubic_weights(distances: Array, a: float) -> Array:
    """Returns the weights of Keys's cubic kernel at these distances."""
    near = (a + 2) * distances**3 - (a + 3) * distances**2 + 1
    far = a * (distances - 1) * (distances - 2) ** 2
    return np.where(distances <= 1, near, np.where(distances < 2, far, 0))


def repeating_edges(taps: Taps, size: int) -> Taps:
    """Returns the taps with each pixel outside the image replaced by the nearest one inside."""
    return taps._replace(pixels=np.clip(taps.pixels, 0, size - 1))


def without_outside(taps: Taps, size: int) -> Taps:
    """Returns the taps with no weight for the pixels outside the image."""
    is_inside = (taps.pixels >= 0) & (taps.pixels < size)
    return Taps(np.clip(taps.pixels, 0, size - 1), taps.weights * is_inside, taps.magnitudes * is_inside)


def blend_points(x: Array, images: Array, axes: Sequence[Taps]) -> tuple[Array, Array]:
    """Blends the taps of all axes, and returns the values and magnitudes as [*point, channel].

    `images` has each point's index in the batch.
    """
    channels_last = np.moveaxis(x, 1, -1)
    values = magnitudes = np.zeros((), x.dtype)
    for corner in itertools.product(*(range(taps.pixels.shape[-1]) for taps in axes)):
        pixels = []
        weight = np.ones(())
        magnitude = np.ones(())
        for taps, index in zip(axes, corner, strict=True):
            pixels.append(taps.pixels[..., index])
            weight, magnitude = weight * taps.weights[..., index], magnitude * taps.magnitudes[..., index]
        found = channels_last[images, *pixels]
        values = values + weight[..., None] * found
        magnitudes = magnitudes + magnitude[..., None] * np.abs(found)
    return values, magnitudes


def whole_between(call: Call, values: Array, margin: Array, undefined: Array | bool) -> Expected:
    """Expects any integer within the margin of a blend.

    One that leaves the type's range may have any value.
    """
    limits = np.iinfo(call.dtype)
    lowest, highest = max(limits.min, -(2**53)), min(limits.max, 2**53)
    undefined = undefined | (values < lowest) | (values > highest)
    low, nearest, high = (
        np.clip(whole, lowest, highest).astype(call.dtype)
        for whole in (np.ceil(values - margin), np.rint(values), np.floor(values + margin))
    )
    bounds = np.where(undefined, limits.min, low), np.where(undefined, limits.max, high)
    return Within(nearest, Tolerance(bounds=bounds))
