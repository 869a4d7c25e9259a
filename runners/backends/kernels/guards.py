"""Puts a tensor on the device between guard values, which show a write just outside it."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from runners.backends.arrays import CannotCarry, NumpyArrays
from runners.cases.values import is_float

GUARD = 1024  # elements on each side. A block of that size without its mask stays within them
LAYOUTS = {"offset": 0, "strided": 1, "padded": 2, "transposed": 2}  # with the least rank that has each

_PATTERN_LENGTH = 4099
_ROW_PADDING = 3


class StrayWrite(Exception):
    """A guard value was changed."""


class GuardedTensor:
    """A tensor on the device, inside a longer one.

    Arrays without `view` get guards only after the tensor, and only if they can be sliced.
    """

    def __init__(
        self, arrays: Any, values: Any, layout: str, position: int, *, nan_guards: bool = False
    ) -> None:
        self._arrays = arrays
        self._position = position
        self._has_view = hasattr(arrays, "view")
        self._shape = values.shape
        self._strides = strides_of(values.shape, layout)
        self._start = 0
        if self._has_view:
            self._start = GUARD + 1 if layout == "offset" else GUARD
        last = sum((size - 1) * step for size, step in zip(self._shape, self._strides, strict=True))
        self._end = self._start + (last + 1 if values.size else 0)
        # Each argument has other guards, or copying one too many elements would change nothing.
        self._sent = np.resize(guard_values(values.dtype)[position:], self._end + GUARD)
        if nan_guards and is_float(values.dtype):
            self._sent[...] = np.nan
        self._inside(self._sent)[...] = values
        self._flat = arrays.to_device(self._sent.copy())
        if self._has_view:
            self.tensor = arrays.view(self._flat, self._shape, self._strides, self._start)
        elif hasattr(self._flat, "__getitem__") and hasattr(self._flat, "reshape"):
            self.tensor = self._flat[: values.size].reshape(self._shape)
        else:
            self._flat = None
            self.tensor = arrays.to_device(values.copy())

    def read(self) -> Any:
        """Returns its values now. Raises StrayWrite if a guard has changed."""
        if self._flat is None:
            return np.array(self._arrays.to_host(self.tensor))
        flat = np.array(self._arrays.to_host(self._flat))
        if flat.dtype != self._sent.dtype:
            raise CannotCarry(f"A {self._sent.dtype} tensor came back from the device as {flat.dtype}.")
        values = self._inside(flat).copy() if self._has_view else np.array(self._arrays.to_host(self.tensor))
        self._inside(flat)[...] = self._inside(self._sent)
        bits = f"u{flat.itemsize}"
        changed = np.flatnonzero(flat.view(bits) != self._sent.view(bits))
        if changed.size:
            where = "between its elements"
            if changed[0] < self._start:
                where = "before its start"
            elif changed[-1] >= self._end:
                where = "after its end"
            raise StrayWrite(f"It wrote outside argument {self._position}, {where} ({changed.size} changed)")
        return values

    def _inside(self, flat: Any) -> Any:
        return NumpyArrays().view(flat, self._shape, self._strides, self._start)


def strides_of(shape: Sequence[int], layout: str) -> list[int]:
    """Returns the strides of a tensor in this layout, in elements."""
    sizes = [max(size, 1) for size in shape]
    if layout == "transposed":
        return [math.prod(sizes[:axis]) for axis in range(len(sizes))]
    if layout == "padded" and sizes:
        sizes[-1] += _ROW_PADDING
    step = 2 if layout == "strided" else 1
    return [step * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


@cache
def guard_values(dtype: Any) -> Any:
    """Returns the values that lie around a tensor.

    They are large, so that reading one spoils a result, and not NaN, which most arithmetic would leave as it
    is.
    """
    rng = np.random.default_rng(0)
    if dtype.kind == "b":
        return rng.random(_PATTERN_LENGTH) < 0.5
    if dtype.kind in "iu":
        return rng.integers(64, 128, _PATTERN_LENGTH).astype(dtype)
    return (rng.uniform(1000, 30000, _PATTERN_LENGTH) * rng.choice([-1, 1], _PATTERN_LENGTH)).astype(dtype)
