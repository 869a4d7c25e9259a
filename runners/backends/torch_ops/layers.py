"""Products, convolution, pooling and normalisation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from runners.backends.torch_ops.program import OPS, TorchNode, op

OPS.update(MatMul=lambda node, a, b: torch.matmul(a, b), Det=lambda node, x: torch.linalg.det(x))


@op("Einsum")
def einsum(node: TorchNode, *inputs: Tensor) -> Tensor:
    result = torch.einsum(node["equation"], *inputs)
    node.only_if(result.dtype == inputs[0].dtype, "that keeps an integer's type")
    return result


@op("Gemm")
def gemm(node: TorchNode, a: Tensor, b: Tensor, c: Any = None) -> Tensor:
    node.only_if(a.ndim == 2, "but for a matrix")
    a = a.T if node["transA"] else a
    b = b.T if node["transB"] else b
    alpha, beta = (
        factor if a.is_floating_point() else int(factor) for factor in (node["alpha"], node["beta"])
    )
    node.only_if((alpha, beta) == (node["alpha"], node["beta"]), "on integers with a fractional factor")
    return torch.addmm(a.new_zeros(()) if c is None else c, a, b, beta=beta, alpha=alpha)


def _window(node: TorchNode, x: Tensor) -> dict[str, Any]:
    """Returns the stride, padding and dilation of a convolution or a pool."""
    rank = x.ndim - 2
    node.unread.discard("kernel_shape")  # a convolution takes it from its weights
    pads = node["pads"] or [0] * 2 * rank
    node.only_if(
        node["auto_pad"] in ("NOTSET", "VALID") and pads[:rank] == pads[rank:],
        "with uneven or automatic pads",
    )
    node.only_if(1 <= rank <= 3, "of this rank")
    return {
        "stride": node["strides"] or [1] * rank,
        "padding": pads[:rank],
        "dilation": node["dilations"] or [1] * rank,
    }


@op("Conv")
def conv(node: TorchNode, x: Tensor, w: Tensor, bias: Any = None) -> Any:
    window = _window(node, x)
    return getattr(functional, f"conv{x.ndim - 2}d")(x, w, bias, groups=node["group"], **window)


@op("ConvTranspose")
def conv_transpose(node: TorchNode, x: Tensor, w: Tensor, bias: Any = None) -> Any:
    window = _window(node, x) | {"output_padding": node["output_padding"] or 0}
    node.only_if(node["output_shape"] is None, "with an output shape")
    return getattr(functional, f"conv_transpose{x.ndim - 2}d")(x, w, bias, groups=node["group"], **window)


@op("MaxPool", "AveragePool")
def pool(node: TorchNode, x: Tensor) -> Any:
    window = _window(node, x)
    size = node["kernel_shape"]
    window["ceil_mode"] = bool(node["ceil_mode"])
    node.only_if(
        all(2 * pad <= side for pad, side in zip(window["padding"], size, strict=True)), "with such pads"
    )
    if node.op == "MaxPool":
        return getattr(functional, f"max_pool{x.ndim - 2}d")(x, size, **window)
    node.only_if(set(window.pop("dilation")) == {1}, "with dilations")
    return getattr(functional, f"avg_pool{x.ndim - 2}d")(
        x, size, count_include_pad=bool(node["count_include_pad"]), **window
    )


@op("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: TorchNode, x: Tensor) -> Any:
    node.only_if(3 <= x.ndim <= 5, "of this rank")
    return getattr(functional, f"adaptive_{'max' if 'Max' in node.op else 'avg'}_pool{x.ndim - 2}d")(x, 1)


@op("BatchNormalization")
def batch_norm(
    node: TorchNode, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    node.only_if(not node["training_mode"] and node["spatial"] != 0, "in training")
    return functional.batch_norm(
        x, mean, variance, scale, bias, momentum=node["momentum"], eps=node["epsilon"]
    )


@op("InstanceNormalization")
def instance_norm(node: TorchNode, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.instance_norm(x, weight=scale, bias=bias, eps=node["epsilon"])


@op("GroupNormalization")
def group_norm(node: TorchNode, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    node.only_if(node.version >= 21, "with a scale for each group")
    return functional.group_norm(x, node["num_groups"], scale, bias, node["epsilon"])


@op("LayerNormalization", "RMSNormalization")
def layer_norm(node: TorchNode, x: Tensor, scale: Tensor, bias: Any = None) -> Tensor:
    shape = list(x.shape[node["axis"] :])
    fitting = all(
        list(given.shape) == shape and given.dtype == x.dtype for given in (scale, bias) if given is not None
    )
    node.only_if(fitting, "with a scale of another shape or type")
    if node.op == "RMSNormalization":
        return functional.rms_norm(x, shape, scale, node["epsilon"])
    return functional.layer_norm(x, shape, scale, bias, node["epsilon"])
