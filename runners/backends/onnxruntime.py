"""ONNX Runtime, on exactly the execution provider that the backend's name asks for."""

import ctypes
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import ModelProto, TensorProto, inliner

from runners.backends.base import (
    Array,
    CannotTry,
    Fallback,
    Resident,
    Value,
    identity_model,
    named_inputs,
    smoke_test,
)
from runners.backends.onnxruntime_log import collecting_load_failures
from runners.backends.onnxruntime_placement import PlacementCheck
from runners.backends.onnxruntime_providers import CPU, default_options, open_provider
from runners.backends.onnxruntime_refusals import refusals
from runners.backends.packing import beyond_numpy, element_type_of, pack, unpack
from runners.backends.resident.onnxruntime import keep_on_device
from runners.backends.shape_arithmetic import shape_arithmetic
from runners.backends.tensors import onnxruntime as tensors
from runners.common.onnx_types import element_name
from runners.errors import CannotDo

# Idle threads that spin take the cores from the other children, and change no result.
DEFAULT_OPTIONS = {"session.intra_op.allow_spinning": "0"}

_FATAL_ONLY = 4
_SIMPLEST_OPS = ("Neg", "Relu", "Softmax")  # any provider that works takes one of them
_SESSION_SETTINGS: Mapping[str, Mapping[str, Any] | None] = {  # None: any whole number
    "intra_op_num_threads": None,
    "inter_op_num_threads": None,
    "graph_optimization_level": ort.GraphOptimizationLevel.__members__,
    "use_deterministic_compute": {"0": False, "1": True},
}


class OnnxRuntime:
    """The backend for one of ONNX Runtime's execution providers."""

    reads_weight_files = True  # so it can load a model of over 2 GiB

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        self.version: str = ort.__version__
        self.options = {**DEFAULT_OPTIONS, **default_options(name), **options}
        self._settings = dict(self.options)
        self.provider = open_provider(name, self._settings)
        self.libraries = {"onnxruntime": self.version, **self.provider.libraries}
        self.device = self.provider.device
        self.tensors = tensors
        self.narrow_floats = self.provider.narrow_floats
        if self.provider.name != CPU:  # which is built in
            self._require_provider()
        # From here on a failure is raised as well as logged, and the log would only repeat it.
        ort.set_default_logger_severity(_FATAL_ONLY)
        self._require_any_kernel()

    def load(self, model: ModelProto) -> "_Session":
        return _Session(self, model)

    def session_options(self, *, cpu_allowed: bool = False) -> Any:
        """Returns a session's settings. Unless `cpu_allowed`, no node may fall back to the CPU."""
        settings = ort.SessionOptions()
        for key, value in self._settings.items():
            _apply_option(settings, key, value)
        if self.provider.plugin:
            settings.add_provider_for_devices([self.provider.plugin], self.provider.options)
        if self.provider.name != CPU and not cpu_allowed:
            settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        return settings

    def open_session(self, model: ModelProto, settings: Any, *, fold_constants: bool = True) -> Any:
        """Loads the model. Raises CannotTry if ONNX Runtime has dropped our provider."""
        provider = self.provider
        session = ort.InferenceSession(
            model.SerializeToString(),
            settings,
            None if provider.plugin else [(provider.name, provider.options)],
            enable_fallback=0,
            disabled_optimizers=None if fold_constants else ["ConstantFolding"],
        )
        if session.get_providers()[0] != provider.name:
            raise CannotTry(f"ONNX Runtime dropped {provider.name}, and would use the CPU.")
        return session

    def _require_provider(self) -> None:
        """Raises CannotDo, with the log's reason, unless the provider loads.

        A provider whose libraries are missing is dropped, and only the log says why.

        The CPU must be allowed here. Otherwise a dropped provider looks like one that lacks the op.
        """
        settings = self.session_options(cpu_allowed=True)
        failures: list[str] = []
        try:
            with collecting_load_failures(failures):
                self.open_session(identity_model(), settings)
        except Exception as error:
            lines = [f"ONNX Runtime could not load {self.provider.name}.", *(failures or [str(error)])]
            raise CannotDo("\n".join(lines)) from error

    def _require_any_kernel(self) -> None:
        """Raises CannotDo unless the provider runs at least one of the simplest ops itself."""
        for op in _SIMPLEST_OPS:
            with suppress(Fallback):
                return smoke_test(self, op)
        ops = ", ".join(_SIMPLEST_OPS)
        raise CannotDo(
            f"{self.provider.name} loads, but leaves even {ops} to the CPU, so it does not work here."
        )


class _Session:
    """A model that ONNX Runtime has loaded."""

    def __init__(self, runtime: OnnxRuntime, model: ModelProto) -> None:
        self._runtime = runtime
        self._model = model
        self._placement: PlacementCheck | None = None
        with refusals():
            self._session = self._opened()

    def _opened(self) -> Any:
        """Opens the session so that a fallback to the CPU cannot pass for the device's work.

        Arithmetic on shapes may run on the CPU, so for a model that has some, each node's place is checked
        after the run.
        """
        runtime = self._runtime
        model = self._model
        if runtime.provider.name == CPU:
            return runtime.open_session(model, runtime.session_options())
        if model.functions:
            model = inliner.inline_local_functions(model, convert_version=False)
        if shape_arithmetic(model.graph):
            settings = runtime.session_options(cpu_allowed=True)
            self._placement = PlacementCheck(model)
            self._placement.turn_on(settings)
            return runtime.open_session(self._placement.model, settings)
        session = runtime.open_session(model, runtime.session_options())
        if not session.get_provider_graph_assignment_info():
            # The CPU computed it all while loading, which says nothing of the device.
            return runtime.open_session(model, runtime.session_options(), fold_constants=False)
        return session

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        outputs = self._run(named_inputs(self._model, inputs))
        if self._placement:
            self._placement.raise_if_fell_back(self._session)
        return outputs

    def _run(self, feeds: dict[str, Value]) -> list[Value]:
        """Runs the session. Types that NumPy lacks go in and out as raw bytes."""
        graph = self._model.graph
        element_types = [info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)]
        if not any(map(beyond_numpy, element_types)):
            with refusals():
                return list(self._session.run(None, feeds))
        if {TensorProto.UNDEFINED, TensorProto.STRING} & set(element_types):
            raise CannotTry("ONNX Runtime's Python API cannot bind this type beside strings or sequences.")
        bound = {name: _to_ort_value(np.asarray(value)) for name, value in feeds.items()}
        with refusals():
            outputs = self._session.run_with_ort_values(None, bound)
        for name, value in bound.items():  # copied back, so that a check sees whether an input was changed
            np.asarray(feeds[name])[...] = _from_ort_value(value)
        return list(map(_from_ort_value, outputs))

    def resident(self, inputs: Sequence[Value]) -> Resident:
        feeds = named_inputs(self._model, inputs)
        try:
            return Resident(*keep_on_device(self._session, feeds, self._runtime.provider.index))
        except NotImplementedError as gap:
            raise CannotTry(str(gap)) from gap

    def computed_as(self, dtype: str) -> str | None:
        """Returns the type in which a 16-bit float was really computed, if that is another.

        For want of a kernel, ONNX Runtime wraps a node in casts of its own, which its optimised graph shows.
        """
        if dtype not in ("float16", "bfloat16") or self._runtime.provider.name != CPU:  # only the CPU does so
            return None
        settings = self._runtime.session_options()
        with tempfile.NamedTemporaryFile(suffix=".onnx") as optimised:
            settings.optimized_model_filepath = optimised.name
            self._runtime.open_session(self._model, settings)
            graph = onnx.load(settings.optimized_model_filepath).graph
        targets = {
            element_name(onnx.helper.get_node_attr_value(node, "to"))
            for node in graph.node
            if node.op_type == "Cast" and node.name.startswith("InsertedPrecisionFreeCast")
        }
        return min(targets - {dtype}, default=None)


def _apply_option(settings: Any, key: str, value: str) -> None:
    """Sets one of the user's options. A key with a dot is a session configuration entry."""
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
    packed = ctypes.string_at(value.data_ptr(), size) if size else b""
    return unpack(packed, value.element_type(), value.shape())
