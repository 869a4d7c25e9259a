"""One call of a kernel: its arguments on the device, and the outputs that it leaves."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from runners.backends.kernels.guards import GuardedTensor, guard_values
from runners.cases.values import dtype_named


class KernelCall(NamedTuple):
    """A kernel's program. Numbers are positions among its arguments, unless they say otherwise."""

    op: str
    dtype: str
    constants: bytes  # all arguments, pickled, with None for tensors. Only a child may know their classes
    tensors: list[int]  # the trial's inputs
    buffers: dict[int, tuple[tuple[int, ...], str]]  # each with its shape and type
    layout: str
    nan_guards: bool  # around the floats that it only reads
    writes: list[int]
    # The outputs are the buffers, then what it returns, and then the arguments that the reference changed.
    returns_outputs: bool
    changed_by_reference: list[int]
    any_integer_type: list[int]  # positions among the outputs


class PlacedCall:
    """A call whose arguments are on the device, ready to be run any number of times."""

    def __init__(
        self, kernel: Callable[..., Any], arrays: Any, call: KernelCall, inputs: Sequence[Any]
    ) -> None:
        self._kernel = kernel
        self._arrays = arrays
        self._call = call
        self._guarded = {
            position: GuardedTensor(
                arrays,
                values,
                call.layout,
                position,
                nan_guards=call.nan_guards and position not in call.writes,
            )
            for position, values in zip(call.tensors, inputs, strict=True)
        }
        for position, (shape, dtype) in call.buffers.items():
            layout = "offset" if call.layout == "offset" else ""
            self._guarded[position] = GuardedTensor(arrays, unwritten(shape, dtype), layout, position)
        self._arguments = pickle.loads(call.constants)
        for position, guarded in self._guarded.items():
            self._arguments[position] = guarded.tensor
        self._returned: Any = None
        arrays.wait()  # the kernel may use another queue than the transfers did

    def run(self) -> None:
        self._returned = self._kernel(*self._arguments)

    def outputs(self, inputs: Sequence[Any] = ()) -> list[Any]:
        """Waits for the device, and returns the outputs.

        What the kernel wrote to an input that it may only read then shows in `inputs`.
        """
        self._arrays.wait()
        call = self._call
        on_host = {position: guarded.read() for position, guarded in self._guarded.items()}
        for position, values in zip(call.tensors, inputs, strict=False):
            if position not in call.writes:
                values[...] = on_host[position]
        outputs = [on_host[position] for position in call.buffers]
        if call.returns_outputs and self._returned is None:
            outputs += [on_host[position] for position in call.writes]
        elif call.returns_outputs:
            returned = self._returned if isinstance(self._returned, tuple | list) else [self._returned]
            outputs += [self._fetched(tensor, on_host) for tensor in returned]
        outputs += [on_host[position] for position in call.changed_by_reference]
        for index in call.any_integer_type:
            if index < len(outputs) and np.asarray(outputs[index]).dtype.kind in "iu":
                outputs[index] = np.asarray(outputs[index]).astype(np.int64)
        return outputs

    def _fetched(self, tensor: Any, arguments: dict[int, Any]) -> Any:
        for position, guarded in self._guarded.items():
            if tensor is guarded.tensor:  # `to_host` need not be able to read a view
                return arguments[position]
        return self._arrays.to_host(tensor)


def unwritten(shape: Sequence[int], dtype_name: str) -> Any:
    """Returns what a buffer holds at first, so that an element which the kernel leaves out is wrong."""
    dtype = dtype_named(dtype_name)
    if dtype.kind in "biu":
        return np.resize(guard_values(dtype), shape)
    return np.full(shape, np.nan, dtype)
