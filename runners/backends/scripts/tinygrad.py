"""The part of a reproduction that loads a model in tinygrad."""

import os
from typing import Any

import numpy as np

from runners.backends.resident.tinygrad import keep_on_device


def load(case: dict[str, Any], model: bytes) -> Any:
    options = dict(case["options"])
    kind = case["backend"].removeprefix("tinygrad-").upper()
    index = int(options.pop("device_index", 0))
    place = f"{kind}:{index}" if index else kind
    os.environ.update(options, DEV=kind)
    from tinygrad import Tensor, dtypes
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(Tensor(model, device="PYTHON")).to(place)

    def sent(value: Any) -> Any:
        if isinstance(value, dict):
            bits = value["bytes"].view(np.uint16).reshape(value["shape"])
            return Tensor(bits, place).bitcast(dtypes.bfloat16)
        return Tensor(value, place) if isinstance(value, np.ndarray) else value

    def run(feeds: dict[str, Any]) -> Any:
        outputs = runner({name: sent(value) for name, value in feeds.items()}).values()
        return [
            (output.bitcast(dtypes.uint16) if output.dtype == dtypes.bfloat16 else output).numpy()
            for output in outputs
        ]

    def resident(feeds: dict[str, Any]) -> Any:
        return keep_on_device(runner, {name: sent(value).realize() for name, value in feeds.items()}, place)

    return run, resident
