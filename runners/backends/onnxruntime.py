"""ONNX Runtime, on exactly the execution provider that the backend's name asks for."""

import ctypes
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import ModelProto, TensorProto
from onnxruntime.capi import _pybind_state as native

from runners.backends.base import (
    REFUSAL,
    Array,
    CannotTry,
    Fallback,
    Resident,
    Unsupported,
    Value,
    named_inputs,
    smoke_test,
)
from runners.backends.onnxruntime_providers import CPU, open_provider
from runners.backends.packing import beyond_numpy, element_type_of, pack, unpack
from runners.backends.tensors import onnxruntime as tensors
from runners.documents import Reason
from runners.errors import CannotDo
from runners.onnx_types import element_name

# Idle threads that spin take the cores from the other children, and change no result.
DEFAULT_OPTIONS = {"session.intra_op.allow_spinning": "0"}

_FATAL_ONLY = 4
_SESSION_SETTINGS: Mapping[str, Mapping[str, Any] | None] = {  # None: any whole number
    "intra_op_num_threads": None,
    "inter_op_num_threads": None,
    "graph_optimization_level": ort.GraphOptimizationLevel.__members__,
    "use_deterministic_compute": {"0": False, "1": True},
}
_NO_KERNEL = re.compile(r"(?:implementation|kernel) for (\w+)\((\d+)\)")

# With no kernel for a type it tries the op's function, whose own ops may not take that type.
_BODY_LACKS_TYPE = re.compile(r"Type '\S+' of input parameter .* in node \(\) is invalid")


class OnnxRuntime:
    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        # A failure is raised as well as logged, and the log would only repeat it.
        ort.set_default_logger_severity(_FATAL_ONLY)
        self.version: str = ort.__version__
        self.options = {**DEFAULT_OPTIONS, **options}
        self._settings = dict(self.options)
        self.provider = open_provider(name, self._settings)
        self.libraries = {"onnxruntime": self.version, **self.provider.libraries}
        self.device, self.tensors = self.provider.device, tensors
        try:
            smoke_test(self)
        except Fallback as fallback:
            if "dropped" in str(fallback):  # any other says only that the provider lacks this one op
                raise CannotDo(f"{fallback} Are its libraries installed?") from fallback

    def load(self, model: ModelProto) -> "_Session":
        return _Session(self, model)

    def session_options(self) -> Any:
        settings = ort.SessionOptions()
        for key, value in self._settings.items():
            _apply_option(settings, key, value)
        if self.provider.plugin:
            settings.add_provider_for_devices([self.provider.plugin], self.provider.options)
        if self.provider.name != CPU:
            settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return settings

    def open_session(self, model: ModelProto, settings: Any) -> Any:
        provider = self.provider
        chosen = None if provider.plugin else [(provider.name, provider.options)]
        session = ort.InferenceSession(model.SerializeToString(), settings, chosen, enable_fallback=0)
        # A provider whose libraries are missing is dropped with no more than a warning.
        if session.get_providers()[0] != provider.name:
            raise Fallback(f"ONNX Runtime dropped {provider.name} and would use the CPU.")
        return session


class _Session:
    def __init__(self, runtime: OnnxRuntime, model: ModelProto) -> None:
        self._runtime = runtime
        self._model = model
        with _refusals():
            self._session = runtime.open_session(model, runtime.session_options())

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        feeds = named_inputs(self._model, inputs)
        boundary = [
            info.type.tensor_type.elem_type for info in (*self._model.graph.input, *self._model.graph.output)
        ]
        if not any(map(beyond_numpy, boundary)):
            with _refusals():
                return list(self._session.run(None, feeds))
        if {TensorProto.UNDEFINED, TensorProto.STRING} & set(boundary):
            raise CannotTry("ONNX Runtime's Python API cannot bind this type beside strings or sequences.")
        bound = {name: _to_ort_value(np.asarray(value)) for name, value in feeds.items()}
        with _refusals():
            outputs = self._session.run_with_ort_values(None, bound)
        for name, value in bound.items():
            np.asarray(feeds[name])[...] = _from_ort_value(value)
        return list(map(_from_ort_value, outputs))

    def resident(self, inputs: Sequence[Value]) -> Resident:
        provider, session, binding = self._runtime.provider, self._session, self._session.io_binding()
        feeds = named_inputs(self._model, inputs)
        # Kept here, because a binding does not keep its values alive.
        blanks = map(np.zeros_like, session.run(None, feeds))
        held = [provider.resident(session, np.asarray(each)) for each in (*feeds.values(), *blanks)]
        for name, value in zip(feeds, held, strict=False):
            binding.bind_ortvalue_input(name, value)
        for info, value in zip(session.get_outputs(), held[len(feeds) :], strict=True):
            binding.bind_ortvalue_output(info.name, value)
        return Resident(
            lambda: session.run_with_iobinding(binding),
            provider.waiter(session, binding),
            lambda: held and binding.copy_outputs_to_cpu(),
        )

    def computed_as(self, dtype: str) -> str | None:
        """For want of a kernel it wraps a node in casts of its own, which its optimised graph shows."""
        if dtype not in ("float16", "bfloat16"):
            return None
        settings = self._runtime.session_options()
        with tempfile.TemporaryDirectory() as folder:
            settings.optimized_model_filepath = str(Path(folder, "optimised.onnx"))
            self._runtime.open_session(self._model, settings)
            graph = onnx.load(settings.optimized_model_filepath).graph
        targets = {
            element_name(onnx.helper.get_node_attr_value(node, "to"))
            for node in graph.node
            if node.op_type == "Cast" and node.name.startswith("InsertedPrecisionFreeCast")
        }
        return min(targets - {dtype}, default=None)


def _apply_option(settings: Any, key: str, value: str) -> None:
    if "." in key:
        settings.add_session_config_entry(key, value)
    elif key not in _SESSION_SETTINGS:
        known = ", ".join(_SESSION_SETTINGS)
        raise CannotDo(f"No option is named {key!r}. Use {known}, or a dotted session configuration key.")
    else:
        choices = _SESSION_SETTINGS[key]
        try:
            setattr(settings, key, choices[value] if choices else int(value))
        except (KeyError, ValueError):
            allowed = ", ".join(choices) if choices else "a whole number"
            raise CannotDo(f"{value!r} is not a value of {key}. Use {allowed}.") from None


def _to_ort_value(array: Array) -> Any:
    value = ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), element_type_of(array))
    packed = pack(array)
    if len(packed) != value.tensor_size_in_bytes():
        raise CannotTry(f"ONNX Runtime lays out {array.dtype} otherwise than ONNX does.")
    if packed:
        ctypes.memmove(value.data_ptr(), packed, len(packed))
    return value


def _from_ort_value(value: Any) -> Array:
    size = value.tensor_size_in_bytes()
    return unpack(
        ctypes.string_at(value.data_ptr(), size) if size else b"", value.element_type(), value.shape()
    )


@cache
def _kernel_versions() -> Mapping[str, list[tuple[int, int]]]:
    ranges: dict[str, list[tuple[int, int]]] = {}
    for kernel in native.get_all_opkernel_def():
        ranges.setdefault(kernel.op_name, []).append(kernel.version_range)
    return ranges


def serves(kernel_range: tuple[int, int], version: int) -> bool:
    """An open-ended kernel serves only the version of the op that it starts at."""
    first, last = kernel_range
    return first == version or first < version <= last < 2**31 - 1


def _missing_kernel(op: str, version: int) -> Reason:
    ranges = _kernel_versions().get(op)
    if not ranges:
        return "op"
    return "type" if any(serves(each, version) for each in ranges) else "version"


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (Fallback, MemoryError):
        raise
    except Exception as error:
        message = str(error)
        if "fallback to CPU EP has been explicitly disabled" in message:
            raise Fallback("ONNX Runtime would hand a node to the CPU.") from error
        if "Failed to construct locale" in message:
            raise CannotTry(f"This host lacks the locale that the case needs: {message}") from error
        if re.search("ValidateOpsetForDomain|Unsupported model IR version", message):
            raise Unsupported("opset", message[max(message.find("ONNX Runtime only"), 0) :]) from error
        if re.search(
            "is not a registered function/op|No Op registered|Provider type for .* is not set", message
        ):
            raise Unsupported("op", message) from error
        if _BODY_LACKS_TYPE.search(message):
            raise Unsupported("type", message) from error
        if isinstance(error, native.NotImplemented) and (kernel := _NO_KERNEL.search(message)):
            raise Unsupported(_missing_kernel(kernel[1], int(kernel[2])), message) from error
        if isinstance(error, native.NotImplemented) or REFUSAL.search(message):
            raise Unsupported("form", message) from error
        raise
