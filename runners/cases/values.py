"""What goes into a program, and what comes out. `reproduce` copies this file into some scripts."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Value: TypeAlias = "Array | list[Value] | None"  # a tensor, a sequence, or an empty optional
DType: TypeAlias = np.dtype[Any]

WIDE_FLOATS = ("float32", "float64")


@cache  # NumPy works a name out anew each time, in Python
def dtype_name(dtype: DType) -> str:
    return "string" if dtype.kind in "OSUT" else dtype.name


def has_same_bits(one: Array, other: Array) -> bool:
    """True if two arrays of numbers have the same type, shape and bytes. It copies no contiguous array."""
    if one.dtype != other.dtype or one.shape != other.shape:
        return False
    return bool(np.array_equal(one.ravel().view(np.uint8), other.ravel().view(np.uint8)))


def is_float(dtype: DType) -> bool:
    """True for bfloat16 and the 8-bit floats too, which are of no kind that NumPy knows."""
    return "float" in dtype_name(dtype)


def is_wide_float(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.name in WIDE_FLOATS


def dtype_named(name: str) -> DType:
    if name == "bfloat16":
        import ml_dtypes  # noqa: F401 - it tells NumPy that name. Late, since it takes most of a second

    return np.dtype(name)


@cache
def float_info(dtype: DType) -> Any:
    """Like np.finfo, for bfloat16 and the 8-bit floats too."""
    if dtype.kind == "f" and dtype.itemsize > 1:
        return np.finfo(dtype)
    import ml_dtypes  # late, as above

    return ml_dtypes.finfo(dtype)
