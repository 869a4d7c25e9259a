"""PyTorch's tensors."""

from typing import Any

import numpy as np
import torch


def make(array: Any, device: Any = "cpu") -> Any:
    try:
        return torch.from_numpy(array.copy()).to(device)
    except TypeError as error:  # as Apple's GPUs have no float64
        raise NotImplementedError(error) from error


def clone(tensor: Any) -> Any:
    return tensor.clone()


def dimensions(tensor: Any) -> tuple[int, ...]:
    return tuple(tensor.shape)


def length(tensor: Any) -> int:
    return int(tensor.numel())


def stored_count(tensor: Any) -> int:
    return int(tensor.untyped_storage().nbytes() // tensor.element_size())


def read(tensor: Any, index: tuple[int, ...]) -> Any:
    return tensor[index].cpu().numpy()


def write(tensor: Any, index: tuple[int, ...], value: Any) -> None:
    tensor[index] = make(np.array(value), tensor.device)
