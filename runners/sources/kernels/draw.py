"""What an op's input function draws its arguments from."""

import math
import operator
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from runners.cases.values import Array, DType, dtype_named, float_info, is_float
from runners.common.dtypes import SCORED_ONNX_DTYPES, canonical_dtype
from runners.sources.kernels.forms import SMALL, Form

Option = TypeVar("Option")


class _DefaultBound(int):
    """A bound that the input function did not give."""


_LOW, _HIGH = _DefaultBound(-1), _DefaultBound(1)
_COARSE_STEPS = 16


@dataclass(frozen=True)
class OutputBuffer:
    """Stands for a buffer that the kernel fills."""

    shape: tuple[int, ...]
    dtype: DType


class Draw:
    """Gives an input function its shapes, tensors and choices: the same whenever the same case is made.

    `dtype` is the case's type, and `rng` a seeded NumPy generator for whatever else an op needs.
    """

    def __init__(self, form: Form, dtype: str, seed: str) -> None:
        self.dtype = dtype_named(dtype)
        self.rng = np.random.default_rng(zlib.crc32(seed.encode()))
        self.axes_drawn = 0
        self.drew_large_integers = False
        self.options_seen: list[list[Any]] = []
        self._form = form
        self._ends_low = bool(self.rng.integers(2))

    def shape(self, rank: int) -> tuple[int, ...]:
        """Returns a shape of Opmatrix's choosing.

        Each call gives another, so keep one that tensors must share.
        """
        if operator.index(rank) < 0:
            raise ValueError(f"A rank cannot be {rank}.")
        sizes = self._form.sizes[self.axes_drawn : self.axes_drawn + rank]
        self.axes_drawn += rank
        return sizes + (SMALL,) * (rank - len(sizes))

    def tensor(
        self, shape: int | Sequence[int], low: float = _LOW, high: float = _HIGH, dtype: Any = None
    ) -> Array:
        """Returns random values in the case's type, unless `dtype` gives another.

        Floats lie between `low` and `high`. Integers may also be either of them.
        """
        shape = _as_shape(shape)
        dtype = self._as_dtype(dtype)
        if not math.prod(shape):
            return np.zeros(shape, dtype)
        if not low <= high:
            raise ValueError(f"low is {low}, which is above high, {high}.")
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if not is_float(dtype):
            limits = np.iinfo(dtype)
            if self._form.twist == "large-integers" and dtype == self.dtype and low is _LOW and high is _HIGH:
                self.drew_large_integers = True
                high = max(math.isqrt(limits.max) // 8, 3)  # so that a sum of 33 products still fits
                low = -high
            low, high = max(math.ceil(low), limits.min), min(math.floor(high), limits.max)
            return np.asarray(self.rng.integers(low, high, shape, dtype, endpoint=True))
        return self._floats(math.prod(shape), low, high, dtype).reshape(shape)

    def output(self, shape: int | Sequence[int], dtype: Any = None) -> OutputBuffer:
        """Returns a buffer for the kernel to fill, with guard values around it.

        The reference does not get it.
        """
        return OutputBuffer(_as_shape(shape), self._as_dtype(dtype))

    def choice(self, options: Iterable[Option]) -> Option:
        """Returns one of the options. Opmatrix makes cases with each."""
        # A set's order changes from one process to the next.
        listed = sorted(options, key=repr) if isinstance(options, set | frozenset) else list(options)
        if not listed:
            raise ValueError("There is nothing to choose from.")
        turn = len(self.options_seen)
        self.options_seen.append(listed)
        pick = self._form.picks[turn] if turn < len(self._form.picks) else 0
        return listed[pick % len(listed)]

    def _floats(self, count: int, low: float, high: float, dtype: DType) -> Array:
        info = float_info(dtype)
        if max(-low, high) > float(info.max):
            raise ValueError(f"{dtype} cannot hold values from {low} to {high}.")
        if self._form.twist == "one-sided" and low < 0 < high:
            low = 0
        values = self.rng.uniform(low, high, count)
        if self._form.twist == "coarse":
            step = (high - low) / _COARSE_STEPS
            values = low + step * (np.floor((values - low) / step) + 0.5) if step else values
        # The last is the largest or the smallest, so that a kernel which drops it is far off.
        extreme = int(values.argmin() if self._ends_low and low < 0 else values.argmax())
        values[[extreme, -1]] = values[[-1, extreme]]
        # Rounding must not reach an end, where a function may have a pole, nor give a subnormal number.
        tiny = float(info.tiny)
        inner_low = low + max(abs(low) * float(info.eps), tiny)
        inner_high = high - max(abs(high) * float(info.eps), tiny)
        if inner_low < inner_high:
            values = np.clip(np.where(np.abs(values) < tiny, tiny, values), inner_low, inner_high)
        if self._form.twist == "zero" and low < 0 < high and count > 1:
            values[0] = 0
        return values.astype(dtype)

    def _as_dtype(self, dtype: Any) -> DType:
        return self.dtype if dtype is None else dtype_named(kernel_dtype(dtype))


def kernel_dtype(spelling: Any) -> str:
    """Returns NumPy's name for "fp16", np.float16 or torch.float16, or raises ValueError."""
    name = np.dtype(spelling).name if isinstance(spelling, type | np.dtype) else str(spelling)
    name = canonical_dtype(name.removeprefix("torch."))
    if name not in SCORED_ONNX_DTYPES:
        raise ValueError(f"{spelling!r} is not one of the types {', '.join(SCORED_ONNX_DTYPES)}.")
    return name


def _as_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if min(sizes, default=0) < 0:
        raise ValueError(f"A shape cannot be {list(sizes)}.")
    return sizes
