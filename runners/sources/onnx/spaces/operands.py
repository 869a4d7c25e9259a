"""The operands of elementwise ops: their shapes, and values beyond those that every op gets."""

import math
from collections.abc import Sequence

import numpy as np

from runners.cases.values import Array, DType, is_float
from runners.documents import WIDE
from runners.sources.onnx.spaces.registry import OpPicker
from runners.sources.onnx.tensor_picker import RANKS, Shape

_RANKS_APART = (*RANKS, 6, 7)  # backends cap the rank at several places


def elementwise_shape(pick: OpPicker, name: str = "X") -> Shape:
    """Picks a shape. Each rank comes once, since it has no bearing on the op's other choices."""
    rank = pick.choice(f"{name} rank", _RANKS_APART, "free")
    if rank not in RANKS:
        pick.note("rank 6 or more")
    return pick.shape(name, _RANKS_APART)


def operand(
    pick: OpPicker,
    name: str,
    shape: Shape,
    low: float = -math.inf,
    high: float = math.inf,
    landmarks: Sequence[float] = (),
) -> Array:
    """Draws usual values, or those of every magnitude, or `landmarks`, where the op changes its behaviour.

    All are from `low` to `high`. Only an operand that is unbounded near zero gets every special value.
    """
    is_bounded = low > -4 or high < 4
    x = pick.tensor(name, shape, max(low, -4), min(high, 4)) if is_bounded else pick.tensor(name, shape)
    if pick.special != "plain" or pick.dtype.kind == "b":
        return x
    kinds = ["usual", "of many magnitudes"]
    if landmarks and pick.is_float:
        kinds.append("at landmarks")
    kind = pick.choice("spread", kinds)
    rng = pick.rng(f"{name} spread")
    if kind == "usual":
        return x
    if kind == "at landmarks":
        drawn = np.asarray(rng.choice([*landmarks, *np.negative(landmarks)], shape), np.float32)
    else:
        drawn = many_magnitudes(rng, shape, pick.dtype)
    with np.errstate(over="ignore"):  # a landmark beyond the type is left out below
        drawn = drawn.astype(pick.dtype)
    pick.note(WIDE if not pick.is_float and pick.dtype.itemsize >= 4 else f"values {kind}")
    size = drawn.astype(np.float64)
    np.copyto(x, drawn, where=(size >= low) & (size <= high) & np.isfinite(size))
    return x


def many_magnitudes(rng: np.random.Generator, shape: Shape, dtype: DType) -> Array:
    """Draws values with each power of two equally likely. Floats are normal numbers that float32 holds."""
    if not is_float(dtype):
        limits = np.iinfo(dtype)
        anywhere = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        return np.asarray(anywhere >> rng.integers(0, limits.bits - 1, shape, dtype))
    if dtype == np.float16:
        exponents = rng.uniform(-13, 15, shape)
    else:  # half of them where functions such as exp change most
        exponents = rng.uniform(-34, 34, shape) * rng.choice([1, 0.2], shape)
    return np.asarray(rng.choice([-1, 1], shape) * 2**exponents, np.float32).astype(dtype)


def same_type_first(pick: OpPicker, types: Sequence[DType]) -> list[DType]:
    return sorted(types, key=lambda dtype: dtype != pick.dtype)
