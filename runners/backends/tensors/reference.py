"""NumPy's arrays."""

from typing import Any

import numpy as np


def make(array: Any) -> Any:
    return np.array(array)


def clone(tensor: Any) -> Any:
    return tensor.copy()


def dimensions(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.shape)


def length(tensor: Any) -> int:
    return int(tensor.size)


def stored_count(tensor: Any) -> int:
    return int(tensor.nbytes // tensor.itemsize)


def read(tensor: Any, index: tuple[int, ...]) -> Any:
    return tensor[index]


def write(tensor: Any, index: tuple[int, ...], value: Any) -> None:
    tensor[index] = value
