"""The part of a reproduction that runs an ONNX model with PyTorch's functions."""

from typing import Any

import numpy as np
import onnx
import torch

from runners.backends.resident.torch import keep_on_device
from runners.backends.torch_calls.starting import import_modules
from runners.backends.torch_ops.program import TorchProgram, from_torch, to_torch
from runners.backends.torch_ops.settings import apply_settings


def load(case: dict[str, Any], model: bytes) -> Any:
    options = dict(case["options"])
    kind = case["backend"].removeprefix("torch-")
    device = torch.device(f"{kind}:{options.pop('device_index', 0)}")
    import_modules(options.pop("import", ""))
    options.pop("samples", None)
    apply_settings(options)
    program = TorchProgram(onnx.load_from_string(model), device)

    def sent(value: Any) -> Any:
        if isinstance(value, dict):
            bits = value["bytes"].view(np.int16).reshape(value["shape"])
            return to_torch(bits, device).view(torch.bfloat16)
        return to_torch(value, device)

    def run(feeds: dict[str, Any]) -> Any:
        return list(map(from_torch, program(list(map(sent, feeds.values())))))

    return run, lambda feeds: keep_on_device(program, list(map(sent, feeds.values())), device)
