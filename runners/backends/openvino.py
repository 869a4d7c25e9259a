"""OpenVINO, through its ONNX front end."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import openvino as ov
from onnx import ModelProto, TensorProto
from openvino.passes import ConstantFolding, Manager

from runners.backends.base import (
    REFUSAL,
    Array,
    CannotTry,
    Resident,
    Unsupported,
    Value,
    named_inputs,
    smoke_test,
)
from runners.backends.devices import Device, processor, take_index
from runners.backends.openvino_reuse import CompiledGraphs
from runners.backends.packing import element_type_of, pack, unpack
from runners.backends.resident.openvino import keep_on_device
from runners.backends.tensors import openvino as tensors
from runners.documents import Reason
from runners.errors import CannotDo

# Left alone, OpenVINO computes float32 as bfloat16 on some processors and not on others.
DEFAULT_OPTIONS = {"INFERENCE_PRECISION_HINT": "f32"}
_NARROW_FLOATS = {"f16": ("float16",), "bf16": ("bfloat16",)}

# Its NumPy interface shows these as float16 or as bytes.
_PACKED_TYPES = {
    "bf16": TensorProto.BFLOAT16,
    "f8e4m3": TensorProto.FLOAT8E4M3FN,
    "f8e5m2": TensorProto.FLOAT8E5M2,
    "f8e8m0": TensorProto.FLOAT8E8M0,
    "f4e2m1": TensorProto.FLOAT4E2M1,
    "i4": TensorProto.INT4,
    "u4": TensorProto.UINT4,
    "u2": TensorProto.UINT2,
}
_PLUMBING_LAYERS = {"Input", "Output", "Const", "Convert", "Reorder"}
_INSERTED_CONVERSION = re.compile(r"Convert_\d+")
_REFUSALS: Sequence[tuple[re.Pattern[str], Reason]] = (
    (re.compile("No conversion rule found"), "op"),
    (
        re.compile(
            r"Unsupported (data )?type|unsupported \w+_prc|Bad format for f8|element type must be",
            re.IGNORECASE,
        ),
        "type",
    ),
    (re.compile("must be a constant|attribute must be set|Unknown activation function"), "form"),
    (REFUSAL, "form"),
)
_CALL_CHAIN = re.compile(r"^(Exception from \S+|Check 'false' failed at \S+)\n", re.MULTILINE)


class OpenVino:
    """OpenVINO on the device that the backend's name asks for."""

    reads_weight_files = True  # so it can load a model of over 2 GiB

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        self.core = ov.Core()
        self.options = {**DEFAULT_OPTIONS, **options}
        self._settings = dict(self.options)
        kind, index = name.removeprefix("openvino-").upper(), take_index(self._settings)
        self.place = self._place_of(kind, index)
        if kind == "NPU" and "INFERENCE_PRECISION_HINT" not in options:  # it has only float16
            del self.options["INFERENCE_PRECISION_HINT"], self._settings["INFERENCE_PRECISION_HINT"]
        self.version: str = ov.__version__.partition("-")[0]
        self.device = processor() if kind == "CPU" else self._described()
        self.libraries = {"openvino": ov.__version__}
        self.tensors = tensors
        precision = self._settings.get("INFERENCE_PRECISION_HINT", "f16")  # only the NPU has none
        self.narrow_floats = _NARROW_FLOATS.get(precision, ())
        smoke_test(self)
        self.reusing_loader = _ReusingLoader(self) if kind == "CPU" else None

    def _place_of(self, kind: str, index: int) -> str:
        """Returns the name of a real device, since AUTO and HETERO would choose another."""
        places: list[str] = [name for name in self.core.available_devices if name.partition(".")[0] == kind]
        if index >= len(places):
            present = ", ".join(self.core.available_devices)
            raise CannotDo(f"OpenVINO has no {kind} with the index {index}, only: {present}.")
        return places[index]

    def _described(self) -> Device:
        known = self.core.get_property(self.place, "SUPPORTED_PROPERTIES")
        drivers = (
            str(self.core.get_property(self.place, key)) for key in known if key.endswith("DRIVER_VERSION")
        )
        name = self.core.get_property(self.place, "FULL_DEVICE_NAME")
        capabilities = self.core.get_property(self.place, "OPTIMIZATION_CAPABILITIES")
        return Device(name, next(drivers, None), list(capabilities))

    def load(self, model: ModelProto) -> "_Compiled":
        with _refusals():
            converted = self.convert(model)
            if self.place != "CPU" and _is_folded_away(model, converted):
                raise CannotTry(
                    "OpenVINO computes this on the CPU while it compiles, so the device is not tried."
                )
            return _Compiled(self, model, self.compile(converted))

    def convert(self, model: ModelProto) -> Any:
        """Returns OpenVINO's own graph for the model."""
        return self.core.read_model(model.SerializeToString())

    def compile(self, converted: Any) -> Any:
        return self.core.compile_model(converted, self.place, self._settings)


class _ReusingLoader:
    """Loads like the backend, but compiles each of OpenVINO's graphs only once."""

    def __init__(self, backend: OpenVino) -> None:
        self._backend = backend
        self._graphs = CompiledGraphs(backend.compile)
        self._first_model: ModelProto | None = None
        self.narrow_floats = backend.narrow_floats
        self.has_reused = False

    def forget(self) -> None:
        self._graphs.clear()

    def load(self, model: ModelProto) -> "_Compiled":
        self.has_reused = False
        if self._first_model is None:
            self._first_model = model
        # A crash is tried again as a new process's first case, and must not be the serialiser's then.
        if model == self._first_model:
            return self._backend.load(model)
        with _refusals():
            compiled, self.has_reused = self._graphs.get(self._backend.convert(model))
        return _Compiled(self._backend, model, compiled)


class _Compiled:
    """A model that is ready to run."""

    def __init__(self, backend: OpenVino, model: ModelProto, compiled: Any) -> None:
        self._backend = backend
        self._model = model
        self._compiled = compiled

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        values = self._in_port_order(inputs)
        bound = self._tensors(values)
        with _refusals():
            request = self._compiled.create_infer_request()
            for index, tensor in enumerate(bound):
                request.set_input_tensor(index, tensor)
            request.start_async()
            request.wait()
        for value, tensor in zip(map(np.asarray, values), bound, strict=True):
            if value.dtype != object and value.size:
                value[...] = unpack(tensor.data.tobytes(), element_type_of(value), value.shape)
        return [_from_tensor(tensor) for tensor in request.output_tensors]

    def resident(self, inputs: Sequence[Value]) -> Resident:
        backend, bound = self._backend, self._tensors(self._in_port_order(inputs))
        run, wait, outputs = keep_on_device(backend.core, backend.place, self._compiled, bound)
        return Resident(run, wait, lambda: list(map(_from_tensor, outputs())))

    def computed_as(self, dtype: str) -> str | None:
        """Returns the 32-bit type that stands in for `dtype`, if no layer that does work takes `dtype`.

        A fused layer hides its casts, so this finds only some.
        """
        kind = re.fullmatch(r"(b?f|u|i)(?:loat|int|nt)(16|32|64)", dtype)
        if not kind:
            return None
        taken = {
            port.get_element_type().get_type_name()
            for layer in self._compiled.get_runtime_model().get_ordered_ops()
            if _does_work(layer)
            for port in layer.inputs()
        }
        stand_in, name = ("f32", "float32") if "float" in dtype else ("i32", "int32")
        return name if kind[1] + kind[2] not in taken and stand_in in taken else None

    def _tensors(self, values: Sequence[Value]) -> list[Any]:
        ports = self._compiled.inputs
        return [_to_tensor(value, port.get_element_type()) for port, value in zip(ports, values, strict=True)]

    def _in_port_order(self, inputs: Sequence[Value]) -> Sequence[Value]:
        """Returns the input for each port of the compiled model.

        OpenVINO renames an input that it passes straight through, and drops one that it never reads.
        """
        if len(self._compiled.inputs) == len(inputs):
            return inputs
        feeds = named_inputs(self._model, inputs)
        names = [port.get_names() & feeds.keys() for port in self._compiled.inputs]
        if any(len(matching) != 1 for matching in names):
            raise CannotTry("The compiled model's inputs cannot be matched with the case's.")
        return [feeds[matching.pop()] for matching in names]


def _is_folded_away(model: ModelProto, converted: Any) -> bool:
    """True if all its outputs follow from constants and fixed shapes. A Constant has nothing to compute."""
    if all(node.op_type == "Constant" for node in model.graph.node):
        return False
    folded, passes = converted.clone(), Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(folded)
    sources = [result.input_value(0).get_node() for result in folded.get_results()]
    return all(source.get_type_name() == "Constant" for source in sources)


def _does_work(layer: Any) -> bool:
    """False for a layer that only holds, moves or converts values. A `Subgraph` may be a mere conversion."""
    sources = layer.rt_info["originalLayersNames"].astype(str).split(",")
    only_converts = all(map(_INSERTED_CONVERSION.fullmatch, sources))
    return layer.rt_info["layerType"].astype(str) not in _PLUMBING_LAYERS and not only_converts


def _to_tensor(value: Value, element_type: Any) -> Any:
    if not isinstance(value, np.ndarray):
        raise CannotTry(
            "OpenVINO's API takes only tensors, and this input is a sequence or an empty optional."
        )
    if value.dtype == object:
        return ov.Tensor(value.astype(str))
    tensor = ov.Tensor(element_type, ov.Shape(list(value.shape)))
    packed = pack(value)
    if len(packed) != tensor.byte_size:
        raise CannotTry(f"OpenVINO wants this {value.dtype} input as {element_type.get_type_name()}.")
    if packed:
        tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(packed, np.uint8)
    return tensor


def _from_tensor(tensor: Any) -> Array:
    type_name = tensor.element_type.get_type_name()
    if type_name == "string":
        return np.array(tensor.str_data, dtype=object)
    if type_name in _PACKED_TYPES:
        return unpack(tensor.data.tobytes(), _PACKED_TYPES[type_name], list(tensor.shape))
    return np.array(tensor.data)


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns the errors by which OpenVINO refuses a model into Unsupported."""
    try:
        yield
    except RuntimeError as error:
        message = _CALL_CHAIN.sub("", str(error)).strip()
        for wording, reason in _REFUSALS:
            if wording.search(message):
                raise Unsupported(reason, message) from error
        raise RuntimeError(message) from error
