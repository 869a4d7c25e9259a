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
    """The arguments of one node, as a recipe writes them, under the name `form`.

    `inputs` are fed at run time. `named` are attributes, and inputs that real models hold as constants,
    whichever the op's version has.
    """

    form: str
    inputs: Sequence[Value]
    output_count: int
    named: dict[str, Any]
    outputs: Sequence[Expected]  # `recipe` fills these in, from the op's reference

    def __init__(self, form: str, inputs: Sequence[Value], /, *, output_count: Any = 1, **named: Any) -> None:
        self.form = form
        self.inputs = inputs
        self.output_count = output_count
        self.outputs = ()
        self.named = {name: value for name, value in named.items() if value is not None}


class RecipeDraw:
    """Draws seeded tensors for one version of an op and one type.

    In `wide` mode, values are those that a narrower or a floating type cannot hold.
    """

    def __init__(self, schema: defs.OpSchema, dtype: DType, *, attempt: int, batch: int, wide: bool) -> None:
        self.schema = schema
        self.dtype = dtype
        self.batch = batch  # the size of the axis by which a sample is scaled up
        self.wide = wide
        self.op: str = schema.name
        self.version: int = schema.since_version
        self.is_float = is_float(dtype)
        self.is_unsigned = dtype.kind == "u"
        self.rng = np.random.default_rng(zlib.crc32(f"{self.op} {self.version} {dtype} {attempt}".encode()))
        self.drew_wide = False  # whether `wide` has changed any value so far

    def has(self, name: str) -> bool:
        """True if this version of the op has such an attribute or input."""
        return name in self.schema.attributes or any(formal.name == name for formal in self.schema.inputs)

    def types_of(self, name: str) -> list[DType]:
        """Returns the common types that an input or an output may have."""
        parameters = (*self.schema.inputs, *self.schema.outputs)
        return common_types(next(formal for formal in parameters if formal.name == name))

    def values(self, shape: Shape, *, terms: int = 1, factors: int = 1, dtype: DType | None = None) -> Array:
        """Draws values so small that a sum of `terms` products of `factors` of them cannot overflow."""
        dtype = dtype or self.dtype
        if dtype.kind not in "iu":
            if self.wide and dtype == np.float64:
                self.drew_wide = True
            # Mostly positive, or a long sum would be smaller than its own tolerance.
            low = -1 if terms > 2 else -4
            high = 4 if factors < 3 else 2
            return self.between(shape, low, high, dtype)
        limit = np.iinfo(dtype).max // terms
        if factors != 1:
            limit = int(limit ** (1 / factors) * 0.999)
        if self.wide:
            self.drew_wide = True
        else:
            limit = min(limit, 9)
        lowest = -limit if dtype.kind == "i" else 0
        return np.asarray(self.rng.integers(lowest, limit, shape, dtype, endpoint=True))

    def between(self, shape: Shape, low: float, high: float, dtype: DTypeLike | None = None) -> Array:
        """Draws values from `low` to `high`. Floats keep away from zero."""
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
        """Draws values that all differ along the last axis, for an op that leaves ties undefined."""
        ranks = self.rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)
        if self.wide and self.dtype.kind in "iu":
            self.drew_wide = True
            return self.array(self.array(np.iinfo(self.dtype).max) - ranks.astype(self.dtype))
        return self.array(ranks - (0 if self.is_unsigned else shape[-1] // 2))

    def of_type(self, dtype: DTypeLike) -> "RecipeDraw":
        """Returns a draw of another type, for an input whose type is not the one in question."""
        return RecipeDraw(self.schema, np.dtype(dtype), attempt=0, batch=self.batch, wide=False)

    def array(self, values: ArrayLike) -> Array:
        """Converts the values to the type in question."""
        return np.asarray(values).astype(self.dtype)
