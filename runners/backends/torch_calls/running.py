"""Makes one call in one form, and gives what came of it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from runners.backends.torch_calls.calls import TorchCall, fetched, leaves, widened
from runners.backends.torch_calls.forms import Form

Function = Callable[..., Any]
Tensors = list[torch.Tensor]
_UNWATCHED = nullcontext()


class CallProgram(NamedTuple):
    """A function, the form in which it is called, and which of its outputs count."""

    function: Function
    form: Form = "given"
    # For outputs that are not unique: it makes of them what is. The gradient is taken of that.
    unique: Callable[[Tensors], Tensors] | None = None
    checked_outputs: int | None = None  # from the first on, if not all


def results_of(
    program: CallProgram, call: TorchCall, watch: AbstractContextManager[Any] = _UNWATCHED
) -> list[Any]:
    """Makes the call, and returns its results, still on the device.

    The call's tensors must be there already. `watch` is entered for the op's own work.
    """
    kwargs = {**call.kwargs, "out": call.out} if program.form == "out" else call.kwargs
    with watch:
        returned = program.function(*call.args, **kwargs)
    if program.form == "out":
        return list(leaves(call.out))
    if program.form == "inplace":
        return [call.args[0]]
    outputs = list(leaves(returned))[: program.checked_outputs]
    if program.form != "gradient":
        return outputs
    inputs = [tensor for tensor in call.tensors() if tensor.requires_grad]
    sources, cotangents = with_cotangents(outputs, program.unique)
    with watch:
        found = torch.autograd.grad(sources, inputs, cotangents, allow_unused=True) if sources else ()
    by_position = dict(enumerate(found))
    gradients = [_or_zeros(by_position.get(position), tensor) for position, tensor in enumerate(inputs)]
    # A compiler builds another forward graph for training, so its outputs follow, where they are unique.
    return gradients if program.unique else [*gradients, *outputs]


def with_cotangents(
    outputs: list[Any], unique: Callable[[Tensors], Tensors] | None
) -> tuple[Tensors, Tensors]:
    """Returns the outputs that have a gradient, and what is sent back through each."""
    tensors = [output for output in outputs if isinstance(output, torch.Tensor)]
    if unique or any(tensor.layout != torch.strided for tensor in tensors):
        pairs = _through_the_cpu(tensors, unique)
    else:
        pairs = [(tensor, _weights(tensor.shape, tensor.dtype)) for tensor in tensors if tensor.requires_grad]
    sources = [output for output, _ in pairs]
    cotangents = [cotangent.to(output.device, copy=True) for output, cotangent in pairs]
    return sources, cotangents


def _through_the_cpu(
    outputs: Tensors, unique: Callable[[Tensors], Tensors] | None
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Weighs what is unique in the outputs, and carries that back to them, all on the CPU."""
    copies = [output.detach().cpu().requires_grad_(output.requires_grad) for output in outputs]
    dense = [widened(copy.to_dense()) for copy in copies]
    weighed = [tensor for tensor in (unique(dense) if unique else dense) if tensor.requires_grad]
    if weighed:
        torch.autograd.backward(weighed, [_weights(tensor.shape, tensor.dtype) for tensor in weighed])
    return [
        (output, copy.grad) for output, copy in zip(outputs, copies, strict=True) if copy.grad is not None
    ]


@lru_cache(maxsize=256)
def _weights(shape: torch.Size, dtype: torch.dtype) -> torch.Tensor:
    """Returns a cotangent of odd sixteenths between -1 and 1, the same in every run and type.

    Ones would hide softmax's gradient.
    """
    generator = torch.Generator().manual_seed(0)
    parts = (2 * torch.randint(-8, 8, (2, *shape), generator=generator) + 1).double() / 16
    return (torch.complex(parts[0], parts[1]) if dtype.is_complex else parts[0]).to(dtype)


def _or_zeros(gradient: torch.Tensor | None, tensor: torch.Tensor) -> torch.Tensor:
    if gradient is not None:
        return gradient
    return torch.zeros(tensor.shape, dtype=tensor.dtype).to(tensor.device)


def misplaced(results: list[Any], device: torch.device) -> str | None:
    """Says which result is not on the device, if any."""
    for position, result in enumerate(results):
        if isinstance(result, torch.Tensor) and result.device.type != device.type:
            return f"Output {position} is on {result.device.type}, and not on {device.type}."
    return None


def outputs_of(results: list[Any], call: TorchCall, written: list[int]) -> Tensors:
    """Returns, on the CPU, the results and then those inputs that the op is meant to write to."""
    if written:
        inputs = call.tensors()
        results = [*results, *(inputs[position] for position in written)]
    return [fetched(result) for result in results]
