"""For ops whose outputs may be right in several ways: what all right outputs have in common.

Each function gets the call, and its outputs in the widest types.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from runners.backends.torch_calls.calls import TorchCall, is_inexact, widened
from runners.backends.torch_calls.forms import Form
from runners.backends.torch_calls.running import CallProgram, Function, Tensors

Unique = Callable[[TorchCall, Tensors], Tensors]


def _argument(call: TorchCall, position: int, name: str, default: Any) -> Any:
    return call.args[position] if len(call.args) > position else call.kwargs.get(name, default)


def _input(call: TorchCall) -> torch.Tensor:
    return widened(call.args[0].detach())


def _picked(source: torch.Tensor, dim: int, indices: torch.Tensor) -> Tensors:
    """Returns the elements that the indices pick, and which are in range. Among equal ones, any is right."""
    source = source if is_inexact(source.dtype) else source.long()  # `gather` lacks some unsigned types
    source, indices = torch.atleast_1d(source), torch.atleast_1d(indices)
    if indices.ndim < source.ndim:
        indices = indices.unsqueeze(dim)
    in_range = (indices >= 0) & (indices < source.shape[dim])
    return [source.gather(dim, indices * in_range), in_range]


def _are_distinct(indices: torch.Tensor, dim: int) -> torch.Tensor:
    ordered: torch.Tensor = torch.atleast_1d(indices).sort(dim).values
    return ordered.diff(dim=dim) != 0


def _with_indices(dim_position: int) -> Unique:
    def unique(call: TorchCall, outputs: Tensors) -> Tensors:
        if len(outputs) == 1:
            return outputs
        return [outputs[0], *_picked(_input(call), _argument(call, dim_position, "dim", -1), outputs[1])]

    return unique


def _sorted(call: TorchCall, outputs: Tensors) -> Tensors:
    if call.kwargs.get("stable"):
        return outputs
    *values, indices = outputs
    dim = _argument(call, 1, "dim", -1)
    return [*values, *_picked(_input(call), dim, indices), _are_distinct(indices, dim)]


def _top_k(call: TorchCall, outputs: Tensors) -> Tensors:
    dim = _argument(call, 2, "dim", -1)
    values, indices = map(torch.atleast_1d, outputs)
    if not _argument(call, 4, "sorted", True):
        values, order = values.sort(dim)
        indices = indices.gather(dim, order)
    return [values, *_picked(_input(call), dim, indices), _are_distinct(indices, dim)]


def _max_pool(dims: int) -> Unique:
    def unique(call: TorchCall, outputs: Tensors) -> Tensors:
        if len(outputs) == 1:
            return outputs
        return [outputs[0], *_picked(_input(call).flatten(-dims), -1, outputs[1].flatten(-dims))]

    return unique


def _gram(matrix: torch.Tensor) -> torch.Tensor:
    """Returns the Gram matrix, which is the identity if the columns are orthonormal."""
    return (matrix.mH @ matrix).detach()


def _svd(*, gives_v: bool) -> Unique:
    def unique(call: TorchCall, outputs: Tensors) -> Tensors:
        u, s, v = outputs
        v = v if gives_v else v.mH
        rank = s.shape[-1]
        return [(u[..., :rank] * s[..., None, :]) @ v[..., :rank].mH, s, _gram(u), _gram(v)]

    return unique


def _eigh(call: TorchCall, outputs: Tensors) -> Tensors:
    values, vectors = outputs
    return [values, (vectors * values[..., None, :]) @ vectors.mH, _gram(vectors)]


def _eig(call: TorchCall, outputs: Tensors) -> Tensors:
    """Returns the matrix rebuilt from its eigenvectors, or else the sums of its eigenvalues' powers.

    Eigenvalues come in any order, and those sums tell them all.
    """
    values, *vectors = outputs
    unit = values / max(float(_input(call).abs().sum(-1).max()), 1) if values.numel() else values
    sums = [(unit**power).sum(-1) for power in range(1, values.shape[-1] + 1)]
    if not vectors:
        return sums
    matrix = torch.linalg.solve_ex(vectors[0], vectors[0] * values[..., None, :], left=False).result
    return [matrix, torch.linalg.vector_norm(vectors[0].detach(), dim=-2)]


def _qr(call: TorchCall, outputs: Tensors) -> Tensors:
    q, r = outputs
    if q.ndim < r.ndim:  # only R was asked for
        return [r.mH @ r, r.tril(-1)]
    return [q @ r, r.tril(-1), _gram(q)]


def _lu(call: TorchCall, outputs: Tensors) -> Tensors:
    p, lower, upper = outputs
    product = p @ lower @ upper if p.numel() else lower @ upper
    return [product, lower.triu().detach(), upper.tril(-1).detach()]


def _lu_factor(call: TorchCall, outputs: Tensors) -> Tensors:
    factors, pivots, *info = outputs
    in_range = (pivots >= 1) & (pivots <= factors.shape[-2])
    p, lower, upper = torch.lu_unpack(factors, torch.where(in_range, pivots, 1))
    return [p @ lower @ upper, in_range, *info]


def _byte(call: TorchCall, outputs: Tensors) -> Tensors:
    """Blanks the elements that were negative floats, which have no value as unsigned integers."""
    source = _input(call)
    if not (source.is_floating_point() or source.is_complex()):
        return outputs
    return [torch.where(source.real > -1, outputs[0], 0)]


def _unique(call: TorchCall, outputs: Tensors) -> Tensors:
    """Sorts the values, which may come in any order unless the op is asked to sort them."""
    if call.kwargs.get("sorted", True) or call.kwargs.get("dim") is not None:
        return outputs
    values, *others = outputs
    values = values if is_inexact(values.dtype) else values.long()
    order = values.argsort()
    found = [values[order]]
    if call.kwargs.get("return_inverse"):
        found += _picked(values, 0, others[0].flatten())
    return [*found, others[-1][order]] if call.kwargs.get("return_counts") else found


def _geqrf(call: TorchCall, outputs: Tensors) -> Tensors:
    reflectors, factors = outputs
    rank = factors.shape[-1]
    q = torch.linalg.householder_product(reflectors[..., :rank], factors)
    return [q @ reflectors[..., :rank, :].triu(), _gram(q)]


# Their other outputs are saved statistics or a driver's extras, whose types and places depend on the device.
FIRST_OUTPUT_ONLY = frozenset(
    {
        "native_layer_norm",
        "native_group_norm",
        "native_batch_norm",
        "_native_batch_norm_legit",
        "_batch_norm_with_update",
        "linalg.lstsq",
        "torch.ops.aten._efficient_attention_forward",
        "torch.ops.aten._flash_attention_forward",
    }
)
UNIQUE: Mapping[str, Unique] = {
    **dict.fromkeys(("sort", "argsort"), _sorted),
    **dict.fromkeys(("median", "nanmedian", "mode", "cummax", "cummin"), _with_indices(1)),
    "kthvalue": _with_indices(2),
    "topk": _top_k,
    **{f"nn.functional.max_pool{dims}d": _max_pool(dims) for dims in (1, 2, 3)},
    **{f"nn.functional.adaptive_max_pool{dims}d": _max_pool(dims) for dims in (1, 2, 3)},
    **{f"nn.functional.fractional_max_pool{dims}d": _max_pool(dims) for dims in (2, 3)},
    **dict.fromkeys(("svd", "svd_lowrank", "pca_lowrank"), _svd(gives_v=True)),
    "linalg.svd": _svd(gives_v=False),
    "linalg.eigh": _eigh,
    **dict.fromkeys(("linalg.eig", "linalg.eigvals"), _eig),
    **dict.fromkeys(("qr", "linalg.qr"), _qr),
    "linalg.lu": _lu,
    **dict.fromkeys(("lu", "linalg.lu_factor", "linalg.lu_factor_ex"), _lu_factor),
    "geqrf": _geqrf,
    "unique": _unique,
    "byte": _byte,
}


def program_for(op: str, function: Function, form: Form, call: TorchCall) -> CallProgram:
    unique = partial(UNIQUE[op], call) if op in UNIQUE else None
    return CallProgram(function, form, unique, 1 if op in FIRST_OUTPUT_ONLY else None)
