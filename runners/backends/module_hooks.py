"""Runs a `module:` whose tensors live on a device. `reproduce` copies this file into its scripts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from runners.backends.arrays import CannotCarry, arrays_named, has_hooks


def arrays_of_module(api: Any, device: str) -> Any:
    """Returns the module's `arrays`, or the module itself if it has the hooks.

    It returns None if the module takes and gives NumPy's arrays.
    """
    arrays = getattr(api, "arrays", None)
    if isinstance(arrays, str) and arrays == "torch":
        return arrays_named(arrays, device.lower())
    return next(filter(has_hooks, (arrays, api)), None)


class OnDevice:
    """Wraps what the module's `prepare` gave, and moves tensors to the device and back."""

    def __init__(self, prepared: Any, arrays: Any) -> None:
        self._prepared = prepared
        self._arrays = arrays

    def run(self, inputs: Sequence[Any]) -> Any:
        """Takes and gives NumPy's arrays. What the module wrote to an input shows in `inputs`."""
        sent = self._to_device(inputs)
        outputs = self._prepared.run(list(sent))
        self._arrays.wait()
        for array, tensor in zip(inputs, sent, strict=True):
            if isinstance(array, np.ndarray):
                array[...] = self._arrays.to_host(tensor)
        return map_tensors(self._arrays.to_host, outputs)

    def keep_on_device(self, inputs: Sequence[Any]) -> tuple[Callable[[], Any], ...]:
        """Gives `run`, `wait` and `outputs`."""
        sent = self._to_device(inputs)
        latest: Any = None

        def run() -> None:
            nonlocal latest
            latest = self._prepared.run(list(sent))

        return run, self._arrays.wait, lambda: map_tensors(self._arrays.to_host, latest)

    def _to_device(self, inputs: Sequence[Any]) -> list[Any]:
        try:
            sent: list[Any] = map_tensors(lambda array: self._arrays.to_device(array.copy()), inputs)
            self._arrays.wait()
        except Exception as error:
            raise CannotCarry(f"Its inputs did not reach the device. {error}") from error
        return sent


def map_tensors(move: Callable[[Any], Any], value: Any) -> Any:
    """Returns the value, with `move` applied to each tensor in it."""
    if isinstance(value, Mapping):
        return {name: map_tensors(move, element) for name, element in value.items()}
    if isinstance(value, list | tuple):
        return [map_tensors(move, element) for element in value]
    return None if value is None else move(value)
