"""Changes of type."""

import ml_dtypes
import numpy as np

from runners.cases.values import Array, DType, float_info, is_float
from runners.documents import WIDE
from runners.sources.onnx.references.accuracy import WHOLE_IN_FLOAT32
from runners.sources.onnx.references.casts import FLOAT8_TYPES
from runners.sources.onnx.spaces.operands import elementwise_shape, many_magnitudes, same_type_first
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

INT4_TYPES: tuple[DType, ...] = (np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4))


def small_types(pick: OpPicker) -> list[DType]:
    """Returns the 8-bit floats and the 4-bit integers that this version of a cast or a quantisation has."""
    types: list[DType] = []
    if pick.version >= 19:
        types += FLOAT8_TYPES
    if pick.version >= 21:
        types += INT4_TYPES
    return types


@space("Cast", "CastLike")
def cast(pick: OpPicker) -> Arguments:
    shape = elementwise_shape(pick)
    targets = pick.types_of("output")
    if pick.op == "CastLike":  # a function over Cast, so a few are enough
        targets = [dtype for dtype in targets if dtype.name in ("float32", "float16", "int64", "bool")]
    has_small = pick.dtype == np.float32 and small_types(pick)
    small_end = pick.choice("small type", ["none", "target", "source"] if has_small else ["none"])
    if small_end == "source":
        source = pick.choice("small source", small_types(pick))
        target = pick.choice(f"{source} to", targets, "free")
        x = _every_code(pick, shape, source, target)
        saturate = None
    else:
        target = pick.choice("to", small_types(pick) if small_end == "target" else targets)
        saturate = pick.optional("saturate", [0, 1]) if target in FLOAT8_TYPES else None
        x = _values_for(pick, shape, target, saturates=saturate != 0)
    if pick.op == "Cast":
        return Arguments(x, to=target, saturate=saturate)
    pick.note(f"a target of {target}")
    like = np.zeros(pick.choice("target shape", [(1,), (), (0,), (2, 3)], "free"), target)
    return Arguments(x, like, saturate=saturate)


def _every_code(pick: OpPicker, shape: Shape, dtype: DType, target: DType) -> Array:
    """Draws any bit patterns of a small type."""
    codes = pick.rng("codes").integers(0, 16 if dtype in INT4_TYPES else 256, shape, np.uint8)
    if target.kind == "b" and dtype in FLOAT8_TYPES:
        codes.reshape(-1)[:1] = 0x80  # minus zero, or NaN in the types that have no such zero
    return np.asarray(codes).view(dtype)


def _values_for(pick: OpPicker, shape: Shape, target: DType, *, saturates: bool) -> Array:
    """Draws the values to cast to `target`.

    Each target meets each kind of value, with and without saturation, and in every type of the source.
    """
    kinds = ["usual"] if pick.dtype.kind == "b" else ["usual", "many magnitudes", "limits"]
    if pick.is_float and (is_float(target) or target.kind == "b"):
        kinds.append("non-finite")
    conversion = f"{pick.dtype} to {target}" + ("" if saturates else " unsaturated")
    kind = pick.choice(f"values from {conversion}", kinds, "free")
    x = pick.tensor("input", shape)
    rng = pick.rng("kind")
    if kind == "usual":
        if target.kind == "b":
            x[rng.random(shape) < 0.3] = -0.0
        return x
    if kind == "non-finite":
        x[...] = rng.choice([np.nan, np.inf, -np.inf, 0, 1], shape)
        pick.note("NaN and infinities")
        return x
    if kind == "limits":
        x[...] = rng.choice(_limits(pick.dtype, target), shape)
    else:
        x[...] = many_magnitudes(rng, shape, x.dtype)
    phrase = "values at a type's limits" if kind == "limits" else "values of many magnitudes"
    pick.note(WIDE if _is_wide(x, target) else phrase)
    return x


def _is_wide(x: Array, target: DType) -> bool:
    """True if a backend that has only float32 and int32 must lose some of the values."""
    size = np.abs(x.astype(np.float64)).max(initial=0)
    if not is_float(x.dtype):
        return bool(size > WHOLE_IN_FLOAT32)
    if target.kind in "iu" and target.itemsize >= 4:
        return bool(size > np.iinfo(np.int32).max)
    return bool(size > float(np.finfo(np.float32).max))


def _limits(source: DType, target: DType) -> Array:
    """Returns the source's values at and around the ends of both types."""
    low, high = _ends(source)
    ends = [*_ends(target), low, high]
    if is_float(source):
        # Less a last place of float32, since an integer type's largest value may round to one beyond it.
        factors = (1, 1 - 2**-24, 0.5, 1.03, 1.09, 2)
        near = np.array([end * factor for end in ends for factor in factors if low <= end * factor <= high])
        held = np.abs(near) <= float(np.finfo(np.float32).max)
        near[held] = near[held].astype(np.float32)
        return near.astype(source)
    near_ends = [end + step for end in (*ends, high // 2 + 1, 256) for step in (-1, 0, 1)]
    return np.array([value for value in near_ends if low <= value <= high], source)


def _ends(dtype: DType) -> tuple[int, int]:
    """Returns the least and the greatest value of the type."""
    if dtype.kind == "b":
        return 0, 1
    if is_float(dtype):
        largest = int(float(float_info(dtype).max))
        return -largest, largest
    return int(ml_dtypes.iinfo(dtype).min), int(ml_dtypes.iinfo(dtype).max)


@space("BitCast", specials=("the type's limits", "infinities"))
def bit_cast(pick: OpPicker) -> Arguments:
    x = pick.tensor("input", elementwise_shape(pick))
    alike = [dtype for dtype in pick.types_of("output") if dtype.itemsize == x.itemsize]
    target = pick.choice("to", same_type_first(pick, alike))
    if target.kind == "b":
        x[...] = x != 0
    return Arguments(x, to=target)
