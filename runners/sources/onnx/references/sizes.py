"""Checks of shapes, and of the sizes, axes and counts that ops take as small integer tensors."""

import math
from collections.abc import Sequence

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, require

_MOST_ELEMENTS = 2**28


def integer_list(call: Call, name: str, default: Sequence[int] | None = None) -> list[int]:
    """Returns an attribute or a 1-D input as integers. Without a default, the node must have it."""
    values = call[name] if default is None else call.get(name, default)
    require(np.ndim(values) == 1, f"Its {name} must be a vector.")
    return [int(value) for value in values]


def require_shape(shape: Sequence[int]) -> None:
    """Checks an output's shape that comes from values, which a changed graph may have made anything."""
    require(all(size >= 0 for size in shape), "A size is negative.")
    require(math.prod(shape) <= _MOST_ELEMENTS, "Its output is too large.")


def require_broadcast(operand: Array, shape: Sequence[int]) -> None:
    """Checks unidirectional broadcasting: the operand may grow to that shape, but not beyond it."""
    require(np.broadcast_shapes(operand.shape, tuple(shape)) == tuple(shape), "An operand is too large.")
