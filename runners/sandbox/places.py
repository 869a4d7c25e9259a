"""Names the devices that a backend keeps busy.

Such a name is a *place*, as in `cpu` or `gpu-0`. All of a host's processes agree on it, so that they can lock
it.
"""

import re
import subprocess
import sys
from collections.abc import Mapping

from runners.backends import adapter_for
from runners.backends.devices import DEVICE_INDEX, Device, cuda_device
from runners.common.processes import SECRETS, python_environment
from runners.errors import CannotDo
from runners.sandbox.process import START_SECONDS

CPU = "cpu"

_IGNORE_CUDAS_VARIABLES = ("onnxruntime-webgpu", "openvino-")


def places_of(backend: str, options: Mapping[str, str], device: Device) -> list[str]:
    """Returns the devices that the backend may keep busy. The likeliest is first, and goes to the server."""
    if device.software or not (adapter_for(backend).gpu or device.is_gpu):
        return [CPU]
    if device.uuid:
        return [f"gpu-{device.uuid}"]
    index = int(options.get(DEVICE_INDEX, 0))
    return _gpus_numbered(index, counts_as_cuda=not backend.startswith(_IGNORE_CUDAS_VARIABLES))


def places_of_command(device: str) -> list[str]:
    """Like `places_of`, for the `device` of a command, which inherits the worker's environment."""
    # nvidia-smi prints a UUID with GPU- or MIG- in front.
    if uuid := re.fullmatch(r"(?:gpu-|mig-)+([0-9a-f-]{36})", device.lower()):
        return [f"gpu-{uuid[1]}"]
    numbered = re.fullmatch(r"gpu-(\d+)", device)
    return _gpus_numbered(int(numbered[1]), counts_as_cuda=True) if numbered else [device]


def _gpus_numbered(index: int, *, counts_as_cuda: bool) -> list[str]:
    """Returns the places that a GPU's index may mean, the likeliest first.

    An index may mean two cards: OpenCL counts those that CUDA shows, and Vulkan all of the host's.
    """
    ours = python_environment(without=SECRETS)
    unmasked = python_environment(without=(*SECRETS, "CUDA_VISIBLE_DEVICES"))
    unmasked["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
    environments = (ours, unmasked) if counts_as_cuda else (unmasked, ours)
    uuids = [_cuda_uuid(index, environment) for environment in environments]
    cards = [f"gpu-{uuid}" for uuid in dict.fromkeys(uuids) if uuid]
    return [*cards, f"gpu-{index}"]


def _cuda_uuid(index: int, environment: Mapping[str, str]) -> str:
    """Returns the UUID of CUDA's card with this index, or "" if there is none.

    It asks in a new process, since the driver reads its variables only once.
    """
    command = [sys.executable, "-P", "-m", __name__, str(index)]
    try:
        asked = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=START_SECONDS
        )
    except subprocess.TimeoutExpired:
        return ""
    return asked.stdout.strip()


if __name__ == "__main__":
    try:
        print(cuda_device(int(sys.argv[1])).uuid or "")
    except CannotDo as problem:
        sys.exit(str(problem))
