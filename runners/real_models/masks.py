"""Tells a tensor's ordinary elements from a mask, which has numbers such as -10,000 for infinity."""

import numpy as np

from runners.cases.values import Array

_LEAST_NEGATIVE_MASK = 1000
_LEAST_POSITIVE_MASK = 1e8  # a smaller number is more often a real peak
_GAP = 30  # a mask is so many times as large as all other elements


def sizes_of(array: Array) -> Array:
    """The absolute values, in at least 32 bits."""
    return np.asarray(np.abs(_widened(array)))


def ordinary_elements(array: Array) -> Array:
    """For each element, false if it is not finite or belongs to a mask."""
    sizes = sizes_of(array)
    is_small = sizes < _LEAST_NEGATIVE_MASK
    if is_small.all():
        return np.asarray(is_small)
    is_far_from_overflow = sizes < float(np.finfo(sizes.dtype).max) ** 0.75
    may_be_mask = (_widened(array).real <= -_LEAST_NEGATIVE_MASK) | (sizes >= _LEAST_POSITIVE_MASK)
    least_mask = _least_above_a_gap(
        sizes[is_far_from_overflow & may_be_mask], sizes[is_far_from_overflow & ~may_be_mask]
    )
    return np.asarray(is_far_from_overflow & (sizes < least_mask))


def _least_above_a_gap(candidates: Array, others: Array) -> float:
    """The least candidate that is far above all the others, and all smaller candidates. Else infinity."""
    levels = np.unique(candidates)
    if others.size:
        levels = np.append(others.max(), levels[levels > others.max()])
    above_a_gap = levels[1:][levels[1:] >= _GAP * levels[:-1]]
    return float(above_a_gap.min(initial=np.inf))


def _widened(array: Array) -> Array:
    is_wide = array.dtype.kind in "fc" and array.itemsize > 2
    return array if is_wide else array.astype(np.float32)
