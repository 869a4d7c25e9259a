"""The part of a reproduction that loads a model in ONNX's reference evaluator, or in a `module:`."""

import pkgutil
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from runners.backends.module_hooks import OnDevice, arrays_of_module
from runners.backends.resident.reference import keep_on_device


def load(case: dict[str, Any], model: bytes) -> Any:
    options = dict(case["options"])
    proto = onnx.load_from_string(model)
    is_module = case["backend"].startswith("module:")
    if is_module:
        backend = pkgutil.resolve_name(case["backend"].removeprefix("module:"))
        device = options.pop("device", "CPU")
        prepared = backend.prepare(proto, device, **options)
        hooks = arrays_of_module(backend, device)
        if hooks is not None:
            prepared = OnDevice(prepared, hooks)
    else:
        prepared = ReferenceEvaluator(proto)

    def unpacked(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        tensor = onnx.TensorProto(
            data_type=value["type"], dims=value["shape"], raw_data=value["bytes"].tobytes()
        )
        return onnx.numpy_helper.to_array(tensor).copy()

    def run(feeds: dict[str, Any]) -> Any:
        arrays = {name: unpacked(value) for name, value in feeds.items()}
        outputs = prepared.run(list(arrays.values())) if is_module else prepared.run(None, arrays)
        for name, value in feeds.items():
            if isinstance(value, dict):
                value["bytes"] = np.frombuffer(onnx.numpy_helper.from_array(arrays[name]).raw_data, np.uint8)
        return list(outputs.values()) if isinstance(outputs, dict) else outputs

    def resident(feeds: dict[str, Any]) -> Any:
        arrays = list(feeds.values())
        if isinstance(prepared, OnDevice):
            return prepared.keep_on_device(arrays)
        return keep_on_device(lambda: prepared.run(arrays) if is_module else prepared.run(None, feeds))

    return run, resident
