"""Ops that PyTorch computes element by element."""

from functools import reduce
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

from runners.backends.torch_ops.program import OPS, TorchNode, op, torch_type

_SAME_NAME = """Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Greater IsNaN Less Log
    Log1p Mul Neg Reciprocal Relu Round Sigmoid Sign Sin Sinh Sqrt Sub Tan Tanh Where"""
_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(torch, name.lower()) for name in _SAME_NAME.split()},
    **{name: getattr(torch, f"logical_{name.lower()}") for name in ("And", "Or", "Xor", "Not")},
    **{f"Bitwise{name}": getattr(torch, f"bitwise_{name.lower()}") for name in ("And", "Or", "Xor", "Not")},
    **{name: getattr(functional, name.lower()) for name in ("HardSwish", "Mish", "Softplus", "Softsign")},
    "Equal": torch.eq,
    "GreaterOrEqual": torch.ge,
    "LessOrEqual": torch.le,
    "Identity": torch.clone,
}
OPS.update(dict.fromkeys(_FUNCTIONS, lambda node, *inputs: _FUNCTIONS[node.op](*inputs)))
OPS.update(
    Div=lambda node, a, b: (
        torch.div(a, b) if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc")
    ),
    Mod=lambda node, a, b: torch.fmod(a, b) if node["fmod"] else torch.remainder(a, b),
    Elu=lambda node, x: functional.elu(x, node["alpha"]),
    Celu=lambda node, x: functional.celu(x, node["alpha"]),
    LeakyRelu=lambda node, x: functional.leaky_relu(x, node["alpha"]),
    Gelu=lambda node, x: functional.gelu(x, approximate=node["approximate"]),
    ThresholdedRelu=lambda node, x: functional.threshold(x, node["alpha"], 0),
    Max=lambda node, *inputs: reduce(torch.maximum, inputs),
    Min=lambda node, *inputs: reduce(torch.minimum, inputs),
    Sum=lambda node, *inputs: reduce(torch.add, inputs),
)


@op("Erf")
def erf(node: TorchNode, x: Tensor) -> Tensor:
    node.only_if(x.is_floating_point(), "on integers")
    return torch.erf(x)


@op("Pow")
def power(node: TorchNode, base: Tensor, exponent: Tensor) -> Tensor:
    node.only_if(base.dtype == exponent.dtype, "with an exponent of another type")
    return torch.pow(base, exponent)


@op("Selu")
def selu(node: TorchNode, x: Tensor) -> Tensor:
    return functional.selu(x)


@op("IsInf")
def is_inf(node: TorchNode, x: Tensor) -> Tensor:
    negative, positive = node["detect_negative"], node["detect_positive"]
    node.only_if(negative or positive, "for no sign")
    if negative and positive:
        return torch.isinf(x)
    return torch.isneginf(x) if negative else torch.isposinf(x)


@op("Clip")
def clip(node: TorchNode, x: Tensor, low: Any = None, high: Any = None) -> Tensor:
    if node.version < 11:  # its defaults are float32's limits, which a narrower type cannot hold
        low, high = (None if abs(bound) > 1e38 else bound for bound in (node["min"], node["max"]))
    elif x.is_floating_point() and not any(bound.ndim for bound in (low, high) if bound is not None):
        # With numbers for bounds, PyTorch has a quicker kernel.
        low, high = node.numbers(1, low), node.numbers(2, high)
    return x.clone() if low is None and high is None else torch.clamp(x, low, high)


@op("Cast")
def cast(node: TorchNode, x: Tensor) -> Tensor:
    return x.to(torch_type(onnx.helper.tensor_dtype_to_np_dtype(node["to"]).name))


@op("CastLike")
def cast_like(node: TorchNode, x: Tensor, like: Tensor) -> Tensor:
    return x.to(like.dtype)
