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
def reduction(n: TorchNode, x: Tensor, axes_input: Any = None) -> Any:
    axes, keep = n.numbers(1, axes_input, "axes"), bool(n["keepdims"])
    n.only_if(not n["noop_with_empty_axes"] or axes, "that reduces nothing")
    axes = axes or list(range(x.ndim))
    n.only_if(x.ndim and all(x.shape[axis] for axis in axes), "over no elements")
    n.only_if(
        x.is_floating_point() or n.op in ("ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"), "on integers"
    )
    match n.op:
        case "ReduceSum":
            return torch.sum(x, axes, keep, dtype=x.dtype)
        case "ReduceProd":
            for axis in sorted((each % x.ndim for each in axes), reverse=True):
                x = torch.prod(x, axis, keep, dtype=x.dtype)
            return x
        case "ReduceL1" | "ReduceL2":
            return torch.linalg.vector_norm(x, int(n.op[-1]), axes, keep)
    others: dict[str, Any] = {
        "Mean": torch.mean,
        "Max": torch.amax,
        "Min": torch.amin,
        "LogSumExp": torch.logsumexp,
    }
    return others[n.op.removeprefix("Reduce")](x, axes, keep)


@op("ArgMax", "ArgMin")
def arg_extreme(n: TorchNode, x: Tensor) -> Tensor:
    n.only_if(not n["select_last_index"], "that takes the last of a tie")
    return (torch.argmax if n.op == "ArgMax" else torch.argmin)(x, n["axis"], bool(n["keepdims"]))


@op("CumSum", "CumProd")
def cumulative(n: TorchNode, x: Tensor, axis: Tensor) -> Tensor:
    n.only_if(not (n["exclusive"] or n["reverse"]), "that is exclusive or reversed")
    number = n.numbers(1, axis)
    return (torch.cumsum if n.op == "CumSum" else torch.cumprod)(
        x, number[0] if axis.ndim else number, dtype=x.dtype
    )


@op("Softmax", "LogSoftmax")
def softmax(n: TorchNode, x: Tensor) -> Tensor:
    function = torch.softmax if n.op == "Softmax" else torch.log_softmax
    # Before version 13, all axes from `axis` on count as one.
    return function(x, n["axis"]) if n.version >= 13 else function(x.flatten(n["axis"]), -1).reshape(x.shape)


@op("TopK")
def top_k(n: TorchNode, x: Tensor, k: Any = None) -> tuple[Tensor, ...]:
    count, axis, largest = n.numbers(1, k, "k"), n["axis"], n["largest"] != 0
    count = count if k is None else count[0]
    n.only_if(n["sorted"] != 0, "that is not sorted")
    if not n.once(x, lambda: _has_ties(x, axis)):
        return tuple(torch.topk(x, count, axis, largest))
    # ONNX gives a tie to the lower index, which torch.topk does not promise.
    ranked = torch.sort(x, dim=axis, descending=largest, stable=True)
    return tuple(each.narrow(axis, 0, count) for each in ranked)


def _has_ties(x: Tensor, axis: int) -> bool:
    ordered = np.sort(np.moveaxis(from_torch(x), axis, -1))
    return bool((ordered[..., 1:] == ordered[..., :-1]).any())
