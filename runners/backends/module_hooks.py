"""Runs a `module:` whose tensors live on a device. `reproduce` copies this file into its scripts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from runners.backends.arrays import CannotCarry, arrays_named, has_hooks


def arrays_of_module(api: Any, device: str) -> Any:
    """Its `arrays`, or itself if it has the hooks. None if it takes and gives NumPy's arrays."""
    arrays = getattr(api, "arrays", None)
    if isinstance(arrays, str) and arrays == "torch":
        return arrays_named(arrays, device.lower())
    return next(filter(has_hooks, (arrays, api)), None)


class OnDevice:
    """Wraps what the module's `prepare` gave."""

    def __init__(self, prepared: Any, arrays: Any) -> None:
        self._prepared, self._arrays = prepared, arrays

    def run(self, inputs: Sequence[Any]) -> Any:
        """Takes and gives NumPy's arrays. What the module wrote to an input shows in `inputs`."""
        sent = self._to_device(inputs)
        outputs = self._prepared.run(list(sent))
        self._arrays.wait()
        for array, tensor in zip(inputs, sent, strict=True):
            if isinstance(array, np.ndarray):
                array[...] = self._arrays.to_host(tensor)
        return each_tensor(self._arrays.to_host, outputs)

    def keep_on_device(self, inputs: Sequence[Any]) -> tuple[Callable[[], Any], ...]:
        """Gives `run`, `wait` and `outputs`."""
        sent, latest = self._to_device(inputs), [None]

        def run() -> None:
            latest[0] = self._prepared.run(list(sent))

        return run, self._arrays.wait, lambda: each_tensor(self._arrays.to_host, latest[0])

    def _to_device(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            sent: list[Any] = each_tensor(lambda array: self._arrays.to_device(array.copy()), inputs)
            self._arrays.wait()
        except Exception as error:
            raise CannotCarry(f"Its inputs did not reach the device. {error}") from error
        return sent


def each_tensor(move: Callable[[Any], Any], value: Any) -> Any:
    """The value, with each tensor in it moved."""
    if isinstance(value, Mapping):
        return {name: each_tensor(move, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [each_tensor(move, item) for item in value]
    return None if value is None else move(value)
