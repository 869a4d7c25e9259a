"""Keeps tensors on OpenVINO's device, as remote tensors, so that a timing leaves out the copies."""

from collections.abc import Callable, Sequence
from typing import Any

import openvino as ov


def keep_on_device(
    core: Any, place: str, compiled: Any, inputs: Sequence[Any]
) -> tuple[Callable[[], Any], ...]:
    """Binds the inputs and outputs on the device. Returns the functions `run`, `wait` and `outputs`.

    `inputs` are host tensors, in the order of the model's ports.
    """
    request = compiled.create_infer_request()
    on_gpu = place.startswith("GPU")  # the others share the host's memory

    def bind(port: Any, tensor: Any) -> Any:
        if not on_gpu:
            request.set_tensor(port, tensor)
            return tensor
        remote = core.get_default_context(place).create_tensor(tensor.element_type, tensor.shape, {})
        remote.copy_from(tensor)
        request.set_tensor(port.any_name, remote)  # Python can bind a remote tensor only by name
        return remote

    for port, tensor in zip(compiled.inputs, inputs, strict=True):
        bind(port, tensor)
    on_host = [ov.Tensor(port.get_element_type(), port.shape) for port in compiled.outputs]
    bound = list(map(bind, compiled.outputs, on_host))

    def run() -> None:
        request.start_async()  # `infer` would copy the outputs
        request.wait()  # a request takes one run at a time

    def outputs() -> list[Any]:
        if on_gpu:
            for remote, tensor in zip(bound, on_host, strict=True):
                remote.copy_to(tensor)
        return on_host

    return run, lambda: None, outputs
