"""Loads and runs a model in a sandbox's child."""

from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto
from onnx.external_data_helper import load_external_data_for_tensor

from runners.backends.base import Backend, Loaded
from runners.cases.case import CaseEnded, Verdict
from runners.cases.values import Value
from runners.checks.running import load, run
from runners.real_models.model_file import bytes_of, external_tensors

_PROTOBUF_BYTES = 2**31 - 2**20  # the most that one message holds, with room for its names


@dataclass(frozen=True)
class RunRequest:
    """Asks a child to load a model and run it once."""

    model: ModelProto | Path
    folder: Path  # of the weights that it does not hold
    inputs: Sequence[Value]

    def execute(self, backend: Backend) -> list[Value]:
        outputs = run(load_with_weights(backend, self.model, self.folder), self.inputs)
        return list(map(plain_value, outputs))


def load_with_weights(backend: Backend, model: ModelProto | Path, folder: Path) -> Loaded:
    """Loads a model whose weights may be in other files, in `folder`."""
    if isinstance(model, Path):
        model = onnx.load(model, format="protobuf", load_external_data=False)
    if fits_one_file(model):
        take_in_weights(model, folder)
        return load(backend, model)
    if getattr(backend, "reads_weight_files", False):
        with chdir(folder):  # where a runtime that is given no path looks for them
            return load(backend, model)
    take_in_weights(model, folder)
    try:
        return load(backend, model)
    except CaseEnded as ending:
        if ending.verdict.outcome != "error":
            raise
        why = "It is over 2 GiB, which a backend that gets a ModelProto may be unable to pass on."
        raise CaseEnded(Verdict("skipped", f"{why} {ending.verdict.message}")) from None


def fits_one_file(model: ModelProto) -> bool:
    """True if the model fits one protobuf message, with the weights that it keeps in other files."""
    external = external_tensors(model)
    return not external or model.ByteSize() + sum(map(bytes_of, external)) <= _PROTOBUF_BYTES


def take_in_weights(model: ModelProto, folder: Path) -> None:
    """Moves the weights that are in other files into the model."""
    for tensor in external_tensors(model):
        load_external_data_for_tensor(tensor, str(folder))
        tensor.ClearField("data_location")
        del tensor.external_data[:]


def plain_value(value: Any) -> Value:
    """Copies a backend's output, since it may use its buffers again.

    A map becomes the sequence of its values.
    """
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    if value is None:
        return None
    tensor = np.array(value)
    return tensor.astype(str).astype(object) if tensor.dtype.kind in "OSUT" else tensor
