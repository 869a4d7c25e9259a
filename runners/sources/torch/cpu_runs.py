"""The two runs of a sample in eager PyTorch on the CPU: in the widest types, and as it is."""

from typing import Any, NamedTuple

import torch

from runners.backends.torch_calls.calls import CPU, TorchCall, sent_to
from runners.backends.torch_calls.comparing import changed_inputs
from runners.backends.torch_calls.running import CallProgram, Tensors, outputs_of, results_of
from runners.sources.torch.precise import float64_by_default, in_widest_types


class WideRun(NamedTuple):
    """What a call gave on the CPU in the widest types."""

    outputs: Tensors | None = None  # None if the CPU refuses the call
    written: list[int] = []  # the inputs that the op changes, which count as further outputs
    has_drawn: bool = False  # random numbers


class PlainRun(NamedTuple):
    """What a call gave on the CPU in its own types."""

    outputs: Tensors | None = None
    returned: Any = None  # as the function gave it
    problem: str = ""  # why there are no outputs


def wide_run(program: CallProgram, call: TorchCall) -> WideRun:
    state = torch.default_generator.get_state()
    try:
        wide_call = in_widest_types(call)
        versions = [tensor._version for tensor in wide_call.tensors()]
        with float64_by_default():
            results = results_of(program, wide_call)
    except Exception:
        return WideRun()
    written: list[int] = []
    if program.form != "gradient":
        # Neither sign is enough: a kernel may not count its write, or write the same values.
        counted = [
            place for place, tensor in enumerate(wide_call.tensors()) if tensor._version != versions[place]
        ]
        written = sorted({*counted, *changed_inputs(call, wide_call)})
    has_drawn = not torch.equal(state, torch.default_generator.get_state())
    return WideRun(outputs_of(results, wide_call, written), written, has_drawn)


def plain_run(program: CallProgram, call: TorchCall, written: list[int]) -> PlainRun:
    returned = []

    def keeping_what_it_returns(*args: Any, **kwargs: Any) -> Any:
        returned.append(program.function(*args, **kwargs))
        return returned[0]

    try:
        copy = sent_to(CPU, call)
        results = results_of(program._replace(function=keeping_what_it_returns), copy)
        return PlainRun(outputs_of(results, copy, written), returned[0])
    except Exception as error:
        return PlainRun(problem=str(error).strip().partition("\n")[0])
