"""OpenVINO's tensors, in host memory."""

from typing import Any

import openvino as ov


def make(array: Any) -> Any:
    tensor = ov.Tensor(ov.Type(array.dtype), ov.Shape(list(array.shape)))
    tensor.data[...] = array
    return tensor


def clone(tensor: Any) -> Any:
    copy = ov.Tensor(tensor.element_type, tensor.shape)
    tensor.copy_to(copy)
    return copy


def dimensions(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.get_shape())


def length(tensor: Any) -> int:
    return int(tensor.get_size())


def stored_count(tensor: Any) -> int:
    return int(tensor.get_byte_size() // tensor.element_type.size)


def read(tensor: Any, index: tuple[int, ...]) -> Any:
    return tensor.data[index]


def write(tensor: Any, index: tuple[int, ...], value: Any) -> None:
    tensor.data[index] = value
