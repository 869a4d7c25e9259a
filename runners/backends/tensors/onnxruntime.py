"""OrtValues, in host memory. They have no call for their length."""

from typing import Any

import onnxruntime as ort


def make(array: Any) -> Any:
    return ort.OrtValue.ortvalue_from_numpy(array.copy())


def clone(tensor: Any) -> Any:
    copy = ort.OrtValue.ortvalue_from_shape_and_type(tensor.shape(), tensor.element_type())
    copy.update_inplace(tensor)
    return copy


def dimensions(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.shape())


def stored_count(tensor: Any) -> int:
    return int(tensor.tensor_size_in_bytes() // tensor.numpy().itemsize)


def read(tensor: Any, index: tuple[int, ...]) -> Any:
    return tensor.numpy()[index]


def write(tensor: Any, index: tuple[int, ...], value: Any) -> None:
    values = tensor.numpy().copy()
    values[index] = value
    tensor.update_inplace(values)
