import ctypes
import importlib.util
import os
from typing import Any

import numpy as np
import onnxruntime as ort

from runners.backends.resident.onnxruntime import keep_on_device


def load(case: dict[str, Any], model: bytes) -> Any:
    settings, wanted = ort.SessionOptions(), case["backend"].removeprefix("onnxruntime-")
    options, own = dict(case["options"]), {}
    index = int(options.pop("device_index", 0))
    # TensorRT's only switch for TensorFloat-32 is this variable, which outranks CUDA's.
    tf32 = options.pop("NVIDIA_TF32_OVERRIDE", None) or options.get("provider.use_tf32", "0")
    if tf32.lower() in ("1", "true"):
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
    else:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    for key, value in options.items():
        if key.startswith("provider."):
            own[key.removeprefix("provider.")] = value
        elif "." in key:
            settings.add_session_config_entry(key, value)
        else:
            setattr(settings, key, getattr(ort.GraphOptimizationLevel, value, None) or int(value))
    if wanted != "cpu":
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if wanted == "webgpu":
        import onnxruntime_ep_webgpu as plugin

        ort.register_execution_provider_library("webgpu", plugin.get_library_path())
        devices = [each for each in ort.get_ep_devices() if each.ep_name == plugin.get_ep_name()]
        settings.add_provider_for_devices([devices[index]], own)
        providers = None
    else:
        if wanted in ("cuda", "tensorrt"):
            ort.preload_dlls()
        if wanted == "tensorrt" and importlib.util.find_spec("tensorrt_libs"):
            importlib.import_module("tensorrt_libs")
        built = {each.lower(): each for each in ort.get_available_providers()}
        providers = [(built[f"{wanted}executionprovider"], own | ({"device_id": index} if index else {}))]
    session = ort.InferenceSession(model, settings, providers, enable_fallback=0)
    if wanted != "cpu" and not session.get_provider_graph_assignment_info():  # the CPU computed it on loading
        session = ort.InferenceSession(
            model, settings, providers, enable_fallback=0, disabled_optimizers=["ConstantFolding"]
        )

    def bound(value: Any) -> Any:
        if not isinstance(value, dict):
            return ort.OrtValue.ortvalue_from_numpy(value)
        tensor = ort.OrtValue.ortvalue_from_shape_and_type(value["shape"], value["type"])
        ctypes.memmove(tensor.data_ptr(), value["bytes"].tobytes(), value["bytes"].size)
        return tensor

    def fetched(tensor: Any, expected: Any) -> Any:
        if not isinstance(expected, dict):
            return tensor.numpy()
        return np.frombuffer(ctypes.string_at(tensor.data_ptr(), tensor.tensor_size_in_bytes()), np.uint8)

    def run(feeds: dict[str, Any]) -> Any:
        if not any(isinstance(each, dict) for each in (*feeds.values(), *case["expected"])):
            return session.run(None, feeds)
        tensors = {name: bound(value) for name, value in feeds.items()}
        outputs = session.run_with_ort_values(None, tensors)
        for name, value in feeds.items():
            if isinstance(value, dict):
                value["bytes"] = fetched(tensors[name], value)
        return list(map(fetched, outputs, case["expected"]))

    return run, lambda feeds: keep_on_device(session, feeds, int(own.get("device_id", index)))
