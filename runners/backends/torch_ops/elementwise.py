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
    **{"Equal": torch.eq, "GreaterOrEqual": torch.ge, "LessOrEqual": torch.le, "Identity": torch.clone},
}
OPS.update(dict.fromkeys(_FUNCTIONS, lambda n, *inputs: _FUNCTIONS[n.op](*inputs)))
OPS.update(
    Div=lambda n, a, b: torch.div(a, b) if a.is_floating_point() else torch.div(a, b, rounding_mode="trunc"),
    Mod=lambda n, a, b: torch.fmod(a, b) if n["fmod"] else torch.remainder(a, b),
    Elu=lambda n, x: functional.elu(x, n["alpha"]),
    Celu=lambda n, x: functional.celu(x, n["alpha"]),
    LeakyRelu=lambda n, x: functional.leaky_relu(x, n["alpha"]),
    Gelu=lambda n, x: functional.gelu(x, approximate=n["approximate"]),
    ThresholdedRelu=lambda n, x: functional.threshold(x, n["alpha"], 0),
    Max=lambda n, *inputs: reduce(torch.maximum, inputs),
    Min=lambda n, *inputs: reduce(torch.minimum, inputs),
    Sum=lambda n, *inputs: reduce(torch.add, inputs),
)


@op("Erf")
def erf(n: TorchNode, x: Tensor) -> Tensor:
    n.only_if(x.is_floating_point(), "on integers")
    return torch.erf(x)


@op("Pow")
def power(n: TorchNode, base: Tensor, exponent: Tensor) -> Tensor:
    n.only_if(base.dtype == exponent.dtype, "with an exponent of another type")
    return torch.pow(base, exponent)


@op("Selu")
def selu(n: TorchNode, x: Tensor) -> Tensor:
    return functional.selu(x)


@op("IsInf")
def is_inf(n: TorchNode, x: Tensor) -> Tensor:
    signs = n["detect_negative"], n["detect_positive"]
    n.only_if(any(signs), "for no sign")
    return torch.isinf(x) if all(signs) else torch.isneginf(x) if signs[0] else torch.isposinf(x)


@op("Clip")
def clip(n: TorchNode, x: Tensor, low: Any = None, high: Any = None) -> Tensor:
    low, high = (n["min"], n["max"]) if n.version < 11 else (low, high)
    if n.version < 11:  # its defaults are float32's limits, which a narrower type cannot hold
        low, high = (None if abs(each) > 1e38 else each for each in (low, high))
    elif x.is_floating_point() and not any(bound.ndim for bound in (low, high) if bound is not None):
        # With numbers for bounds, PyTorch has a quicker kernel.
        low, high = n.numbers(1, low), n.numbers(2, high)
    return x.clone() if low is None and high is None else torch.clamp(x, low, high)


@op("Cast")
def cast(n: TorchNode, x: Tensor) -> Tensor:
    return x.to(torch_type(onnx.helper.tensor_dtype_to_np_dtype(n["to"]).name))


@op("CastLike")
def cast_like(n: TorchNode, x: Tensor, like: Tensor) -> Tensor:
    return x.to(like.dtype)
