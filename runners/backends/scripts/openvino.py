"""The part of a reproduction that loads a model in OpenVINO."""

from typing import Any

import numpy as np
import openvino as ov

from runners.backends.resident.openvino import keep_on_device


def load(case: dict[str, Any], model: bytes) -> Any:
    core = ov.Core()
    device = case["backend"].removeprefix("openvino-").upper()
    options = dict(case["options"])
    index = int(options.pop("device_index", 0))
    place = f"{device}.{index}" if index else device
    compiled = core.compile_model(core.read_model(model), place, options)

    def run(feeds: dict[str, Any]) -> Any:
        request = compiled.create_infer_request()
        values = list(feeds.values())
        for index, port in enumerate(compiled.inputs):
            value = values[index] if len(compiled.inputs) == len(values) else feeds[port.any_name]
            if isinstance(value, dict):
                tensor = ov.Tensor(port.get_element_type(), ov.Shape(value["shape"]))
                memory = tensor.data.reshape(-1).view(np.uint8)
                memory[:] = value["bytes"]
                value["bytes"] = memory  # so that a change to the input shows in the feeds
            else:
                tensor = ov.Tensor(value, shared_memory=value.ndim > 0 and value.dtype.kind != "U")
            request.set_input_tensor(index, tensor)
        request.start_async()
        request.wait()
        outputs = (
            output.str_data if output.element_type == ov.Type.string else output.data
            for output in request.output_tensors
        )
        return list(map(np.array, outputs))

    return run, lambda feeds: keep_on_device(core, place, compiled, list(map(ov.Tensor, feeds.values())))
