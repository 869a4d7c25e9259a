"""Runs a whole model in a sandbox's child."""

import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from runners.backends.base import Array, Backend, CannotTry, Loaded, Value, fed_inputs
from runners.cases.case import CaseEnded, Verdict
from runners.checks.running import backend_at_work

_FEWEST_REPEATS, _MOST_REPEATS = 3, 10
_REPEAT_SECONDS = 2
_PROTOBUF_BYTES = 2**31


@dataclass(frozen=True)
class ModelRuns:
    seconds: float  # of one
    repeats: int
    repeats_agree: bool
    outputs: list[Array]


@dataclass(frozen=True)
class ModelRequest:
    file: Path
    sizes: Mapping[str, int]

    def execute(self, backend: Backend) -> ModelRuns:
        try:
            model = onnx.load(self.file)
            if sum(len(tensor.raw_data) for tensor in model.graph.initializer) >= _PROTOBUF_BYTES:
                raise CannotTry("--run takes models of up to 2 GiB with their weights.")
            inputs = seeded_inputs(model, self.sizes)
        except Exception as error:  # its weights are missing, say, which is no backend's fault
            raise CaseEnded(Verdict("skipped", str(error))) from None
        with backend_at_work():
            return _run_again_and_again(backend.load(model), inputs)


def _run_again_and_again(loaded: Loaded, inputs: Sequence[Array]) -> ModelRuns:
    first = _copied(loaded.run([np.copy(array) for array in inputs]))
    seconds: list[float] = []
    repeats_agree = True
    while len(seconds) < _FEWEST_REPEATS or (len(seconds) < _MOST_REPEATS and sum(seconds) < _REPEAT_SECONDS):
        given: list[Value] = [np.copy(array) for array in inputs]
        started = time.perf_counter()
        outputs = loaded.run(given)
        seconds.append(time.perf_counter() - started)
        repeats_agree &= _bits(_copied(outputs)) == _bits(first)
    return ModelRuns(statistics.median(seconds), len(seconds) + 1, repeats_agree, first)


def seeded_inputs(model: onnx.ModelProto, sizes: Mapping[str, int]) -> list[Any]:
    """Whole numbers are 0 or 1, which are valid as indices, tokens and flags alike. A mask is all ones."""
    infos, rng = fed_inputs(model), np.random.default_rng(0)
    named = {dim.dim_param for info in infos for dim in info.type.tensor_type.shape.dim} - {""}
    if unknown := sizes.keys() - named:
        raise CannotTry(
            f"No input has a size named {min(unknown)}. They have: {', '.join(sorted(named)) or 'none'}."
        )
    inputs = []
    for info in infos:
        tensor = info.type.tensor_type
        if tensor.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
            raise CannotTry(f"The input {info.name} is no tensor of numbers, so Opmatrix cannot make one up.")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [
            dim.dim_value if dim.dim_value > 0 else sizes.get(dim.dim_param, 1) for dim in tensor.shape.dim
        ]
        low = 1 if "mask" in info.name else 0
        drawn = rng.random(shape) if "float" in dtype.name else rng.integers(low, 2, shape)
        inputs.append(np.asarray(drawn).astype(dtype))
    return inputs


def _copied(value: Any) -> list[Array]:
    """Every tensor in it. The backend may use its buffers again, and the parent must not meet its classes."""
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in _copied(each)]
    tensor = np.array(value)
    return [tensor.astype(str) if tensor.dtype == object else tensor]


def _bits(tensors: Sequence[Array]) -> list[bytes]:
    return [each.tobytes() for each in tensors]
