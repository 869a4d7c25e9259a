"""What one of PyTorch's devices is."""

import os
import platform

from runners.backends.devices import Device, cuda_device, processor
from runners.errors import CannotDo


def torch_device(kind: str, index: int, *, make_current: bool = False) -> Device:
    """With `make_current`, kernels that name no device are launched on it."""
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
    raise CannotDo(f"PyTorch has no device {kind}:{index} here. Opmatrix knows cpu, cuda and mps.")
