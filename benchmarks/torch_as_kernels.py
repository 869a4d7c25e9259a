"""PyTorch's own CPU ops as a kernel library, to count false accusations on code that we did not write.

    opmatrix run kernels:benchmarks.torch_as_kernels:native --strict

`stepwise` computes with one rounded PyTorch call after another, as a simple kernel does.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import opmatrix
from opmatrix import Draw

domain = opmatrix.Domain("benchmark.torch")
native = domain.backend("torch-native", arrays="torch")
stepwise = domain.backend("torch-stepwise", arrays="torch")

Function = Callable[..., Any]
_erf = np.vectorize(math.erf, otypes=[float])


def matrix(low: float = -1, high: float = 1, count: int = 1) -> Function:
    """Returns an input function that draws `count` matrices of one shape, between these bounds."""

    def inputs(draw: Draw) -> list[Any]:
        shape = draw.shape(2)
        return [draw.tensor(shape, low, high) for _ in range(count)]

    return inputs


def factors(draw: Draw) -> list[Any]:
    rows, inner, columns = draw.shape(3)
    return [draw.tensor((rows, inner)), draw.tensor((inner, columns))]


def rows_and_weights(draw: Draw) -> list[Any]:
    rows, columns = draw.shape(2)
    return [draw.tensor((rows, columns)), draw.tensor(columns), draw.tensor(columns)]


def logits_and_labels(draw: Draw) -> list[Any]:
    rows, classes = draw.shape(2)
    return [draw.tensor((rows, classes), -5, 5), draw.tensor(rows, 0, classes - 1, "int64")]


def queries_keys_values(draw: Draw) -> list[Any]:
    heads, length, width = draw.shape(3)
    return [draw.tensor((heads, length, width)) for _ in range(3)]


def signal_and_filter(draw: Draw) -> list[Any]:
    channels, length = draw.shape(2)
    return [draw.tensor((1, channels, length + 2)), draw.tensor((4, channels, 3))]


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def normalised(x: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def convolved(signal: Any, weights: Any) -> Any:
    return np.einsum("nclk,ock->nol", np.lib.stride_tricks.sliding_window_view(signal, 3, -1), weights)


def tanh_gelu(x: Any, tanh: Function) -> Any:
    return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def one_pass_norm(x: Any, weight: Any, bias: Any) -> Any:
    """Computes a layer norm whose variance is the mean of the squares less the square of the mean."""
    wide = x.double() if x.dtype == torch.float64 else x.float()
    mean = wide.mean(-1, keepdim=True)
    variance = (wide * wide).mean(-1, keepdim=True) - mean * mean
    return ((wide - mean) * torch.rsqrt(variance + 1e-5)).to(x.dtype) * weight + bias


def define(
    name: str, inputs: Function, reference: Function, kernel: Function, steps: Function | None = None
) -> None:
    """Defines an op, with `kernel` for the backend `native`, and `steps`, if given, for `stepwise`."""
    domain.op(name=name, inputs=inputs, dtypes=["float32", "float16", "bfloat16", "float64"])(reference)
    native.kernel(name)(kernel)
    if steps:
        stepwise.kernel(name)(steps)


WIDE, POSITIVE = matrix(-10, 10), matrix(0, 10)
define("exp", WIDE, np.exp, torch.exp, lambda x: torch.exp2(x * math.log2(math.e)))
define("log", POSITIVE, np.log, torch.log, lambda x: torch.log2(x) * math.log(2))
define("rsqrt", POSITIVE, lambda x: x**-0.5, torch.rsqrt, lambda x: 1 / x.sqrt())
define("sin", WIDE, np.sin, torch.sin)
define("tan", matrix(-1.5, 1.5), np.tan, torch.tan, lambda x: x.sin() / x.cos())
define("tanh", matrix(-4, 4), np.tanh, torch.tanh, lambda x: 2 * torch.sigmoid(2 * x) - 1)
define("atanh", matrix(), np.arctanh, torch.atanh)
define("erf", matrix(-3, 3), _erf, torch.erf)
define("silu", WIDE, lambda x: x / (1 + np.exp(-x)), functional.silu, lambda x: x / (1 + torch.exp(-x)))
define("softplus", WIDE, lambda x: np.logaddexp(0, x), functional.softplus, lambda x: torch.log(1 + x.exp()))
define(
    "elu",
    matrix(),
    lambda x: np.where(x > 0, x, np.expm1(x)),
    functional.elu,
    lambda x: torch.where(x > 0, x, x.exp() - 1),
)
define(
    "gelu",
    WIDE,
    lambda x: tanh_gelu(x, np.tanh),
    lambda x: functional.gelu(x, approximate="tanh"),
    lambda x: tanh_gelu(x, torch.tanh),
)
define("divide", matrix(0.1, 4, count=2), np.divide, torch.div, lambda x, y: x * y.reciprocal())
define("power", matrix(0.1, 4, count=2), np.power, torch.pow, lambda x, y: torch.exp(y * x.log()))
define("addcmul", matrix(count=3), lambda x, y, z: x + y * z, torch.addcmul, lambda x, y, z: x + y * z)
define("floor", WIDE, lambda x: np.floor(x * 3), lambda x: torch.floor(x * 3))
define(
    "quantise",
    matrix(),
    lambda x: np.rint(x * 100).astype(np.int8),
    lambda x: (x * 100).round().to(torch.int8),
)
define("greater", matrix(count=2), lambda x, y: x * 0.3 > y, lambda x, y: x * 0.3 > y)
define("sum", matrix(), lambda x: x.sum(-1), lambda x: x.sum(-1))
define("column_sum", matrix(), lambda x: x.sum(0), lambda x: x.sum(0))
define("total", matrix(), np.sum, torch.sum)
define("mean", matrix(), lambda x: x.mean(-1), lambda x: x.mean(-1), lambda x: x.sum(-1) / x.shape[-1])
define("variance", matrix(), lambda x: x.var(-1), lambda x: x.var(-1, correction=0))
define(
    "norm",
    matrix(),
    lambda x: np.linalg.norm(x, axis=-1),
    lambda x: x.norm(dim=-1),
    lambda x: (x * x).sum(-1).sqrt(),
)
define("cumsum", matrix(), lambda x: x.cumsum(-1), lambda x: x.cumsum(-1))
define("argmax", matrix(), lambda x: x.argmax(-1), lambda x: x.argmax(-1))
define("sort", matrix(), np.sort, lambda x: x.sort().values)
define("softmax", matrix(-5, 5), softmax, lambda x: x.softmax(-1))
define(
    "log_softmax",
    matrix(-5, 5),
    lambda x: np.log(softmax(x)),
    lambda x: x.log_softmax(-1),
    lambda x: x - x.logsumexp(-1, True),
)
define("logsumexp", matrix(-5, 5), lambda x: np.log(np.exp(x).sum(-1)), lambda x: x.logsumexp(-1))
define(
    "layer_norm",
    rows_and_weights,
    lambda x, weight, bias: normalised(x) * weight + bias,
    lambda x, weight, bias: functional.layer_norm(x, x.shape[-1:], weight, bias),
    one_pass_norm,
)
define(
    "rms_norm",
    rows_and_weights,
    lambda x, weight, _: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weight,
    lambda x, weight, _: functional.rms_norm(x, x.shape[-1:], weight, 1e-5),
    lambda x, weight, _: x * torch.rsqrt((x * x).mean(-1, True) + 1e-5) * weight,
)
define("group_norm", matrix(), normalised, lambda x: torch.group_norm(x[:, None], 1)[:, 0])
define(
    "cross_entropy",
    logits_and_labels,
    lambda x, labels: -np.log(softmax(x))[np.arange(len(x)), labels],
    lambda x, labels: functional.cross_entropy(x, labels, reduction="none"),
)
define("matmul", factors, np.matmul, torch.matmul, lambda a, b: (a[:, :, None] * b).sum(1))
define("convolve", signal_and_filter, convolved, functional.conv1d)
define(
    "attention",
    queries_keys_values,
    lambda q, k, v: softmax(q @ k.mT / math.sqrt(q.shape[-1])) @ v,
    functional.scaled_dot_product_attention,
    lambda q, k, v: (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v,
)
