"""From a backend's name to ONNX Runtime's execution provider, its device, and that device's memory."""

import os
import platform
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from runners.backends.base import Array, CannotTry
from runners.backends.devices import Device, cuda_device, in_software, processor, take_index
from runners.errors import CannotDo

CPU = "CPUExecutionProvider"
WEBGPU = "WebGpuExecutionProvider"
PROVIDER_OPTION = "provider."  # the prefix of an option that goes to the provider

_ON_CUDA = ("CUDAExecutionProvider", "TensorrtExecutionProvider")


@dataclass(frozen=True)
class Provider:
    name: str
    device: Device
    index: int = 0
    options: dict[str, str] = field(default_factory=dict)
    plugin: Any = None  # its OrtEpDevice
    libraries: dict[str, str] = field(default_factory=dict)

    def resident(self, session: Any, array: Array) -> Any:
        if self.name == WEBGPU:
            value = session.create_ortvalue_from_shape_and_type(list(array.shape), array.dtype, "webgpu")
            value.update_inplace(array)
            return value
        if self.name in _ON_CUDA:
            return ort.OrtValue.ortvalue_from_numpy(array, "cuda", self.index)
        if self.name not in (CPU, "CoreMLExecutionProvider"):  # Apple's devices share the host's memory
            raise CannotTry(f"Opmatrix cannot keep a tensor on the device of {self.name}.")
        return ort.OrtValue.ortvalue_from_numpy(array)

    def waiter(self, session: Any, binding: Any) -> Any:
        """WebGPU's synchronize_outputs returns at once. Reading anything back waits for the whole queue."""
        if self.name != WEBGPU:
            return binding.synchronize_outputs
        fence = session.io_binding()
        fence.bind_ortvalue_output(
            session.get_outputs()[0].name, self.resident(session, np.zeros(1, np.float32))
        )
        return fence.copy_outputs_to_cpu


def open_provider(backend: str, options: dict[str, str]) -> Provider:
    """Takes its own options out of `options`."""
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
    built = {each.removesuffix("ExecutionProvider").lower(): each for each in ort.get_available_providers()}
    if wanted not in built:
        raise CannotDo(f"This build of ONNX Runtime has no such provider, only: {', '.join(built)}.")
    if built[wanted] in _ON_CUDA:
        index = int(own.get("device_id", index))  # the provider's own option outranks --device
        device = cuda_device(index)
        ort.preload_dlls()  # those that pip installed, which the loader does not look at
        return Provider(built[wanted], device, index, {"device_id": str(index), **own})
    if wanted == "coreml":
        return Provider(
            built[wanted], Device(f"Core ML on {processor().name}", platform.mac_ver()[0]), options=own
        )
    return Provider(built[wanted], Device(wanted), index, own | ({"device_id": str(index)} if index else {}))


def _webgpu(index: int, options: dict[str, str]) -> Provider:
    import onnxruntime_ep_webgpu as plugin

    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    found = [each for each in ort.get_ep_devices() if each.ep_name == WEBGPU]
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
