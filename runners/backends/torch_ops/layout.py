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
    Concat=lambda node, *inputs: torch.cat(inputs, node["axis"]),
    Transpose=lambda node, x: x.permute(node["perm"] or list(reversed(range(x.ndim)))),
    Flatten=lambda node, x: x.reshape(math.prod(x.shape[: node["axis"]]), math.prod(x.shape[node["axis"] :])),
    Expand=lambda node, x, shape: x.expand(torch.broadcast_shapes(x.shape, node.numbers(1, shape))),
    Tile=lambda node, x, repeats: x.repeat(node.numbers(1, repeats)),
    Trilu=lambda node, x, k=None: (torch.triu if node["upper"] else torch.tril)(x, node.numbers(1, k) or 0),
    Shape=lambda node, x: torch.tensor(
        x.shape[node["start"] : node["end"]], dtype=torch.int64, device=node.device
    ),
    Size=lambda node, x: torch.tensor(x.numel(), device=node.device),
    GatherElements=lambda node, x, indices: torch.gather(x, node["axis"], _from_start(node, x, indices)),
)


def _from_start(node: TorchNode, x: Tensor, indices: Tensor) -> Any:
    """Makes negative indices count from the start, since PyTorch's may not count from the end."""
    return node.once(
        indices, lambda: torch.where(indices < 0, indices + x.shape[node["axis"]], indices).long()
    )


@op("Constant")
def constant(node: TorchNode) -> Tensor:
    node.only_if(node["value"] is not None, "without a tensor")
    return to_torch(onnx.numpy_helper.to_array(node["value"]), node.device)


@op("Reshape")
def reshape(node: TorchNode, x: Tensor, shape: Tensor) -> Tensor:
    keeps_zero = node["allowzero"]
    return x.reshape(
        [size or (0 if keeps_zero else x.shape[axis]) for axis, size in enumerate(node.numbers(1, shape))]
    )


@op("Squeeze")
def squeeze(node: TorchNode, x: Tensor, axes_input: Any = None) -> Tensor:
    axes = node.numbers(1, axes_input, "axes")
    return x.squeeze() if axes is None else x.squeeze(axes)


@op("Unsqueeze")
def unsqueeze(node: TorchNode, x: Tensor, axes_input: Any = None) -> Tensor:
    axes = node.numbers(1, axes_input, "axes")
    node.only_if(isinstance(axes, list), "with axes that are no list")
    for axis in sorted(given % (x.ndim + len(axes)) for given in axes):
        x = x.unsqueeze(axis)
    return x


@op("Slice")
def slices(node: TorchNode, x: Tensor, *limits: Any) -> Tensor:
    given = [*limits, None, None, None, None]
    starts = node.numbers(1, given[0], "starts")
    ends = node.numbers(2, given[1], "ends")
    axes = node.numbers(3, given[2], "axes")
    steps = node.numbers(4, given[3])
    index = [slice(None)] * x.ndim
    for at, axis in enumerate(axes or range(len(starts))):
        node.only_if(not steps or steps[at] > 0, "that steps backwards")
        index[axis] = slice(starts[at], ends[at], steps[at] if steps else None)
    return x[tuple(index)]


@op("Split")
def split(node: TorchNode, x: Tensor, sizes: Any = None) -> tuple[Tensor, ...]:
    equal = math.ceil(x.shape[node["axis"]] / (node["num_outputs"] or len(node.outputs)))
    return tuple(torch.split(x, node.numbers(1, sizes, "split") or equal, node["axis"]))


@op("Pad")
def pad(node: TorchNode, x: Tensor, pads_input: Any = None, fill: Any = None, axes: Any = None) -> Tensor:
    pads = node.numbers(1, pads_input, "pads")
    mode = node["mode"]
    node.only_if(axes is None and mode == "constant", "on chosen axes, or but with a constant")
    node.only_if(min(pads, default=0) >= 0, "with negative pads")  # it crops first, and ONNX last
    value = node.numbers(2, fill, "value") or 0
    # It takes the constant as a float64.
    node.only_if(not isinstance(value, list) and float(value) == value, "with such a constant")
    return functional.pad(
        x, [pads[axis + end * x.ndim] for axis in reversed(range(x.ndim)) for end in (0, 1)], value=value
    )


@op("Gather")
def gather(node: TorchNode, x: Tensor, indices: Tensor) -> Tensor:
    leading: list[slice | Tensor] = [slice(None)] * (node["axis"] % x.ndim)
    leading.append(indices.long())
    return x[tuple(leading)]


@op("GatherND")
def gather_nd(node: TorchNode, x: Tensor, indices: Tensor) -> Tensor:
    node.only_if(not node["batch_dims"] and indices.shape[-1], "with batches")
    return x[indices.long().unbind(-1)]


@op("Scatter", "ScatterElements")
def scatter(node: TorchNode, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    axis = node["axis"]
    reduction = node["reduction"] or "none"
    node.only_if(reduction in ("none", *_REDUCTIONS), f"with the reduction {reduction}")
    if reduction == "none":
        return torch.scatter(x, axis, _from_start(node, x, indices), updates)
    return torch.scatter_reduce(x, axis, _from_start(node, x, indices), updates, _REDUCTIONS[reduction])


@op("ScatterND")
def scatter_nd(node: TorchNode, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    reduction = node["reduction"] or "none"
    node.only_if(reduction in ("none", "add") and indices.shape[-1], f"with the reduction {reduction}")
    by_axis = node.once(indices, lambda: indices.long().unbind(-1))
    return x.index_put(by_axis, updates, accumulate=reduction == "add")
