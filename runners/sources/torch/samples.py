"""Makes an entry's samples on the CPU, the same in every run, and puts them into a form."""

import math
import random
import zlib
from typing import Any, NamedTuple

import numpy as np
import torch

from runners.backends.torch_calls.calls import (
    CPU,
    STAYS_ON_THE_CPU,
    TorchCall,
    copy_of,
    is_inexact,
    leaves,
    name_of,
)
from runners.sources.torch.edge_values import edge_call
from runners.sources.torch.entries import Entry, dtype_named

_DEVICE_NAMES = ("cpu", "cuda", "cuda:0")
_LONGEST_DESCRIPTION = 300


class TorchSample(NamedTuple):
    """One call of an entry, on the CPU."""

    number: int  # in the entry's own order, from 0
    call: TorchCall
    broadcasts_input: bool
    description: str
    has_edge_values: bool = False  # it is ours, and not OpInfo's


def samples_of(entry: Entry, dtype: str, *, with_gradient: bool = False) -> list[TorchSample]:
    """Returns the entry's samples in this type.

    Many are made with ops that the CPU has only for some types, so those are made in another type, and cast.
    """
    try:
        return _made(entry, dtype, with_gradient)
    except Exception:
        wanted = dtype_named(dtype)
        source = _type_to_cast_from(entry, wanted)
        if source == dtype:
            raise
    return [
        _cast(entry, sample, dtype_named(source), wanted) for sample in _made(entry, source, with_gradient)
    ]


def _type_to_cast_from(entry: Entry, wanted: torch.dtype) -> str:
    if wanted.is_floating_point:
        return "float32"
    nearest = "complex64" if wanted.is_complex else "uint8"
    return nearest if nearest in entry.claimed_types("cpu") else "float32"


def with_edge_values(entry: Entry, dtype: str, samples: list[TorchSample]) -> list[TorchSample]:
    call = edge_call(entry.name, dtype_named(dtype), is_binary=entry.is_binary)
    if call is None:
        return samples
    description = f"{_described(entry, call)}, with edge values"
    return [*samples, TorchSample(len(samples), call, False, description, has_edge_values=True)]


def without_float64(entry: Entry, sample: TorchSample) -> TorchSample:
    """Narrows a sample's 64-bit floats, which OpInfo puts in some samples of every type.

    It takes the widest float that the device has, and the samples are made on the CPU.
    """
    return _cast(entry, _cast(entry, sample, torch.float64, torch.float32), torch.complex128, torch.complex64)


def _cast(entry: Entry, sample: TorchSample, source: torch.dtype, wanted: torch.dtype) -> TorchSample:
    def cast(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor) and leaf.dtype == source:
            return copy_of(leaf, CPU, wanted)
        return wanted if leaf is source else leaf

    call = sample.call.mapped(cast)
    return sample._replace(call=call, description=_described(entry, call))


def _made(entry: Entry, dtype: str, with_gradient: bool) -> list[TorchSample]:
    seed = zlib.crc32(f"{entry.name} {dtype}".encode())
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    made = entry.info.sample_inputs_func(entry.info, "cpu", dtype_named(dtype), with_gradient)
    samples = []
    for number, sample in enumerate(made):
        call = _call_of(entry, sample)
        samples.append(TorchSample(number, call, bool(sample.broadcasts_input), _described(entry, call)))
    return samples


def _call_of(entry: Entry, sample: Any) -> TorchCall:
    args = (sample.input, *sample.args)
    if entry.op == "tensor_split" and isinstance(args[1], torch.Tensor):
        setattr(args[1], STAYS_ON_THE_CPU, True)
    call = TorchCall(args, dict(sample.kwargs))
    return call.mapped(lambda leaf: CPU if _names_a_device(leaf) else leaf)


def _names_a_device(leaf: Any) -> bool:
    return isinstance(leaf, torch.device) or (isinstance(leaf, str) and leaf in _DEVICE_NAMES)


def has_type(call: TorchCall, dtype: str, *, first_only: bool) -> bool:
    """True if the call has a tensor of the type, or names it.

    With `first_only`, an index or a mask that happens to have the type does not count.
    """
    wanted = dtype_named(dtype)
    tensors = call.tensors()[:1] if first_only else call.tensors()
    is_named = any(leaf is wanted for leaf in leaves(call[:2]))
    return is_named or any(tensor.dtype == wanted for tensor in tensors)


def names_no_place(call: TorchCall) -> bool:
    """True if no tensor or device among the arguments says where the result belongs."""
    return not any(isinstance(leaf, torch.Tensor | torch.device) for leaf in leaves(call[:2]))


def has_strides(tensor: Any) -> bool:
    """True if its elements can be laid out in another way."""
    return isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided and tensor.numel() > 1


def noncontiguous(sample: TorchSample) -> TorchCall:
    """Returns the call with a false element between any two true ones.

    In every other sample the axes lie in reverse order too.
    """

    def spread(leaf: Any) -> Any:
        if not has_strides(leaf) or hasattr(leaf, STAYS_ON_THE_CPU):
            return leaf
        axes = list(range(leaf.ndim))
        if sample.number % 2:
            axes.reverse()
        laid_out = leaf.permute(axes)
        pairs = unlike(laid_out).unsqueeze(-1).expand(*laid_out.shape, 2).contiguous()
        return pairs[..., 1].copy_(laid_out).permute(axes)

    return sample.call.mapped(spread)


def unlike(tensor: torch.Tensor) -> torch.Tensor:
    """Returns a contiguous tensor of the same shape and type, with other values."""
    if is_inexact(tensor.dtype):
        return torch.full(tensor.shape, math.nan, dtype=tensor.dtype)
    # 0 or 1, so that a kernel which takes it for an index is wrong, and does not crash.
    return (tensor.to(torch.int64) == 0).to(tensor.dtype).contiguous()


def _described(entry: Entry, call: TorchCall) -> str:
    """Writes the call out, as in "cumsum(float32[5, 5], dim=1)"."""
    shown = call.mapped(_Shown)
    arguments = [*map(repr, shown.args), *(f"{name}={value!r}" for name, value in shown.kwargs.items())]
    text = f"{entry.op}({', '.join(arguments)})"
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{text[:_LONGEST_DESCRIPTION]}…"


class _Shown:
    """Prints a tensor as its type and shape."""

    def __init__(self, leaf: Any) -> None:
        self._leaf = leaf

    def __repr__(self) -> str:
        if isinstance(self._leaf, torch.Tensor):
            return f"{name_of(self._leaf.dtype)}{list(self._leaf.shape)}"
        return "device" if isinstance(self._leaf, torch.device) else repr(self._leaf)
