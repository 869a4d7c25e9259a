"""PyTorch, through our table from ONNX's ops to its own direct equivalents."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from onnx import ModelProto

from runners.backends.base import CannotTry, Fallback, Loaded, Resident, Unsupported, Value, smoke_test
from runners.backends.resident.torch import keep_on_device
from runners.backends.tensors import torch as tensors
from runners.backends.torch_calls.adapter import TorchCalls
from runners.backends.torch_calls.forms import Expression
from runners.backends.torch_calls.refusals import REFUSAL
from runners.backends.torch_ops import Inexpressible, TorchProgram, from_torch, to_torch


class PyTorch(TorchCalls):
    """The adapter that loads ONNX's models as well as PyTorch's own calls."""

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        super().__init__(name, options)
        self.place = self.target.device
        self.tensors = SimpleNamespace(**vars(tensors) | {"make": partial(tensors.make, device=self.place)})
        smoke_test(self)

    def load(self, model: ModelProto | Expression) -> Loaded:
        if isinstance(model, Expression):
            return super().load(model)
        with _refusals_of_models():
            return _LoadedModel(TorchProgram(model, self.place), self.place)


class _LoadedModel:
    """An ONNX model that runs through our table of PyTorch's functions."""

    def __init__(self, program: TorchProgram, place: torch.device) -> None:
        self._program = program
        self._place = place

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        with _refusals_of_models():
            sent = [to_torch(value, self._place) for value in inputs]
            outputs = self._fetched(self._program(sent))
        for value, tensor in zip(inputs, sent, strict=True):
            np.asarray(value)[...] = from_torch(tensor)
        return outputs

    def resident(self, inputs: Sequence[Value]) -> Resident:
        sent = [to_torch(value, self._place) for value in inputs]
        run, wait, outputs = keep_on_device(self._program, sent, self._place)
        return Resident(run, wait, lambda: self._fetched(outputs()))

    def computed_as(self, dtype: str) -> None:
        return None

    def _fetched(self, outputs: Sequence[Any]) -> list[Value]:
        if any(output.device.type != self._place.type for output in outputs):
            raise Fallback(f"PyTorch computed it on another device than {self._place}.")
        return list(map(from_torch, outputs))


@contextmanager
def _refusals_of_models() -> Iterator[None]:
    """Tells refusals from errors, for an ONNX model.

    It is narrower than `torch_calls.refusals`. Our table has already turned away the forms that PyTorch
    lacks, so what is left is a refusal of a type, or of deterministic mode. An op that MPS lacks is a
    fallback here, and a missing kernel there.
    """
    try:
        yield
    except Inexpressible as gap:
        raise CannotTry(str(gap)) from gap
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error)) from error
    except (RuntimeError, TypeError) as error:
        message = str(error).partition("\n")[0]
        if "not currently implemented for the MPS device" in message:
            raise Fallback(message) from error
        if "does not have a deterministic implementation" in message:
            raise Unsupported("form", message) from error
        if isinstance(error, NotImplementedError) or REFUSAL.search(message):
            raise Unsupported("type", message) from error
        raise
