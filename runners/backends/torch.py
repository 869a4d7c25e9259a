"""PyTorch, through our table from ONNX's ops to its own direct equivalents."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from onnx import ModelProto

from runners.backends.base import CannotTry, Fallback, Resident, Unsupported, Value, smoke_test
from runners.backends.devices import take_index
from runners.backends.resident.torch import keep_on_device
from runners.backends.tensors import torch as tensors
from runners.backends.torch_devices import torch_device
from runners.backends.torch_ops import Inexpressible, Program, from_torch, to_torch
from runners.backends.torch_ops.settings import apply_settings
from runners.errors import CannotDo

_NO_KERNEL = re.compile(
    r"not implemented for|not supported|doesn't support|does not support|[Uu]nsupported|Cannot convert"
)


class PyTorch:
    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        self.options = {"tf32": "0", **options} if name == "torch-cuda" else options
        self.narrow_floats = ("tfloat32",) if options.get("tf32") == "1" else ()
        settings = dict(options)
        kind, index = name.removeprefix("torch-"), take_index(settings)
        self.version: str = torch.__version__.partition("+")[0]
        self.libraries = {"torch": str(torch.__version__)}
        self.device = torch_device(kind, index)
        self.place = torch.device(kind if kind == "cpu" else f"{kind}:{index}")
        try:
            apply_settings(settings)
        except ValueError as problem:
            raise CannotDo(str(problem)) from problem
        self.tensors = SimpleNamespace(**vars(tensors) | {"make": partial(tensors.make, device=self.place)})
        smoke_test(self)

    def load(self, model: ModelProto) -> "_Loaded":
        with _refusals():
            return _Loaded(Program(model, self.place), self.place)


class _Loaded:
    def __init__(self, program: Program, place: torch.device) -> None:
        self._program, self._place = program, place

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        with _refusals():
            sent = [to_torch(each, self._place) for each in inputs]
            outputs = self._fetched(self._program(sent))
        for value, tensor in zip(inputs, sent, strict=True):
            np.asarray(value)[...] = from_torch(tensor)
        return outputs

    def resident(self, inputs: Sequence[Value]) -> Resident:
        sent = [to_torch(each, self._place) for each in inputs]
        run, wait, outputs = keep_on_device(self._program, sent, self._place)
        return Resident(run, wait, lambda: self._fetched(outputs()))

    def computed_as(self, dtype: str) -> None:
        return None

    def _fetched(self, outputs: Sequence[Any]) -> list[Value]:
        if any(each.device.type != self._place.type for each in outputs):
            raise Fallback(f"PyTorch computed it on another device than {self._place}.")
        return list(map(from_torch, outputs))


@contextmanager
def _refusals() -> Iterator[None]:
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
        if isinstance(error, NotImplementedError) or _NO_KERNEL.search(message):
            raise Unsupported("type", message) from error
        raise
