"""Linear quantisation, and its inverse."""

import math
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from runners.cases.values import Array, DType, float_info, is_float
from runners.documents import WIDE
from runners.sources.onnx.references.casts import FLOAT8_TYPES
from runners.sources.onnx.references.quantisation import excludes_vectors
from runners.sources.onnx.spaces.casts import small_types
from runners.sources.onnx.spaces.operands import elementwise_shape, same_type_first
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_FLOAT32, _UINT8 = np.dtype(np.float32), np.dtype(np.uint8)
_STEP_NOTES = {
    "ties": "tied values",
    "out of range": "values out of range",
    "far out of range": "values far out of range",
    "infinite": "infinite values",
}


class Granularity(NamedTuple):
    """Whether there is a scale for the whole tensor, for each index of an axis or for each block."""

    x_shape: Shape
    scale_shape: Shape
    attributes: dict[str, Any]

    def spread(self, parameter: Array) -> Array:
        """Returns a scale or a zero point, as float64 for each element of the input."""
        values = parameter.astype(np.float64)
        if not values.ndim:
            return values
        axis = self.attributes["axis"]
        axis = (1 if axis is None else axis) % len(self.x_shape)
        if block := self.attributes["block_size"]:
            return np.asarray(np.take(values, np.arange(self.x_shape[axis]) // block, axis))
        return values.reshape(len(values), *[1] * (len(self.x_shape) - axis - 1))


def pick_scales(pick: OpPicker, name: str, shape: Shape, dtype: DType) -> Array:
    """Draws scales: powers of two, which make exact ties, or others like real models'."""
    rng = pick.rng(name)
    if not is_float(dtype):
        return np.asarray(rng.choice([1, 2, 3], shape), dtype)
    if pick.choice("scales", ["powers of two", "any"]) == "powers of two":
        return np.asarray(rng.choice([0.25, 0.5, 1, 2], shape)).astype(dtype)
    pick.note("a scale that is no power of two")
    return np.asarray(2 ** rng.uniform(-7, 1, shape)).astype(dtype)


def _granularity(pick: OpPicker) -> Granularity:
    kinds = ["tensor"]
    if pick.has("axis"):
        kinds.append("axis")
    if pick.has("block_size"):
        kinds.append("block")
    kind = pick.choice("a scale for each", kinds)
    if kind == "tensor":
        shape = elementwise_shape(pick)
        # The axis is ignored, so the default may be beyond the rank.
        has_axis = pick.has("axis") and shape and pick.flag("an idle axis", "free")
        return Granularity(shape, (), {"axis": 0 if has_axis else None})
    pick.note(f"a scale for each {'block' if kind == 'block' else 'index of an axis'}")
    ranks = [2, 3, 4, 5] if excludes_vectors(pick.op, pick.version) else [2, 3, 4, 5, 1]
    pick.choice("x rank", ranks, "free")
    shape = pick.shape("x", ranks)
    axes: list[int | None] = [None, 1] if len(shape) > 1 else []
    axes += [0, -1, len(shape) - 1, -len(shape)]
    axis = pick.choice("axis", dict.fromkeys(axes))
    index = (1 if axis is None else axis) % len(shape)
    if kind == "axis":
        return Granularity(shape, (shape[index],), {"axis": axis, "block_size": None})
    return _in_blocks(pick, shape, axis, index)


def _in_blocks(pick: OpPicker, shape: Shape, axis: int | None, index: int) -> Granularity:
    """Picks blocks along `axis`, which is `index` counted from the front."""
    block = pick.choice("block_size", [2, 1, 3, 16, 32], "free")
    blocks = pick.choice("blocks", [1, 2, 3], "free") if shape[index] else 0
    is_short = blocks and block > 1 and pick.flag("short last block")
    if is_short:
        pick.note("a short last block")
    others = [min(size, 5) for size in shape] if math.prod(shape) * block > 2000 else shape
    x_shape = (*others[:index], blocks * block - (block // 2 if is_short else 0), *others[index + 1 :])
    scale_shape = (*others[:index], blocks, *others[index + 1 :])
    return Granularity(x_shape, scale_shape, {"axis": axis, "block_size": block})


def _scale(pick: OpPicker, shape: Shape, dtype: DType) -> Array:
    scale = pick_scales(pick, "scale", shape, dtype)
    if pick.flag("negative scale", "rare"):
        pick.note("a negative scale")
        return np.asarray(-scale)
    return scale


def _zero_point(pick: OpPicker, shape: Shape, dtype: DType, *, optional: bool = True) -> Array | None:
    kinds = ["zero"] if is_float(dtype) or dtype == np.int32 else ["zero", "any", "least", "greatest"]
    kind = pick.choice("zero point", ["none", *kinds] if optional else kinds)
    if kind in ("none", "zero"):
        return None if kind == "none" else np.zeros(shape, dtype)
    limits = ml_dtypes.iinfo(dtype)
    pick.note("a zero point other than zero")
    if kind == "any":
        return np.asarray(pick.rng("zero point").integers(limits.min, limits.max, shape)).astype(dtype)
    return np.full(shape, limits.min if kind == "least" else limits.max).astype(dtype)


def _other_float(pick: OpPicker, name: str) -> DType | None:
    """Picks an optional attribute that names a floating type."""
    return pick.optional(name, map(np.dtype, (np.float32, np.float16, ml_dtypes.bfloat16)), "rare")


@space("QuantizeLinear")
def quantise(pick: OpPicker) -> Arguments:
    layout = _granularity(pick)
    common = sorted(pick.types_of("y"), key=lambda dtype: (dtype.itemsize, dtype.kind != "u"))
    target = pick.choice("target", [*common, *small_types(pick)])
    if target != _UINT8:
        pick.note(f"a target of {target}")
    scale_types = (
        [pick.dtype] if pick.version in (19, 21) else same_type_first(pick, pick.types_of("y_scale"))
    )
    scale = _scale(pick, layout.scale_shape, pick.choice("scale type", scale_types, "rare"))
    if scale.dtype != pick.dtype and pick.version >= 23:
        pick.note("a scale of another type")
    may_omit = target == _UINT8 or pick.has("output_dtype")
    zero = _zero_point(pick, layout.scale_shape, target, optional=may_omit)
    needs_type = zero is None and target != _UINT8
    names_type = needs_type or (pick.has("output_dtype") and pick.flag("output_dtype", "free"))
    x = pick.tensor("x", layout.x_shape)
    steps = _steps(pick, x.shape, target, 0 if zero is None else layout.spread(zero))
    values = (steps if is_float(scale.dtype) else np.rint(steps)) * layout.spread(scale)
    largest = float(float_info(x.dtype).max) if pick.is_float else 2**24
    x[...] = np.where(np.isinf(values), values, np.clip(values, -largest, largest))
    return Arguments(
        x,
        y_scale=scale,
        y_zero_point=zero,
        output_dtype=target if names_type else None,
        saturate=pick.optional("saturate", [0, 1]) if target in FLOAT8_TYPES else None,
        precision=_other_float(pick, "precision"),
        **layout.attributes,
    )


def _steps(pick: OpPicker, shape: Shape, target: DType, zero: Array | int) -> Array:
    """Draws the input, in units of its scale."""
    limits = float_info(target) if is_float(target) else ml_dtypes.iinfo(target)
    low, high = float(limits.min), float(limits.max)
    rng = pick.rng("steps")
    kinds = ["near zero", "in range", "ties", "out of range"]
    if pick.is_float:
        kinds.append("far out of range")
        if not is_float(target):
            kinds.append("infinite")
    kind = pick.choice("steps", kinds)
    if kind in _STEP_NOTES:
        pick.note(_STEP_NOTES[kind])
    if kind in ("near zero", "ties"):
        fractions = [0.5] if kind == "ties" else [0, 0.25, 0.75]
        return np.asarray(rng.integers(-20, 21, shape) + rng.choice(fractions, shape))
    steps = rng.uniform(low, high, shape) - zero
    if kind == "in range":
        return np.asarray(steps)
    factor = {"out of range": 2.5, "far out of range": 2**30, "infinite": np.inf}[kind]
    return np.asarray(np.where(rng.random(shape) < 0.6, steps * factor, steps))


@space("DequantizeLinear")
def dequantise(pick: OpPicker) -> Arguments:
    layout = _granularity(pick)
    other_types = small_types(pick) if pick.dtype == np.int8 else []
    dtype = pick.choice("x type", [pick.dtype, *other_types])
    scale = _scale(pick, layout.scale_shape, pick.choice("scale type", pick.types_of("x_scale")))
    if scale.dtype != _FLOAT32:
        pick.note(f"a scale of {scale.dtype}")
    x = pick.tensor("x", layout.x_shape) if dtype == pick.dtype else np.zeros(layout.x_shape, dtype)
    if is_float(dtype):
        codes = np.asarray(pick.rng("codes").integers(0, 256, x.shape, np.uint8)).view(dtype)
        np.copyto(x, codes, where=np.isfinite(codes))
    elif dtype != pick.dtype or pick.flag("whole range"):
        limits = ml_dtypes.iinfo(dtype)
        x[...] = pick.rng("codes").integers(limits.min, limits.max, x.shape, endpoint=True)
        if dtype == np.int32:
            pick.note(WIDE)
    zero = _zero_point(pick, layout.scale_shape, dtype)
    output_dtype = _other_float(pick, "output_dtype")
    return Arguments(x, x_scale=scale, x_zero_point=zero, output_dtype=output_dtype, **layout.attributes)


@space("DynamicQuantizeLinear", specials=("zeros", "large values", "values far from zero"))
def quantise_dynamically(pick: OpPicker) -> Arguments:
    pick.take_type(_FLOAT32)  # the case is named after its output's type
    x = pick.tensor("x", pick.shape("x", empty=False))
    kind = pick.choice("signs", ["mixed", "positive", "negative", "constant", "zero", "tiny", "tied"])
    if kind == "tied":
        # From -10.5 to 244.5 the scale is 1, so the zero point and every element are ties.
        x[...] = pick.rng("ties").integers(-10, 245, x.shape) - 0.5
        np.put(x, [0, x.size - 1], [-10.5, 244.5])
    elif kind != "mixed":
        size = np.abs(x)
        by_kind = {"positive": size, "negative": -size, "constant": x.flat[0], "zero": 0, "tiny": x / 2**30}
        x[...] = by_kind[kind]
    if kind != "mixed":
        pick.note(f"only {kind} values")
    return Arguments(x, outputs=3)
