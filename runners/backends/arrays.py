"""How tensors reach a device and come back, for kernels and for a `module:`.

`reproduce` copies this file into its scripts, so it imports only what is copied too.
"""

from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any

import numpy as np

from runners.cases.values import dtype_named

HOOKS = ("to_device", "to_host", "wait")


class CannotCarry(Exception):
    """The hooks did not get a tensor to the device, or back."""


class NumpyArrays:
    """The hooks for kernels that take NumPy's arrays."""

    def to_device(self, array: Any) -> Any:
        return array.copy()

    def to_host(self, tensor: Any) -> Any:
        return np.array(tensor) if hasattr(tensor, "__array__") else tensor

    def wait(self) -> None:
        """Does nothing, since NumPy queues no work."""

    def view(self, flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
        """Returns a tensor in the memory of a flat one. The strides and the offset count elements."""
        size = flat.itemsize
        return np.ndarray(
            shape, flat.dtype, flat.view(np.uint8), offset * size, [step * size for step in strides]
        )

    def copy(self, tensor: Any) -> Any:
        return tensor.copy()


class TorchArrays:
    """The hooks for kernels that take PyTorch's tensors."""

    def __init__(self, device: str) -> None:
        import torch  # late: most kernels do without it

        self._torch = torch
        self.device = torch.device(device)

    def to_device(self, array: Any) -> Any:
        if array.dtype.name == "bfloat16":
            return self.to_device(array.view(np.int16)).view(self._torch.bfloat16)
        return self._torch.from_numpy(array).to(self.device, copy=True)

    def to_host(self, tensor: Any) -> Any:
        if not isinstance(tensor, self._torch.Tensor):
            raise TypeError(f"It gave a {type(tensor).__name__}, and not a torch.Tensor.")
        if tensor.device.type != self.device.type:
            raise TypeError(f"It gave a tensor on {tensor.device}, and not on {self.device}.")
        tensor = tensor.detach().cpu()
        if tensor.dtype == self._torch.bfloat16:
            return tensor.view(self._torch.int16).numpy().view(dtype_named("bfloat16")).copy()
        return tensor.numpy().copy()

    def wait(self) -> None:
        if self.device.type != "cpu":
            self._torch.accelerator.synchronize(self.device)

    def view(self, flat: Any, shape: Sequence[int], strides: Sequence[int], offset: int) -> Any:
        return flat.as_strided(shape, strides, offset)

    def copy(self, tensor: Any) -> Any:
        return tensor.clone()


def arrays_named(arrays: Any, device: str) -> Any:
    """Returns an object with the hooks. `arrays` is "numpy", "torch", or the user's own object."""
    if arrays == "torch":
        return TorchArrays(device)
    return NumpyArrays() if arrays == "numpy" else arrays


def copier(arrays: Any) -> Callable[[Any], Any]:
    """Returns a kernel that copies a tensor on the device: the arrays' own, or else the tensor's."""
    return getattr(arrays, "copy", methodcaller("copy"))


def has_hooks(arrays: object) -> bool:
    return all(callable(getattr(arrays, hook, None)) for hook in HOOKS)
