"""The values in the tensors of `explore` and `fusion`: plain ones, and the kinds that break kernels."""

import math
from typing import Literal

import numpy as np

from runners.cases.values import Array, DType, float_info, is_float

Special = Literal[
    "plain",
    "ties",
    "constant rows",
    "zeros",
    "negative values",
    "large values",
    "tiny values",
    "values far from zero",
    "the type's limits",
    "NaN",
    "infinities",
]

_FLOATS_ONLY = ("tiny values", "NaN", "infinities")
_NEED_ROOM = ("large values", "values far from zero", "the type's limits", "infinities", "NaN")
_SMALLEST = 2**-5  # so that no product of a few is subnormal, even in float16
_PLANTED_SHARE = 0.3


def applies_to(special: Special, dtype: DType) -> bool:
    """True if the type can hold that kind of values."""
    if dtype.kind == "b":
        return special in ("plain", "constant rows")
    if special == "negative values":
        return dtype.kind != "u"
    return is_float(dtype) or special not in _FLOATS_ONLY


def plain_values(
    rng: np.random.Generator, shape: tuple[int, ...], low: float, high: float, dtype: DType, *, whole: bool
) -> Array:
    """Draws values from `low` to `high`.

    With `whole`, floats are numbers that a reader can compute with: whole ones, or else quarters.
    """
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if not is_float(dtype):
        lowest = max(math.ceil(low), np.iinfo(dtype).min)
        return np.asarray(rng.integers(lowest, math.floor(high), shape, dtype, endpoint=True))
    step = 1 if high - low >= 3 else 0.25
    round_values = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)[:99]]
    if whole and any(round_values):
        return np.asarray(rng.choice([value for value in round_values if value], shape)).astype(dtype)
    values = np.asarray(rng.uniform(low, high, shape))
    if high > 4 * _SMALLEST:
        values = np.where(np.abs(values) < _SMALLEST, values + 2 * _SMALLEST, values)
    return values.astype(np.float32).astype(dtype)  # or float64 would fail wherever it is narrowed


def special_values(
    rng: np.random.Generator, plain: Array, special: Special, low: float, high: float, *, is_bounded: bool
) -> Array:
    """Changes the plain values to be of that kind. Those of a bounded tensor stay from `low` to `high`."""
    dtype = plain.dtype
    if not plain.size or not applies_to(special, dtype):
        return plain
    if special in _NEED_ROOM:
        return plain if is_bounded else _extreme_values(rng, plain, special)
    wide = plain.astype(np.float64)
    match special:
        case "ties":  # halves too, which are ties to whatever rounds
            few = [value for value in (-2.5, -1.5, 0.5, 1.5, 2.5) if low <= value <= high and is_float(dtype)]
            return np.asarray(rng.choice(few or wide.ravel()[:2], plain.shape)).astype(dtype)
        case "constant rows" if plain.ndim:
            return np.repeat(plain[..., :1], plain.shape[-1], -1)
        case "zeros" if low <= 0 <= high:
            return _planted(rng, plain, [0.0, -0.0], share=0.6)
        case "negative values" if low <= -high:
            return np.where(wide == 0, -1, -np.abs(wide)).astype(dtype)
        case "tiny values" if low <= 0:
            return (wide * (2**-7 if dtype.itemsize == 2 else 2**-14)).astype(dtype)
    return plain


def _extreme_values(rng: np.random.Generator, plain: Array, special: Special) -> Array:
    """Changes the plain values to one of the kinds in `_NEED_ROOM`."""
    dtype = plain.dtype
    wide = plain.astype(np.float64)
    match special:
        case "large values" if is_float(dtype):
            return (wide * 32).astype(dtype)
        case "large values":  # a product of two fits, and in 32 or 64 bits no float of that size holds it
            top = max(math.isqrt(np.iinfo(dtype).max) // 3, 9)
            return plain_values(rng, plain.shape, -top, top, dtype, whole=True)
        case "values far from zero":
            return (wide + (64 if dtype.itemsize <= 2 else 1024)).astype(dtype)
        case "the type's limits" if is_float(dtype):
            largest = float(float_info(dtype).max)
            return _planted(rng, plain, [largest, -largest])
        case "the type's limits":
            limits = np.iinfo(dtype)
            return _planted(rng, plain, [limits.max, limits.min, limits.max - 1, limits.min + 1])
        case "NaN":
            return _planted(rng, plain, [np.nan])
    return _planted(rng, plain, [np.inf, -np.inf])


def _planted(
    rng: np.random.Generator, plain: Array, values: list[float], share: float = _PLANTED_SHARE
) -> Array:
    """Replaces that share of the elements, and at least one, with some of the values."""
    is_planted = np.asarray(rng.random(plain.shape) < share)
    is_planted.flat[int(rng.integers(plain.size))] = True
    planted = np.array(values, plain.dtype)[rng.integers(len(values), size=plain.shape)]
    return np.where(is_planted, planted, plain)
