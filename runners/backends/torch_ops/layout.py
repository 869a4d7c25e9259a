"""Ops that move, choose or create elements."""

import math
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

from runners.backends.torch_ops.program import OPS, TorchNode, op, to_torch

_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}

OPS.update(
    Concat=lambda n, *inputs: torch.cat(inputs, n["axis"]),
    Transpose=lambda n, x: x.permute(n["perm"] or list(reversed(range(x.ndim)))),
    Flatten=lambda n, x: x.reshape(math.prod(x.shape[: n["axis"]]), math.prod(x.shape[n["axis"] :])),
    Expand=lambda n, x, shape: x.expand(torch.broadcast_shapes(x.shape, n.numbers(1, shape))),
    Tile=lambda n, x, repeats: x.repeat(n.numbers(1, repeats)),
    Trilu=lambda n, x, k=None: (torch.triu if n["upper"] else torch.tril)(x, n.numbers(1, k) or 0),
    Shape=lambda n, x: torch.tensor(x.shape[n["start"] : n["end"]], dtype=torch.int64, device=n.device),
    Size=lambda n, x: torch.tensor(x.numel(), device=n.device),
    GatherElements=lambda n, x, indices: torch.gather(x, n["axis"], _from_start(n, x, indices)),
)


def _from_start(n: TorchNode, x: Tensor, indices: Tensor) -> Any:
    """ONNX's indices may count from the end of the axis, and PyTorch's may not."""
    return n.once(indices, lambda: torch.where(indices < 0, indices + x.shape[n["axis"]], indices).long())


@op("Constant")
def constant(n: TorchNode) -> Tensor:
    n.only_if(n["value"] is not None, "without a tensor")
    return to_torch(onnx.numpy_helper.to_array(n["value"]), n.device)


@op("Reshape")
def reshape(n: TorchNode, x: Tensor, shape: Tensor) -> Tensor:
    keeps_zero = n["allowzero"]
    return x.reshape(
        [size or (0 if keeps_zero else x.shape[axis]) for axis, size in enumerate(n.numbers(1, shape))]
    )


@op("Squeeze")
def squeeze(n: TorchNode, x: Tensor, axes_input: Any = None) -> Tensor:
    axes = n.numbers(1, axes_input, "axes")
    return x.squeeze() if axes is None else x.squeeze(axes)


@op("Unsqueeze")
def unsqueeze(n: TorchNode, x: Tensor, axes_input: Any = None) -> Tensor:
    axes = n.numbers(1, axes_input, "axes")
    n.only_if(isinstance(axes, list), "with axes that are no list")
    for axis in sorted(each % (x.ndim + len(axes)) for each in axes):
        x = x.unsqueeze(axis)
    return x


@op("Slice")
def slices(n: TorchNode, x: Tensor, *limits: Any) -> Tensor:
    given = [*limits, None, None, None, None]
    starts, ends, axes, steps = (
        n.numbers(1 + at, given[at], name) for at, name in enumerate(("starts", "ends", "axes", ""))
    )
    index = [slice(None)] * x.ndim
    for at, axis in enumerate(axes or range(len(starts))):
        n.only_if(not steps or steps[at] > 0, "that steps backwards")
        index[axis] = slice(starts[at], ends[at], steps[at] if steps else None)
    return x[tuple(index)]


@op("Split")
def split(n: TorchNode, x: Tensor, sizes: Any = None) -> tuple[Tensor, ...]:
    equal = math.ceil(x.shape[n["axis"]] / (n["num_outputs"] or len(n.outputs)))
    return tuple(torch.split(x, n.numbers(1, sizes, "split") or equal, n["axis"]))


@op("Pad")
def pad(n: TorchNode, x: Tensor, pads_input: Any = None, fill: Any = None, axes: Any = None) -> Tensor:
    pads, mode = n.numbers(1, pads_input, "pads"), n["mode"]
    n.only_if(axes is None and mode == "constant", "on chosen axes, or but with a constant")
    n.only_if(min(pads, default=0) >= 0, "with negative pads")  # it crops first, and ONNX last
    value = n.numbers(2, fill, "value") or 0
    # It takes the constant as a float64.
    n.only_if(not isinstance(value, list) and float(value) == value, "with such a constant")
    return functional.pad(
        x, [pads[axis + end * x.ndim] for axis in reversed(range(x.ndim)) for end in (0, 1)], value=value
    )


@op("Gather")
def gather(n: TorchNode, x: Tensor, indices: Tensor) -> Tensor:
    leading: list[slice | Tensor] = [slice(None)] * (n["axis"] % x.ndim)
    leading.append(indices.long())
    return x[tuple(leading)]


@op("GatherND")
def gather_nd(n: TorchNode, x: Tensor, indices: Tensor) -> Tensor:
    n.only_if(not n["batch_dims"] and indices.shape[-1], "with batches")
    return x[indices.long().unbind(-1)]


@op("Scatter", "ScatterElements")
def scatter(n: TorchNode, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis, reduction = n["axis"], n["reduction"] or "none"
    n.only_if(reduction in ("none", *_REDUCTIONS), f"with the reduction {reduction}")
    if reduction == "none":
        return torch.scatter(x, axis, _from_start(n, x, indices), updates)
    return torch.scatter_reduce(x, axis, _from_start(n, x, indices), updates, _REDUCTIONS[reduction])


@op("ScatterND")
def scatter_nd(n: TorchNode, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    reduction = n["reduction"] or "none"
    n.only_if(reduction in ("none", "add") and indices.shape[-1], f"with the reduction {reduction}")
    by_axis = n.once(indices, lambda: indices.long().unbind(-1))
    return x.index_put(by_axis, updates, accumulate=reduction == "add")
