"""Each timed case as a user of PyTorch would write it, without our mapping from ONNX."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from runners.cases.trial import Trial

Call = Callable[[], Any]

_IN_TORCH = """Add Sub Mul Div Neg Abs Sqrt Pow Exp Log MatMul Greater Less Where Relu Sigmoid Tanh Sin Cos
    Tan Atan Erf Reciprocal Floor Ceil Round Sign"""
_IN_FUNCTIONAL = "Elu Selu HardSwish Gelu Mish Softplus Softsign"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{op: getattr(torch, op.lower()) for op in _IN_TORCH.split()},
    **{op: getattr(functional, op.lower()) for op in _IN_FUNCTIONAL.split()},
    "Equal": torch.eq,
    "LeakyRelu": functional.leaky_relu,
}


def _transposed_copy(x: Tensor) -> Tensor:
    return x.T.contiguous()


def _sliced_copy(x: Tensor) -> Tensor:
    return x[:, 1:-1].contiguous()


def _scatter_nd(x: Tensor, indices: Tensor, updates: Tensor) -> Call:
    return partial(x.index_put, (indices[:, 0],), updates)


def _split(x: Tensor, sizes: Tensor) -> Call:
    lengths = sizes.tolist()
    return lambda: [part.contiguous() for part in x.split(lengths, -1)]


def _expand(x: Tensor, shape: Tensor) -> Call:
    sizes = torch.broadcast_shapes(x.shape, shape.tolist())
    return lambda: x.expand(sizes).contiguous()


def _pad(x: Tensor, pads: Tensor, value: Tensor) -> Call:
    return partial(functional.pad, x, pads.reshape(2, -1).T.flip(0).flatten().tolist(), value=value.item())


# From the node's inputs to its call. Where PyTorch would give a view, the call copies it, as ONNX's op does.
_CALLS: dict[str, Callable[..., Call]] = {
    "ReduceSum": lambda x, axes: partial(x.sum, -1, keepdim=True),
    "ReduceMean": lambda x, axes: partial(x.mean, -1, keepdim=True),
    "ReduceMax": lambda x, axes: partial(x.amax, -1, keepdim=True),
    "ReduceMin": lambda x, axes: partial(x.amin, -1, keepdim=True),
    "ReduceL1": lambda x, axes: partial(torch.linalg.vector_norm, x, 1, -1, keepdim=True),
    "ReduceL2": lambda x, axes: partial(torch.linalg.vector_norm, x, 2, -1, keepdim=True),
    "ReduceLogSumExp": lambda x, axes: partial(x.logsumexp, -1, keepdim=True),
    "ArgMax": lambda x: partial(x.argmax, -1, keepdim=True),
    "CumSum": lambda x, axis: partial(x.cumsum, -1),
    "TopK": lambda x, k: partial(x.topk, k.item()),
    "Softmax": lambda x: partial(x.softmax, -1),
    "LogSoftmax": lambda x: partial(x.log_softmax, -1),
    "Clip": lambda x, low, high: partial(x.clamp, low.item(), high.item()),
    "Max": lambda a, b, c: lambda: torch.maximum(torch.maximum(a, b), c),
    "Min": lambda a, b, c: lambda: torch.minimum(torch.minimum(a, b), c),
    "Sum": lambda a, b, c: lambda: a + b + c,
    "Cast": lambda x: partial(x.to, torch.float16),
    "Transpose": lambda x: partial(_transposed_copy, x),
    "Concat": lambda *parts: partial(torch.cat, parts, -1),
    "Slice": lambda x, *limits: partial(_sliced_copy, x),
    "Split": _split,
    "Pad": _pad,
    "Tile": lambda x, repeats: partial(x.repeat, repeats.tolist()),
    "Expand": _expand,
    "Gather": lambda x, rows: lambda: x[rows],
    "GatherElements": lambda x, indices: partial(x.gather, 1, indices % x.shape[1]),
    "ScatterElements": lambda x, indices, updates: partial(x.scatter, 0, indices % len(x), updates),
    "ScatterND": _scatter_nd,
    "Gemm": lambda a, b, c: partial(torch.addmm, c, a, b),
    "Conv": lambda x, w: partial(functional.conv2d, x, w, padding=1),
    "ConvTranspose": lambda x, w: partial(functional.conv_transpose2d, x, w, stride=2),
    "MaxPool": lambda x: partial(functional.max_pool2d, x, 2),
    "AveragePool": lambda x: partial(functional.avg_pool2d, x, 2),
    "GlobalAveragePool": lambda x: partial(functional.adaptive_avg_pool2d, x, 1),
    "BatchNormalization": lambda x, w, b, mean, var: partial(functional.batch_norm, x, mean, var, w, b),
    "InstanceNormalization": lambda x, w, b: partial(functional.instance_norm, x, weight=w, bias=b),
    "LayerNormalization": lambda x, w, b: partial(functional.layer_norm, x, w.shape, w, b),
}


def native_call(op: str, trial: Trial, device: torch.device) -> Call:
    """Returns PyTorch's own call for the op's float32 case of the timing suite, with its inputs bound."""
    graph = trial.program.graph
    arrays = {info.name: np.asarray(value) for info, value in zip(graph.input, trial.inputs, strict=True)}
    arrays |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    tensors = [torch.from_numpy(arrays[name].copy()).to(device) for name in graph.node[0].input]
    if op in _CALLS:
        return _CALLS[op](*tensors)
    return partial(_FUNCTIONS[op], *tensors)
