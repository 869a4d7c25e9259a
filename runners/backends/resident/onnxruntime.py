"""Keeps tensors on ONNX Runtime's device, by I/O binding, so that a timing leaves out the copies."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnxruntime as ort


def keep_on_device(session: Any, feeds: Mapping[str, Any], index: int) -> tuple[Callable[[], Any], ...]:
    """Binds the inputs and outputs on the device `index`. Returns the functions `run`, `wait`, `outputs`."""
    provider = session.get_providers()[0]
    binding = session.io_binding()

    def on_device(array: Any) -> Any:
        if provider == "WebGpuExecutionProvider":
            value = session.create_ortvalue_from_shape_and_type(list(array.shape), array.dtype, "webgpu")
            value.update_inplace(array)
            return value
        if provider in ("CUDAExecutionProvider", "TensorrtExecutionProvider"):
            return ort.OrtValue.ortvalue_from_numpy(array, "cuda", index)
        # Apple's devices share the host's memory.
        if provider in ("CPUExecutionProvider", "CoreMLExecutionProvider"):
            return ort.OrtValue.ortvalue_from_numpy(array)
        raise NotImplementedError(f"Opmatrix cannot keep a tensor on the device of {provider}.")

    inputs = {name: on_device(np.asarray(value)) for name, value in feeds.items()}
    outputs = [on_device(np.zeros_like(output)) for output in session.run(None, feeds)]
    for name, value in inputs.items():
        binding.bind_ortvalue_input(name, value)
    for info, value in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(info.name, value)
    binding.values_in_use = (inputs, outputs)  # a binding does not keep its values alive

    options = ort.RunOptions()
    wait = binding.synchronize_outputs
    if provider == "CUDAExecutionProvider":
        # Or every run would wait for the device. TensorRT's must, as its synchronize_outputs does nothing.
        options.add_run_config_entry("disable_synchronize_execution_providers", "1")
    elif provider == "WebGpuExecutionProvider":
        # Its synchronize_outputs returns at once. Reading anything back waits for the whole queue.
        fence = session.io_binding()
        fence.bind_ortvalue_output(session.get_outputs()[0].name, on_device(np.zeros(1, np.float32)))
        wait = fence.copy_outputs_to_cpu
    return lambda: session.run_with_iobinding(binding, options), wait, binding.copy_outputs_to_cpu
