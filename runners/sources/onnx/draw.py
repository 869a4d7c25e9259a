"""What a recipe works with: seeded inputs of the type in question, and tolerances that follow from it."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import defs

from runners.cases.expected import Expected, Near
from runners.cases.values import Array, DType, Value, is_float
from runners.sources.onnx.signatures import common_types

Shape: TypeAlias = Sequence[int]

ROW = 67  # fills a 512-bit vector even of bytes, and leaves a remainder

_ROUNDING_ULPS = 2  # and one for each step. Vulkan lets a division be off by 2.5
_SUM_ULPS = 4
_APPROXIMATION_ULPS = {"bfloat16": 8, "float16": 16, "float32": 2**10, "float64": 2**16}
_ANGLE_ULPS = 2**12  # what Vulkan and WGSL allow float32's trigonometric functions
_SMALLEST_DRAW = 2**-5  # so that no product of a few is subnormal, even in float16


@dataclass(init=False)
class Sample:
    """`named` are attributes, and inputs that real models hold as constants, whichever the version has."""

    form: str
    inputs: Sequence[Value]
    outputs: Sequence[Expected]
    named: dict[str, Any]

    output_count: int

    def __init__(
        self, form: str, inputs: Sequence[Value], /, *outputs: Expected, output_count: Any = 1, **named: Any
    ) -> None:
        self.form, self.inputs, self.outputs, self.output_count = form, inputs, outputs, output_count
        self.named = {name: value for name, value in named.items() if value is not None}


def precise(array: ArrayLike) -> Array:
    """Floats in a type with more digits. Integers stay, since recipes draw none that overflow."""
    array = np.asarray(array)
    if not is_float(array.dtype):
        return array
    return array.astype(np.longdouble if array.dtype.itemsize >= 8 else np.float64)


def _growth(terms: int) -> float:
    """Roundings mostly cancel, but in a very long sum they lean one way."""
    return 2 * math.sqrt(terms) + terms / 64


class RecipeDraw:
    """In `wide` mode, values are those that a narrower or a floating type cannot hold."""

    def __init__(self, schema: defs.OpSchema, dtype: DType, *, attempt: int, batch: int, wide: bool) -> None:
        self.schema, self.dtype, self.batch, self.wide = schema, dtype, batch, wide
        self.op: str = schema.name
        self.version: int = schema.since_version
        self.is_float, self.is_unsigned = is_float(dtype), dtype.kind == "u"
        self.rng = np.random.default_rng(zlib.crc32(f"{self.op} {self.version} {dtype} {attempt}".encode()))
        self.drew_wide = False

    def has(self, name: str) -> bool:
        return name in self.schema.attributes or any(each.name == name for each in self.schema.inputs)

    def types_of(self, name: str) -> list[DType]:
        return common_types(
            next(each for each in (*self.schema.inputs, *self.schema.outputs) if each.name == name)
        )

    def values(self, shape: Shape, *, terms: int = 1, factors: int = 1, dtype: DType | None = None) -> Array:
        """Any values, of which a sum of `terms` products of `factors` cannot overflow."""
        dtype = dtype or self.dtype
        if dtype.kind not in "iu":
            self.drew_wide |= self.wide and dtype == np.float64
            # Mostly positive, or a long sum would be smaller than its own tolerance.
            return self.between(shape, -1 if terms > 2 else -4, 4 if factors < 3 else 2, dtype)
        limit = np.iinfo(dtype).max // terms
        limit = limit if factors == 1 else int(limit ** (1 / factors) * 0.999)
        self.drew_wide |= self.wide
        limit = limit if self.wide else min(limit, 9)
        return np.asarray(self.rng.integers(-limit * (dtype.kind == "i"), limit, shape, dtype, endpoint=True))

    def between(self, shape: Shape, low: float, high: float, dtype: DTypeLike | None = None) -> Array:
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if not is_float(dtype):
            lowest = max(math.ceil(low), np.iinfo(dtype.name).min)
            return np.asarray(self.rng.integers(lowest, math.floor(high), shape, dtype, endpoint=True))
        drawn = np.asarray(self.rng.uniform(low, high, shape))
        drawn = np.where(np.abs(drawn) < _SMALLEST_DRAW, drawn + 2 * _SMALLEST_DRAW, drawn)
        return (drawn if self.wide else drawn.astype(np.float32)).astype(dtype)

    def distinct(self, shape: Shape) -> Array:
        """No two along the last axis are equal, for an op that leaves ties open."""
        ranks = self.rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)
        if self.wide and self.dtype.kind in "iu":
            self.drew_wide = True
            return self.array(self.array(np.iinfo(self.dtype).max) - ranks.astype(self.dtype))
        return self.array(ranks - (0 if self.is_unsigned else shape[-1] // 2))

    def of_type(self, dtype: DTypeLike) -> "RecipeDraw":
        """For an output whose type is not the one in question."""
        return RecipeDraw(self.schema, np.dtype(dtype), attempt=0, batch=self.batch, wide=False)

    def array(self, values: ArrayLike) -> Array:
        return np.asarray(values).astype(self.dtype)

    def rounded(
        self, values: Array, steps: int = 1, scale: Array | float = 0, *, single: bool = False
    ) -> Expected:
        """The result of a few basic operations. `scale` is their operands' size, where they may cancel."""
        return self._near(values, _ROUNDING_ULPS + steps, scale, single)

    def summed(
        self, values: Array, magnitudes: Array | float, terms: int, *, single: bool = False
    ) -> Expected:
        """A sum in any order. `magnitudes` is the same sum of the terms' absolute values."""
        return self._near(values, _SUM_ULPS + _growth(terms), magnitudes, single)

    def approximate(
        self,
        values: Array,
        scale: Array | float = 1,
        terms: int = 0,
        *,
        single: bool = False,
        angle: bool = False,
    ) -> Expected:
        """A function that backends approximate, with an error that does not shrink near its zeros."""
        unit = "float32" if single and self.dtype == np.float64 else self.dtype.name
        return self._near(
            values,
            max(_APPROXIMATION_ULPS.get(unit, 0), _ANGLE_ULPS * (angle and unit == "float32"))
            + _growth(terms),
            scale,
            single,
        )

    def _near(self, values: Array, ulps: float, scale: Array | float, single: bool) -> Expected:
        """`single`: the op's definition has a float32 constant or step, which bounds float64's accuracy."""
        if not self.is_float:
            return self.array(values)
        unit = np.dtype(np.float32) if single and self.dtype == np.float64 else None
        values = np.asarray(values, np.longdouble if self.dtype == np.float64 else np.float64)
        return Near(values, self.dtype, ulps, np.asarray(scale, np.float32), unit)
