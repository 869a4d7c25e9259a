"""Tells a tensor's ordinary elements from a mask, which uses numbers such as -10,000 in place of infinity."""

import numpy as np

from runners.cases.values import Array, float_info, is_float

_LEAST_NEGATIVE_MASK = 1000
_LEAST_SURE_MASK = 1e8  # a smaller number may be a real value (a peak), and a positive one usually is
_NEAR_THE_LIMIT = 0.9  # of a type's largest value. In float16, a number this large is surely a mask
_GAP = 30  # a mask is so many times as large as all other elements
_LEAST_SCALE_BESIDE_A_PEAK = 1.0  # as of probabilities


def sizes_of(array: Array) -> Array:
    """Returns the absolute values, in at least 32 bits."""
    return np.asarray(np.abs(_widened(array)))


def ordinary_elements(array: Array) -> Array:
    """Returns true for each element that is finite, and belongs to no mask."""
    sizes = sizes_of(array)
    is_small = sizes < _LEAST_NEGATIVE_MASK
    if is_small.all():
        return np.asarray(is_small)
    is_far_from_overflow = sizes < float(np.finfo(sizes.dtype).max) ** 0.75
    may_be_mask = (_widened(array).real <= -_LEAST_NEGATIVE_MASK) | (sizes >= _least_sure_mask(array))
    least_mask = _least_above_a_gap(
        sizes[is_far_from_overflow & may_be_mask], sizes[is_far_from_overflow & ~may_be_mask]
    )
    return np.asarray(is_far_from_overflow & (sizes < least_mask))


def least_scale(array: Array, is_ordinary: Array) -> float:
    """Returns the least size to assume for the ordinary elements.

    What looks like a mask may be a real peak, and the noise around that must not be judged by its own size.
    """
    may_have_a_peak = (sizes_of(array[~is_ordinary]) < _least_sure_mask(array)).any()
    return _LEAST_SCALE_BESIDE_A_PEAK if may_have_a_peak else 0.0


def _least_sure_mask(array: Array) -> float:
    if not is_float(array.dtype):
        return _LEAST_SURE_MASK
    return min(_LEAST_SURE_MASK, _NEAR_THE_LIMIT * float(float_info(array.dtype).max))


def _least_above_a_gap(candidates: Array, others: Array) -> float:
    """Returns the smallest candidate that is far larger than everything below it, or else infinity."""
    levels = np.unique(candidates)
    if others.size:
        levels = np.append(others.max(), levels[levels > others.max()])
    above_a_gap = levels[1:][levels[1:] >= _GAP * levels[:-1]]
    return float(above_a_gap.min(initial=np.inf))


def _widened(array: Array) -> Array:
    is_wide = array.dtype.kind in "fc" and array.itemsize > 2
    return array if is_wide else array.astype(np.float32)
