"""The arguments of a call, and how they get to a device and back."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

CPU = torch.device("cpu")
STAYS_ON_THE_CPU = "stays_on_the_cpu"  # an attribute of an argument that PyTorch wants there


class TorchCall(NamedTuple):
    """The arguments of one call of a PyTorch function."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    out: Any = None  # one tensor, or several

    def tensors(self) -> list[torch.Tensor]:
        """Returns its input tensors, in order."""
        return [leaf for leaf in leaves((self.args, self.kwargs)) if isinstance(leaf, torch.Tensor)]

    def mapped(self, change: Callable[[Any], Any]) -> "TorchCall":
        """Returns a copy with `change` applied to each tensor, number and other leaf."""
        return TorchCall(_mapped(self.args, change), _mapped(self.kwargs, change), _mapped(self.out, change))


def leaves(value: Any) -> Iterator[Any]:
    """Yields all that is nested in lists, tuples and dicts, except None."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for element in value:
            yield from leaves(element)
    elif value is not None:
        yield value


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    kind = type(value)
    if kind is list or kind is tuple:
        return kind([_mapped(element, change) for element in value])
    if kind is dict:
        return {name: _mapped(element, change) for name, element in value.items()}
    return change(value)


def sent_to(device: torch.device, call: TorchCall) -> TorchCall:
    """Returns a copy of the call with its tensors on the device, which any device argument names too."""

    def sent(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return copy_of(leaf, CPU if hasattr(leaf, STAYS_ON_THE_CPU) else device)
        return device if isinstance(leaf, torch.device) else leaf

    return call.mapped(sent)


def copy_of(tensor: torch.Tensor, device: torch.device, dtype: torch.dtype | None = None) -> torch.Tensor:
    """Copies a tensor with its strides, its offset, and what lies between its elements."""
    source = tensor.detach() if tensor.requires_grad else tensor
    if source.layout != torch.strided or _fills_its_storage(source):
        copy = source.to(device, dtype, copy=True)
    else:
        length = source.untyped_storage().nbytes() // source.itemsize
        storage = source.as_strided((length,), (1,), 0).to(device, dtype, copy=True)
        copy = storage.as_strided(source.shape, source.stride(), source.storage_offset())
    return copy.requires_grad_() if tensor.requires_grad else copy


def _fills_its_storage(tensor: torch.Tensor) -> bool:
    return tensor.is_contiguous() and tensor.untyped_storage().nbytes() == tensor.nbytes


def fetched(value: Any) -> torch.Tensor:
    """Returns a result as a dense tensor on the CPU. A Python number becomes a tensor of the widest type."""
    if not isinstance(value, torch.Tensor):
        widest = {float: torch.float64, complex: torch.complex128}.get(type(value))
        return torch.tensor(value, dtype=widest)
    tensor = value.detach() if value.requires_grad else value
    if not tensor.is_cpu:
        tensor = tensor.cpu()
    return tensor if tensor.layout == torch.strided else tensor.to_dense()


def is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def widest_like(dtype: torch.dtype) -> torch.dtype:
    """Returns float64 or complex128 for a type of that kind. Integers and bool stay as they are."""
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point else dtype


def widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(widest_like(tensor.dtype))


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
