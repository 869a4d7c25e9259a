"""The part of a reproduction that loads a model in ONNX Runtime."""

import ctypes
import importlib.util
import os
from typing import Any

import numpy as np
import onnxruntime as ort

from runners.backends.resident.onnxruntime import keep_on_device


def session_settings(options: dict[str, str]) -> tuple[Any, dict[str, str]]:
    """Divides the options into the session's settings and the provider's own options."""
    # TensorRT's only switch for TensorFloat-32 is this variable, which outranks CUDA's.
    tf32 = options.pop("NVIDIA_TF32_OVERRIDE", None) or options.get("provider.use_tf32", "0")
    if tf32.lower() in ("1", "true"):
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
    else:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    settings = ort.SessionOptions()
    provider_options = {}
    for key, value in options.items():
        if key.startswith("provider."):
            provider_options[key.removeprefix("provider.")] = value
        elif "." in key:
            settings.add_session_config_entry(key, value)
        else:
            setattr(settings, key, getattr(ort.GraphOptimizationLevel, value, None) or int(value))
    return settings, provider_options


def providers_for(wanted: str, index: int, settings: Any, provider_options: dict[str, str]) -> Any:
    """Returns a session's list of providers, or None for WebGPU, which is added to the settings."""
    if wanted == "webgpu":
        import onnxruntime_ep_webgpu as plugin

        ort.register_execution_provider_library("webgpu", plugin.get_library_path())
        devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]
        settings.add_provider_for_devices([devices[index]], provider_options)
        return None
    if wanted in ("cuda", "tensorrt"):
        ort.preload_dlls()
    if wanted == "tensorrt" and importlib.util.find_spec("tensorrt_libs"):
        importlib.import_module("tensorrt_libs")
    built = {name.lower(): name for name in ort.get_available_providers()}
    device_option = {"device_id": index} if index else {}
    return [(built[f"{wanted}executionprovider"], provider_options | device_option)]


def to_ort_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return ort.OrtValue.ortvalue_from_numpy(value)
    tensor = ort.OrtValue.ortvalue_from_shape_and_type(value["shape"], value["type"])
    ctypes.memmove(tensor.data_ptr(), value["bytes"].tobytes(), value["bytes"].size)
    return tensor


def from_ort_value(tensor: Any, expected: Any) -> Any:
    if not isinstance(expected, dict):
        return tensor.numpy()
    return np.frombuffer(ctypes.string_at(tensor.data_ptr(), tensor.tensor_size_in_bytes()), np.uint8)


def load(case: dict[str, Any], model: bytes) -> Any:
    wanted = case["backend"].removeprefix("onnxruntime-")
    options = dict(case["options"])
    index = int(options.pop("device_index", 0))
    settings, provider_options = session_settings(options)
    if wanted != "cpu":
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    providers = providers_for(wanted, index, settings, provider_options)
    session = ort.InferenceSession(model, settings, providers, enable_fallback=0)
    if wanted != "cpu" and not session.get_provider_graph_assignment_info():  # the CPU computed it on loading
        session = ort.InferenceSession(
            model, settings, providers, enable_fallback=0, disabled_optimizers=["ConstantFolding"]
        )

    def run(feeds: dict[str, Any]) -> Any:
        if not any(isinstance(value, dict) for value in (*feeds.values(), *case["expected"])):
            return session.run(None, feeds)
        tensors = {name: to_ort_value(value) for name, value in feeds.items()}
        outputs = session.run_with_ort_values(None, tensors)
        for name, value in feeds.items():
            if isinstance(value, dict):
                value["bytes"] = from_ort_value(tensors[name], value)
        return list(map(from_ort_value, outputs, case["expected"]))

    return run, lambda feeds: keep_on_device(session, feeds, int(provider_options.get("device_id", index)))
