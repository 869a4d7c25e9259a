"""Products, convolution, pooling and normalisation."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from runners.backends.torch_ops.program import OPS, TorchNode, op

OPS.update(MatMul=lambda n, a, b: torch.matmul(a, b), Det=lambda n, x: torch.linalg.det(x))


@op("Einsum")
def einsum(n: TorchNode, *inputs: Tensor) -> Tensor:
    result = torch.einsum(n["equation"], *inputs)
    n.only_if(result.dtype == inputs[0].dtype, "that keeps an integer's type")
    return result


@op("Gemm")
def gemm(n: TorchNode, a: Tensor, b: Tensor, c: Any = None) -> Tensor:
    n.only_if(a.ndim == 2, "but for a matrix")
    a, b = a.T if n["transA"] else a, b.T if n["transB"] else b
    alpha, beta = (each if a.is_floating_point() else int(each) for each in (n["alpha"], n["beta"]))
    n.only_if((alpha, beta) == (n["alpha"], n["beta"]), "on integers with a fractional factor")
    return torch.addmm(a.new_zeros(()) if c is None else c, a, b, beta=beta, alpha=alpha)


def _window(n: TorchNode, x: Tensor) -> dict[str, Any]:
    rank, n.unread = x.ndim - 2, n.unread - {"kernel_shape"}
    pads = n["pads"] or [0] * 2 * rank
    n.only_if(
        n["auto_pad"] in ("NOTSET", "VALID") and pads[:rank] == pads[rank:], "with uneven or automatic pads"
    )
    n.only_if(1 <= rank <= 3, "of this rank")
    return {
        "stride": n["strides"] or [1] * rank,
        "padding": pads[:rank],
        "dilation": n["dilations"] or [1] * rank,
    }


@op("Conv")
def conv(n: TorchNode, x: Tensor, w: Tensor, bias: Any = None) -> Any:
    window = _window(n, x)
    return getattr(functional, f"conv{x.ndim - 2}d")(x, w, bias, groups=n["group"], **window)


@op("ConvTranspose")
def conv_transpose(n: TorchNode, x: Tensor, w: Tensor, bias: Any = None) -> Any:
    window = _window(n, x) | {"output_padding": n["output_padding"] or 0}
    n.only_if(n["output_shape"] is None, "with an output shape")
    return getattr(functional, f"conv_transpose{x.ndim - 2}d")(x, w, bias, groups=n["group"], **window)


@op("MaxPool", "AveragePool")
def pool(n: TorchNode, x: Tensor) -> Any:
    window, size = _window(n, x), n["kernel_shape"]
    window["ceil_mode"] = bool(n["ceil_mode"])
    n.only_if(
        all(2 * pad <= each for pad, each in zip(window["padding"], size, strict=True)), "with such pads"
    )
    if n.op == "MaxPool":
        return getattr(functional, f"max_pool{x.ndim - 2}d")(x, size, **window)
    n.only_if(set(window.pop("dilation")) == {1}, "with dilations")
    return getattr(functional, f"avg_pool{x.ndim - 2}d")(
        x, size, count_include_pad=bool(n["count_include_pad"]), **window
    )


@op("GlobalAveragePool", "GlobalMaxPool")
def global_pool(n: TorchNode, x: Tensor) -> Any:
    n.only_if(3 <= x.ndim <= 5, "of this rank")
    return getattr(functional, f"adaptive_{'max' if 'Max' in n.op else 'avg'}_pool{x.ndim - 2}d")(x, 1)


@op("BatchNormalization")
def batch_norm(
    n: TorchNode, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    n.only_if(not n["training_mode"] and n["spatial"] != 0, "in training")
    return functional.batch_norm(x, mean, variance, scale, bias, momentum=n["momentum"], eps=n["epsilon"])


@op("InstanceNormalization")
def instance_norm(n: TorchNode, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.instance_norm(x, weight=scale, bias=bias, eps=n["epsilon"])


@op("GroupNormalization")
def group_norm(n: TorchNode, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    n.only_if(n.version >= 21, "with a scale for each group")
    return functional.group_norm(x, n["num_groups"], scale, bias, n["epsilon"])


@op("LayerNormalization", "RMSNormalization")
def layer_norm(n: TorchNode, x: Tensor, scale: Tensor, bias: Any = None) -> Tensor:
    shape = list(x.shape[n["axis"] :])
    fitting = all(
        list(each.shape) == shape and each.dtype == x.dtype for each in (scale, bias) if each is not None
    )
    n.only_if(fitting, "with a scale of another shape or type")
    if n.op == "RMSNormalization":
        return functional.rms_norm(x, shape, scale, n["epsilon"])
    return functional.layer_norm(x, shape, scale, bias, n["epsilon"])
