"""tinygrad, through its own ONNX front end."""

import ctypes
import importlib.metadata
import os
import re
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
from onnx import ModelProto, TensorProto, helper

from runners.backends.base import REFUSAL, CannotTry, Resident, Unsupported, Value, named_inputs, smoke_test
from runners.backends.devices import Device, cuda_device, in_software, processor, take_index
from runners.backends.resident.tinygrad import keep_on_device
from runners.errors import CannotDo

_ON_NVIDIA = ("tinygrad-cuda", "tinygrad-nv")
_CL_DEVICE_TYPE = 0x1000
_CL_CPU = 2


class Tinygrad:
    """The adapter for tinygrad on one device."""

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        self.options = {"ALLOW_TF32": "0", **options} if name in _ON_NVIDIA else options
        settings = dict(self.options)
        kind = name.removeprefix("tinygrad-").upper()
        index = take_index(settings)
        if strays := [key for key in settings if not key.isupper() or key == "DEV"]:
            raise CannotDo(f"{strays[0]!r} is no option. Use tinygrad's environment variables, such as BEAM.")
        self.narrow_floats = () if settings.get("ALLOW_TF32", "0") == "0" else ("tfloat32",)
        os.environ.update(settings, DEV=kind)  # it reads them as it loads
        urllib.request.urlopen = _no_download  # some of its drivers would fetch firmware
        import tinygrad

        from runners.backends.tensors import tinygrad as tensors

        self.tinygrad = tinygrad
        self.tensors = tensors
        self.place = f"{kind}:{index}" if index else kind
        self.version = importlib.metadata.version("tinygrad")
        self.libraries = {"tinygrad": self.version}
        self.device = _described(kind, index, tinygrad.Device[self.place])
        smoke_test(self)

    def load(self, model: ModelProto) -> "_LoadedOnTinygrad":
        return _LoadedOnTinygrad(self, model)


class _LoadedOnTinygrad:
    """A model in tinygrad's OnnxRunner."""

    def __init__(self, backend: Tinygrad, model: ModelProto) -> None:
        from tinygrad.nn.onnx import OnnxRunner

        self._backend = backend
        self._model = model
        content = backend.tinygrad.Tensor(model.SerializeToString(), device="PYTHON")
        with _refusals():
            self._runner = OnnxRunner(content).to(backend.place)

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        with _refusals():
            feeds = self._feeds(inputs)
            outputs = list(map(_fetched, self._runner(feeds).values()))
            for value, tensor in zip(inputs, feeds.values(), strict=True):
                if isinstance(value, np.ndarray):
                    value[...] = _fetched(tensor)
        return outputs

    def resident(self, inputs: Sequence[Value]) -> Resident:
        run, wait, outputs = keep_on_device(self._runner, self._feeds(inputs), self._backend.place)
        return Resident(run, wait, lambda: _fetched(outputs()))

    def computed_as(self, dtype: str) -> None:
        return None

    def _feeds(self, inputs: Sequence[Value]) -> dict[str, Any]:
        return {name: self._sent(value) for name, value in named_inputs(self._model, inputs).items()}

    def _sent(self, value: Value) -> Any:
        if not isinstance(value, np.ndarray):
            return None if value is None else list(map(self._sent, value))
        tinygrad = self._backend.tinygrad
        if value.dtype.name == "bfloat16":
            return self._sent(value.view(np.uint16)).bitcast(tinygrad.dtypes.bfloat16).contiguous().realize()
        return tinygrad.Tensor(value.copy(), device=self._backend.place).realize()


def _fetched(output: Any) -> Any:
    if isinstance(output, list | tuple):
        return list(map(_fetched, output))
    if not hasattr(output, "numpy"):
        return output
    array = np.array(output.numpy())  # which gives bfloat16 as float32
    if "bf16" in output.dtype.name:
        return array.astype(helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))
    return array


def _no_download(*arguments: Any, **keywords: Any) -> NoReturn:
    raise CannotTry("tinygrad wants to download a file, and Opmatrix contacts no host that you did not name.")


def _described(kind: str, index: int, device: Any) -> Device:
    if kind == "CPU":
        return processor()
    if kind in ("CUDA", "NV"):
        return cuda_device(index)
    if kind == "METAL":  # its `arch` is a family that several chips share
        from tinygrad.runtime.ops_metal import from_ns_str

        return Device(from_ns_str(device.sysdevice.name()), capabilities=[device.arch])
    if kind != "CL":
        return Device(str(getattr(device, "arch", None) or kind))
    from tinygrad.runtime.autogen import opencl

    kinds = ctypes.c_uint64()
    opencl.clGetDeviceInfo(device.cl_dev, _CL_DEVICE_TYPE, ctypes.sizeof(kinds), ctypes.byref(kinds), None)
    if kinds.value & _CL_CPU:
        return in_software(f"OpenCL {device.driver_version}")
    return Device(
        device.device_name, device.driver_version, [name for name in device.device_exts if "_fp" in name]
    )


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = str(error)
        if isinstance(error, NotImplementedError):
            raise Unsupported("op" if message.startswith("op=") else "form", message) from error
        if "is not a valid OnnxDataType" in message:
            raise Unsupported("type", message) from error
        if "is not a valid Domain" in message:
            raise Unsupported("op", message) from error
        # Its ops are Python functions, whose arguments are the attributes and inputs that they support.
        is_unknown_argument = isinstance(error, TypeError) and re.search(
            r"unexpected keyword|positional argument", message
        )
        if is_unknown_argument or (REFUSAL.search(message) and not isinstance(error, TypeError)):
            raise Unsupported("form", message) from error
        raise
