"""Describes one of PyTorch's devices, and waits for it."""

import os
import platform
from collections.abc import Callable
from typing import Any

from runners.backends.devices import Device, cuda_device, processor
from runners.errors import CannotDo, CannotTry


def torch_device(kind: str, index: int, *, make_current: bool = False) -> Device:
    """Describes the device, or raises CannotDo.

    With `make_current`, kernels that name no device are launched on it.
    """
    import torch  # late: kernels with other arrays do without it

    if kind == "cpu" and not index:
        return processor()
    if kind == "cuda":
        if not torch.backends.cuda.is_built():
            raise CannotDo("This build of PyTorch has no CUDA.")
        device = cuda_device(index)
        if make_current:
            torch.cuda.set_device(index)
        return device
    if kind == "mps" and torch.backends.mps.is_available() and not index:
        if os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK", "0") != "0":
            raise CannotDo("PYTORCH_ENABLE_MPS_FALLBACK would hand work to the CPU unseen. Unset it.")
        return Device(torch.backends.mps.get_name(), f"macOS {platform.mac_ver()[0]}")
    if kind in ("cpu", "mps"):
        raise CannotDo(f"PyTorch has no device {kind}:{index} here.")
    return _other_device(kind, index, make_current)


def _other_device(kind: str, index: int, make_current: bool) -> Device:
    """Describes a device as far as its module, such as `torch.xpu`, tells."""
    import torch

    try:
        torch.device(kind)
    except RuntimeError:
        raise CannotDo(f"PyTorch has no device {kind} here. Import the module that registers it.") from None
    module: Any = getattr(torch, kind, None)
    if hasattr(module, "device_count") and index >= module.device_count():
        raise CannotDo(f"PyTorch has no device {kind}:{index} here.")
    if make_current and hasattr(module, "set_device"):
        module.set_device(index)
    return Device(str(module.get_device_name(index)) if hasattr(module, "get_device_name") else kind)


def waiting_function(device: Any) -> Callable[[], object]:
    """Returns the device module's own `synchronize`, which waits for the current device.

    Unlike `torch.accelerator`, it needs nothing of a team's device but that function.
    """
    import torch

    wait = getattr(getattr(torch, device.type, None), "synchronize", None)
    if not callable(wait):
        raise CannotTry(f"There is no torch.{device.type}.synchronize with which to wait for it.")
    return wait  # type: ignore[no-any-return]
