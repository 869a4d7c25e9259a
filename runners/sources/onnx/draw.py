"""What a recipe works with: seeded inputs of the type in question."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import defs

from runners.cases.expected import Expected
from runners.cases.values import Array, DType, Value, is_float
from runners.sources.onnx.signatures import common_types

Shape: TypeAlias = Sequence[int]

ROW = 67  # fills a 512-bit vector even of bytes, and leaves a remainder

_SMALLEST_DRAW = 2**-5  # so that no product of a few is subnormal, even in float16


@dataclass(init=False)
class Sample:
    """`named` are attributes, and inputs that real models hold as constants, whichever the version has."""

    form: str
    inputs: Sequence[Value]
    output_count: int
    named: dict[str, Any]
    outputs: Sequence[Expected]  # the registry fills these in, from the op's reference

    def __init__(self, form: str, inputs: Sequence[Value], /, *, output_count: Any = 1, **named: Any) -> None:
        self.form, self.inputs, self.output_count, self.outputs = form, inputs, output_count, ()
        self.named = {name: value for name, value in named.items() if value is not None}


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
        """For an input whose type is not the one in question."""
        return RecipeDraw(self.schema, np.dtype(dtype), attempt=0, batch=self.batch, wide=False)

    def array(self, values: ArrayLike) -> Array:
        return np.asarray(values).astype(self.dtype)
