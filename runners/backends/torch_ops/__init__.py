"""Runs an ONNX graph with PyTorch's own functions. Reproductions copy these files."""

from runners.backends.torch_ops import elementwise, layers, layout, reductions
from runners.backends.torch_ops.program import Inexpressible, TorchProgram, from_torch, to_torch

__all__ = [
    "Inexpressible",
    "TorchProgram",
    "elementwise",
    "from_torch",
    "layers",
    "layout",
    "reductions",
    "to_torch",
]
