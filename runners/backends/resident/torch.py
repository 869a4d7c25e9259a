"""PyTorch's own calls, recorded once and then repeated, so that none of our mapping's work is timed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode


class RecordedCall(NamedTuple):
    """One call of a PyTorch function, with its arguments bound."""

    repeat: Callable[[], Any]
    computed: list[torch.Tensor]  # its results, unless they are views


class Recorder(TorchFunctionMode):
    """Keeps the calls that give a new tensor or view. One that gives a number, or its input, does no work."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[RecordedCall] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = partial(function, *args, **(kwargs or {}))
        returned = call()
        given = tensors_in([args, list(call.keywords.values())])
        results = tensors_in([returned])
        if set(map(id, results)) - set(map(id, given)):
            is_view = storages_of(results) <= storages_of(given)
            self.calls.append(RecordedCall(call, [] if is_view else results))
        return returned


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_in(value)
    return found


def storages_of(tensors: Iterable[torch.Tensor]) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in tensors}


def record(program: Any, inputs: Sequence[torch.Tensor]) -> tuple[list[RecordedCall], list[torch.Tensor]]:
    """Returns the calls that the program makes for these inputs, and its outputs."""
    program(inputs)  # in which our mapping does what it need do only once, such as wrapping indices
    with Recorder() as recorder:
        outputs = program(inputs)
    return recorder.calls, outputs


def keep_on_device(
    program: Any, inputs: Sequence[torch.Tensor], device: torch.device
) -> tuple[Callable[[], Any], ...]:
    """Gives `run`, `wait` and `outputs`."""
    calls, outputs = record(program, inputs)

    def run_all() -> None:
        for call in calls:
            call.repeat()

    def wait() -> None:
        """Waits for this very device, which in a reproduction need not be the current one."""
        if device.type != "cpu":
            torch.accelerator.synchronize(device)

    def read_outputs() -> list[torch.Tensor]:
        """Returns the outputs of one more run. A timed run drops its results, as a caller would."""
        for call in calls:
            for recorded, fresh in zip(call.computed, tensors_in([call.repeat()]), strict=False):
                recorded.copy_(fresh)
        return outputs

    run = calls[0].repeat if len(calls) == 1 else run_all
    return run, wait, read_outputs
