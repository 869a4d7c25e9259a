"""tinygrad's tensors, on its default device."""

from typing import Any

import numpy as np
from tinygrad import Tensor


def make(array: Any) -> Any:
    return Tensor(array.copy()).realize()


def clone(tensor: Any) -> Any:
    return tensor.clone().realize()


def dimensions(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.shape)


def length(tensor: Any) -> int:
    return int(tensor.numel())


def stored_count(tensor: Any) -> int:
    return int(tensor.nbytes() // tensor.element_size())


def read(tensor: Any, index: tuple[int, ...]) -> Any:
    return tensor.numpy()[index]


def write(tensor: Any, index: tuple[int, ...], value: Any) -> None:
    tensor[index] = make(np.array(value))
    tensor.realize()
