"""From a backend's name and options to ONNX Runtime's execution provider and its device."""

import importlib
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import onnxruntime as ort

from runners.backends.devices import Device, cuda_device, in_software, processor, take_index
from runners.errors import CannotDo

CPU = "CPUExecutionProvider"
WEBGPU = "WebGpuExecutionProvider"
PROVIDER_OPTION = "provider."  # the prefix of an option that goes to the provider
TF32_OVERRIDE = "NVIDIA_TF32_OVERRIDE"  # an environment variable, and TensorRT's only switch

# Left alone, each of these providers computes float32 in a narrower type.
_DEFAULT_OPTIONS = {
    "cuda": {"provider.use_tf32": "0"},
    "tensorrt": {TF32_OVERRIDE: "0"},
    "coreml": {"provider.ModelFormat": "MLProgram", "provider.MLComputeUnits": "ALL"},
}
_TENSORRT_TYPES = {"trt_fp16_enable": "float16", "trt_bf16_enable": "bfloat16"}


@dataclass(frozen=True)
class Provider:
    """An execution provider, with its device and options."""

    name: str
    device: Device
    index: int = 0
    options: dict[str, str] = field(default_factory=dict)
    plugin: Any = None  # its OrtEpDevice
    libraries: dict[str, str] = field(default_factory=dict)
    narrow_floats: tuple[str, ...] = ()


def default_options(backend: str) -> Mapping[str, str]:
    return _DEFAULT_OPTIONS.get(backend.removeprefix("onnxruntime-"), {})


def open_provider(backend: str, options: dict[str, str]) -> Provider:
    """Returns the provider that the backend's name asks for, and removes its options from `options`."""
    wanted = backend.removeprefix("onnxruntime-")
    if wanted == "cpu":
        return Provider(CPU, processor())
    index = take_index(options)
    own = {
        key.removeprefix(PROVIDER_OPTION): options.pop(key)
        for key in list(options)
        if key.startswith(PROVIDER_OPTION)
    }
    if wanted == "webgpu":
        return _webgpu(index, own)
    built = {name.removesuffix("ExecutionProvider").lower(): name for name in ort.get_available_providers()}
    if wanted not in built:
        raise CannotDo(_not_built(wanted, built))
    if wanted == "cuda":
        return _on_cuda(built[wanted], index, own, tf32=_is_on(own["use_tf32"]))
    if wanted == "tensorrt":
        provider = _on_cuda(built[wanted], index, own, tf32=_is_on(options.pop(TF32_OVERRIDE)))
        if find_spec("tensorrt_libs"):  # importing it loads those that pip installed
            importlib.import_module("tensorrt_libs")
        return provider
    if wanted == "coreml":
        return _core_ml(built[wanted], own)
    if index:
        own["device_id"] = str(index)
    return Provider(built[wanted], Device(wanted), index, own)


def _not_built(wanted: str, built: Mapping[str, str]) -> str:
    message = f"This build of ONNX Runtime has no such provider, only: {', '.join(built)}."
    if wanted not in ("cuda", "tensorrt"):
        return message
    return (
        f"{message} The packages onnxruntime and onnxruntime-gpu overwrite each other: "
        "uninstall both, and then install only the second."
    )


def _is_on(value: str) -> bool:
    return value.lower() in ("1", "true")


def _on_cuda(name: str, index: int, options: dict[str, str], *, tf32: bool) -> Provider:
    # Its only defined value is 0, which outranks whatever a library is told.
    if tf32:
        os.environ.pop(TF32_OVERRIDE, None)
    else:
        os.environ[TF32_OVERRIDE] = "0"
    narrow = ["tfloat32"] if tf32 else []
    narrow += [dtype for switch, dtype in _TENSORRT_TYPES.items() if _is_on(options.get(switch, "0"))]
    index = int(options.get("device_id", index))  # the provider's own option outranks --device
    device = cuda_device(index)
    ort.preload_dlls()  # those that pip installed, which the loader does not look at
    return Provider(name, device, index, {"device_id": str(index), **options}, narrow_floats=tuple(narrow))


def _core_ml(name: str, options: dict[str, str]) -> Provider:
    """Returns the provider for Core ML.

    Core ML chooses a unit for each op, always may choose the CPU, and does not tell ONNX Runtime.
    """
    cpu_only = options["MLComputeUnits"] == "CPUOnly"
    caveat = "" if cpu_only else " (may use the CPU)"
    device = Device(f"Core ML on {processor().name}{caveat}", platform.mac_ver()[0])
    # The older format has no types, and off the CPU it is computed in float16.
    is_half = options["ModelFormat"] == "NeuralNetwork" and not cpu_only
    return Provider(name, device, options=options, narrow_floats=("float16",) if is_half else ())


def _webgpu(index: int, options: dict[str, str]) -> Provider:
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    found = [offered for offered in ort.get_ep_devices() if offered.ep_name == WEBGPU]
    if index >= len(found):
        raise CannotDo(
            f"ONNX Runtime finds {len(found)} GPU(s) for WebGPU, and so none with the index {index}."
        )
    hardware = found[index].device
    if hardware.type == ort.OrtHardwareDeviceType.CPU:
        device = in_software(Path(os.environ.get("VK_ICD_FILENAMES", "")).stem or None)
    else:
        device = Device(hardware.metadata.get("Description") or f"{hardware.vendor} {hardware.device_id:04x}")
    libraries = {"onnxruntime-ep-webgpu": found[index].ep_metadata["version"]}
    return Provider(WEBGPU, device, index, options, found[index], libraries)
