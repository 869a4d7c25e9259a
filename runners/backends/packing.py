"""Tensors of the types that NumPy lacks, as the packed bytes that runtimes hold."""

from collections.abc import Sequence
from functools import cache

from onnx import TensorProto, helper, numpy_helper

from runners.backends.base import Array

_USER_DEFINED = 2  # numpy.dtype.isbuiltin, for the types that ml_dtypes adds


@cache
def beyond_numpy(element_type: int) -> bool:
    """True for an element type that only ml_dtypes gives to NumPy, such as bfloat16."""
    return bool(element_type) and helper.tensor_dtype_to_np_dtype(element_type).isbuiltin == _USER_DEFINED


def element_type_of(array: Array) -> int:
    return helper.np_dtype_to_tensor_dtype(array.dtype)


def pack(array: Array) -> bytes:
    return numpy_helper.from_array(array).raw_data


def unpack(packed: bytes, element_type: int, shape: Sequence[int]) -> Array:
    return numpy_helper.to_array(TensorProto(data_type=element_type, dims=shape, raw_data=packed))
