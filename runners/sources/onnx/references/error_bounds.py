"""Error bounds for an op of several steps, in which a later step may magnify an earlier one's rounding."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from runners.cases.expected import Expected, Near, allowed_error
from runners.cases.values import Array, DType, float_info, is_float
from runners.sources.onnx.references.accuracy import Accuracy

SINGLE_EPSILON = float(np.finfo(np.float32).eps)

_MARGIN = 4  # since one nudge only samples the ways in which errors may add up


def epsilon_of(*dtypes: DType) -> float:
    """Returns the epsilon of the coarsest type. Integers are computed in float32."""
    return max(float(float_info(dtype).eps) if is_float(dtype) else SINGLE_EPSILON for dtype in dtypes)


def coarsest(*dtypes: DTypeLike) -> DType:
    """Returns the floating type with the fewest digits."""
    return max((np.dtype(dtype) for dtype in dtypes), key=epsilon_of)


def sum_error(dtype: DType, magnitudes: Array, terms: int) -> Array:
    """Returns how far a sum in that type may be off, given the sum of its terms' sizes.

    It is infinite on overflow.
    """
    return np.asarray(allowed_error(Accuracy(dtype).summed(magnitudes, 0, terms)))


def with_room(expected: Expected, error: Array | float) -> Expected:
    """Allows at least that absolute error. An element whose error is not finite may have any value."""
    if not isinstance(expected, Near):
        return expected
    # A last place is at least half of epsilon times the size.
    scale = 2 * np.asarray(error, np.float64) / (expected.ulps * epsilon_of(expected.unit or expected.dtype))
    is_undefined = ~np.isfinite(scale)
    scale = np.maximum(expected.scale, np.where(is_undefined, 0, scale))
    if not is_undefined.any():
        return replace(expected, scale=scale)
    undefined = np.broadcast_to(expected.undefined | is_undefined, expected.values.shape)
    return replace(expected, values=np.where(undefined, 0, expected.values), scale=scale, undefined=undefined)


def sensitivity(
    compute: Callable[..., Sequence[Array]], operands: Sequence[Array], results: Sequence[Array], dtype: DType
) -> list[float]:
    """Returns how far each result of a recurrence may be off, from how far rounded operands move it."""
    rng = np.random.default_rng(0)
    nudged = [operand * (1 + epsilon_of(dtype) * rng.choice([-1, 1], operand.shape)) for operand in operands]
    pairs = zip(results, compute(*nudged), strict=True)
    return [_MARGIN * float(np.abs(moved - result).max(initial=0)) for result, moved in pairs]
