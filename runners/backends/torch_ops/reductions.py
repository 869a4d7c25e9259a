"""Ops that PyTorch computes along an axis."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from runners.backends.torch_ops.program import TorchNode, from_torch, op


@op(
    "ReduceSum",
    "ReduceMean",
    "ReduceMax",
    "ReduceMin",
    "ReduceProd",
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSumExp",
)
def reduction(node: TorchNode, x: Tensor, axes_input: Any = None) -> Any:
    axes = node.numbers(1, axes_input, "axes")
    keep = bool(node["keepdims"])
    node.only_if(not node["noop_with_empty_axes"] or axes, "that reduces nothing")
    axes = axes or list(range(x.ndim))
    node.only_if(x.ndim and all(x.shape[axis] for axis in axes), "over no elements")
    node.only_if(
        x.is_floating_point() or node.op in ("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"),
        "on integers",
    )
    match node.op:
        case "ReduceSum":
            return torch.sum(x, axes, keep, dtype=x.dtype)
        case "ReduceProd":
            for axis in sorted((given % x.ndim for given in axes), reverse=True):
                x = torch.prod(x, axis, keep, dtype=x.dtype)
            return x
        case "ReduceL1" | "ReduceL2":
            return torch.linalg.vector_norm(x, int(node.op[-1]), axes, keep)
    others: dict[str, Any] = {
        "Mean": torch.mean,
        "Max": torch.amax,
        "Min": torch.amin,
        "LogSumExp": torch.logsumexp,
    }
    return others[node.op.removeprefix("Reduce")](x, axes, keep)


@op("ArgMax", "ArgMin")
def arg_extreme(node: TorchNode, x: Tensor) -> Tensor:
    node.only_if(not node["select_last_index"], "that takes the last of a tie")
    return (torch.argmax if node.op == "ArgMax" else torch.argmin)(x, node["axis"], bool(node["keepdims"]))


@op("CumSum", "CumProd")
def cumulative(node: TorchNode, x: Tensor, axis: Tensor) -> Tensor:
    node.only_if(not (node["exclusive"] or node["reverse"]), "that is exclusive or reversed")
    number = node.numbers(1, axis)
    function = torch.cumsum if node.op == "CumSum" else torch.cumprod
    return function(x, number[0] if axis.ndim else number, dtype=x.dtype)


@op("Softmax", "LogSoftmax")
def softmax(node: TorchNode, x: Tensor) -> Tensor:
    function = torch.softmax if node.op == "Softmax" else torch.log_softmax
    # Before version 13, all axes from `axis` on count as one.
    if node.version < 13:
        return function(x.flatten(node["axis"]), -1).reshape(x.shape)
    return function(x, node["axis"])


@op("TopK")
def top_k(node: TorchNode, x: Tensor, k: Any = None) -> tuple[Tensor, ...]:
    count = node["k"] if k is None else node.numbers(1, k)[0]
    axis = node["axis"]
    largest = node["largest"] != 0
    node.only_if(node["sorted"] != 0, "that is not sorted")
    if not node.once(x, lambda: _has_ties(x, axis)):
        return tuple(torch.topk(x, count, axis, largest))
    # ONNX gives a tie to the lower index, which torch.topk does not promise.
    ranked = torch.sort(x, dim=axis, descending=largest, stable=True)
    return tuple(part.narrow(axis, 0, count) for part in ranked)


def _has_ties(x: Tensor, axis: int) -> bool:
    ordered = np.sort(np.moveaxis(from_torch(x), axis, -1))
    return bool((ordered[..., 1:] == ordered[..., :-1]).any())
