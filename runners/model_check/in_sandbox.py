"""A whole model as a suite of one case, so that it runs in a sandbox like any other."""

import pickle
import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from msgspec import msgpack

from runners.backends.base import Array, Backend, CannotTry, Value, fed_inputs
from runners.model_check.trial import Observed, Setting
from runners.suites.attempt import NoOutputs, backend_at_work
from runners.suites.base import Case, Verdict

_REPEATS = (3, 10)  # the fewest, and the most
_REPEAT_SECONDS = 2
_PROTOBUF_BYTES = 2**31


def judge(backend: Backend, case: Case) -> Verdict:
    setting = msgpack.decode(case.payload, type=Setting)
    try:
        model = onnx.load(setting.file)
        if sum(len(each.raw_data) for each in model.graph.initializer) >= _PROTOBUF_BYTES:
            raise CannotTry("--run takes models of up to 2 GiB with their weights.")
        inputs = seeded_inputs(model, setting.sizes)
    except Exception as error:  # its weights are missing, say, which is no backend's fault
        return Verdict("skipped", str(error))
    try:
        with backend_at_work():
            loaded = backend.load(model)
            first = _copied(loaded.run([np.copy(each) for each in inputs]))
            seconds: list[float] = []
            repeats_agree = True
            while len(seconds) < _REPEATS[0] or (
                len(seconds) < _REPEATS[1] and sum(seconds) < _REPEAT_SECONDS
            ):
                given: list[Value] = [np.copy(each) for each in inputs]
                started = time.perf_counter()
                outputs = loaded.run(given)
                seconds.append(time.perf_counter() - started)
                repeats_agree &= _bits(_copied(outputs)) == _bits(first)
    except NoOutputs as ending:
        return ending.verdict
    observed = Observed(statistics.median(seconds), len(seconds) + 1, repeats_agree, pickle.dumps(first))
    return Verdict("pass", evidence=msgpack.encode(observed))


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
        drawn = rng.random(shape) if "float" in dtype.name else rng.integers("mask" in info.name, 2, shape)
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
