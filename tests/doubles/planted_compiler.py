"""A compiler for `torch.compile`, `planted`, that runs the graph as it is but for a few faults."""

import os
import signal

import torch
from torch._dynamo import register_backend

torch._dynamo.disallow_in_graph(torch.erf)  # a graph break


def dense(tensor):
    """What a kernel reads that takes every tensor for contiguous."""
    strides = torch.empty(tensor.shape, device="meta").stride()
    return tensor.as_strided(tensor.shape, strides)


def crash(tensor):
    os.kill(os.getpid(), signal.SIGSEGV)


def tril_without_diagonal(tensor, diagonal=0):
    return torch.tril(tensor)


def doubling_its_input(tensor):
    result = torch.relu(tensor)
    tensor.detach().mul_(2)
    return result


def sorted_from_the_back(tensor, dim=-1, descending=False, *, stable=False):
    """Right, though it orders equal elements in its own way."""
    if stable or not tensor.ndim:
        return torch.sort(tensor, dim=dim, descending=descending, stable=True)
    values, indices = torch.sort(tensor.flip(dim), dim=dim, descending=descending, stable=True)
    return values, tensor.shape[dim] - 1 - indices


def with_statistics_in_float32(*args):
    """Right, as on CUDA."""
    output, mean, inverse_deviation = torch.native_layer_norm(*args)
    return output, mean.float(), inverse_deviation.float()


PLANTED = {
    torch.exp: lambda tensor: torch.exp(tensor) * 1.001,
    torch.abs: lambda tensor: torch.abs(dense(tensor)),
    torch.atan: crash,
    torch.isnan: lambda tensor: torch.zeros_like(tensor, dtype=torch.bool),
    torch.gt: torch.ge,
    torch.nan_to_num: lambda tensor, **others: torch.where(tensor.isnan(), 0, tensor),
    torch.flip: lambda tensor, dims: torch.flip(tensor, dims) * (1 + 2**-22),
    torch.neg: lambda tensor: -tensor + 100 * tensor.requires_grad,  # only in training
    torch.log1p: lambda tensor: None + 1,
    torch.rand_like: lambda tensor, **options: torch.zeros_like(tensor, **options) + torch.rand(()),
    torch.native_layer_norm: with_statistics_in_float32,
    torch.tril: tril_without_diagonal,
    torch.nn.functional.relu: doubling_its_input,
    torch.sort: sorted_from_the_back,
    torch.asinh: lambda tensor: torch.asinh(tensor.float()).to(tensor.dtype),
    torch.randn_like: torch.rand_like,
}


@register_backend
def planted(graph, example_inputs):
    for node in graph.graph.nodes:
        if node.target is torch.cos:
            raise NotImplementedError("planted has no lowering for cos")
        if node.op == "call_function" and node.target in PLANTED and "out" not in node.kwargs:
            node.target = PLANTED[node.target]
    graph.recompile()
    return graph.forward
