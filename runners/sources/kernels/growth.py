"""How an op's tensors, and the memory that its reference takes, grow with the sizes that it draws."""

import math
import tracemalloc
from collections.abc import Sequence
from typing import NamedTuple

from runners.backends.kernels.library import KernelOp
from runners.sources.kernels.example import Example
from runners.sources.kernels.forms import BEYOND_A_BLOCK, LONG, Form

_MEMORY_FOR_AN_AXIS = 2**26  # bytes. A reference may be quadratic in an axis, as attention's is
_MEMORY_FOR_A_SIZE = 2**30
_ROUND_SIDE = 8


class _Footprint(NamedTuple):
    """How large one draw of an op is, and how much memory its reference took."""

    largest: int  # elements
    memory: int  # bytes


def sizes_for_axis(op: KernelOp, dtype: str, small: Form, axis: int) -> list[int]:
    """Returns sizes just beyond a block, and one long one, as far as the reference has room for them."""
    sizes = list(BEYOND_A_BLOCK[:2])
    first, second = (_footprint(op, dtype, small.with_axis(axis, size)).memory for size in sizes)
    if _extrapolated(sizes, first, second, BEYOND_A_BLOCK[2]) > _MEMORY_FOR_AN_AXIS:
        return sizes
    third = _footprint(op, dtype, small.with_axis(axis, BEYOND_A_BLOCK[2])).memory
    fitting = [
        size for size in LONG if _extrapolated(BEYOND_A_BLOCK[1:], second, third, size) <= _MEMORY_FOR_AN_AXIS
    ]
    return [*BEYOND_A_BLOCK, *fitting[-1:]]


def form_of_size(op: KernelOp, dtype: str, small: Form, size: int) -> Form:
    """Returns a form with all axes alike, and about `size` elements in its largest tensor."""
    if not small.sizes:
        return small
    side = 4
    before, now = _footprint(op, dtype, small.with_side(2)), _footprint(op, dtype, small.with_side(side))
    while side < size and now.largest * now.largest / before.largest <= size:
        if now.memory * now.memory / before.memory > _MEMORY_FOR_A_SIZE:
            return small.with_side(side)
        side *= 2
        before, now = now, _footprint(op, dtype, small.with_side(side))
    if now.largest > before.largest:
        power = math.log2(now.largest / before.largest)
        side = max(round(side * (size / now.largest) ** (1 / max(power, 1))), 2)
    return small.with_side(side - side % _ROUND_SIDE if side > 4 * _ROUND_SIDE else side)


def _extrapolated(sizes: Sequence[int], first: int, second: int, size: int) -> float:
    """Estimates the memory at `size` from that at two other sizes. It grows at least linearly."""
    power = math.log(second / first, sizes[1] / sizes[0])
    return float(second * (size / sizes[1]) ** max(power, 1))


def _footprint(op: KernelOp, dtype: str, form: Form) -> _Footprint:
    tracemalloc.start()
    try:
        largest = Example(op, dtype, form).largest
        return _Footprint(max(largest, 1), tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
