"""How far a right result may be from the precise one."""

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode

from runners.backends.torch_calls.calls import TorchCall, fetched, is_inexact, leaves, widened
from runners.backends.torch_calls.running import Tensors
from runners.sources.torch.precise import in_widest_types
from runners.sources.torch.special_ops import LOOKED_INTO

# It gets a call in the widest types, and a context to run it in.
Evaluate = Callable[[TorchCall, AbstractContextManager[Any]], Tensors]


class Precision(NamedTuple):
    """How much error a type of float allows."""

    dtype: torch.dtype  # a real one
    eps: float
    units: float  # of `eps`, by which any result may be off
    spreads: float  # how many times the effect of rounding may be added to that
    floor: float  # an absolute error that is always allowed, since the samples' values are near 1


_SINGLE = torch.finfo(torch.float32).eps
# PyTorch's own tests allow float64 1e-7. This is strict enough to tell it from float32.
DOUBLE = Precision(torch.float64, 2.0**-40, 32, 16, 32 * 2.0**-40)
SINGLE = Precision(torch.float32, _SINGLE, 32, 16, 32 * _SINGLE)
TENSOR_FLOAT = Precision(torch.float32, 2.0**-10, 2, 4, SINGLE.floor)

_FAR = 3
_FAR_WEIGHT = 0.6  # a far nudge counts for little more than a near one, unless it crosses a jump
_ROUNDS_OF_STEPS = 16


def precision_of(dtype: torch.dtype) -> Precision:
    real = dtype.to_real()
    if real in (torch.float64, torch.float32):
        return DOUBLE if real == torch.float64 else SINGLE
    return Precision(real, torch.finfo(real).eps, 2, 2, SINGLE.floor)


def rounding_bound(values: torch.Tensor, precision: Precision) -> torch.Tensor:
    """Returns a few units in each element's last place, or 0 for integers."""
    if not is_inexact(values.dtype):
        return torch.zeros(())
    return values.abs().nan_to_num_(0, 0).mul_(precision.units * precision.eps).add_(precision.floor)


def typical_size(values: torch.Tensor) -> float:
    """Returns the median size of the nonzero values, since a mask or a pole can make a few huge."""
    sizes = values.abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return float(sizes.median()) if sizes.numel() else 0


def largest_size(tensors: Iterable[torch.Tensor]) -> float:
    """Returns the largest size among the tensors' finite floats, and at least 1."""
    floats = (fetched(tensor) for tensor in tensors if is_inexact(tensor.dtype) and tensor.numel())
    return max((1, *(float(widened(tensor).abs().nan_to_num(0, 0).max()) for tensor in floats)))


class Conditioning(NamedTuple):
    """How sensitive a call is to rounding."""

    spreads: Tensors  # how far rounding can move each element of each output
    largest: float  # of the values on the way


def conditioning_of(
    evaluate: Evaluate, call: TorchCall, precision: Precision, rounds: int, *, by_norm: bool
) -> Conditioning:
    """Measures how far rounding can move the call's outputs.

    Each round runs the call twice: with its inputs nudged, and with each step rounded.
    With `by_norm`, every other nudge is a far one, and moves small elements as far as typical ones. It finds
    the jumps that a kernel's own rounding can cross, as from one pixel or bin to the next.
    """
    generator = torch.Generator().manual_seed(0)
    rounding = _Rounding(precision, generator)
    centres = evaluate(in_widest_types(call), nullcontext())
    spreads = [torch.zeros(centre.shape, dtype=torch.float64) for centre in centres]

    def widen_spreads(wide_call: TorchCall, steps: AbstractContextManager[Any], weight: float) -> None:
        # A step that overflows leaves the element open. A nudge out of the op's domain tells nothing.
        nan_counts_as = math.inf if steps is rounding else 0
        with suppress(Exception):  # a probability went above 1, say
            outputs = evaluate(wide_call, steps)
            if [output.shape for output in outputs] == [centre.shape for centre in centres]:
                for spread, centre, output in zip(spreads, centres, outputs, strict=True):
                    torch.maximum(spread, weight * _distance(centre, output, nan_counts_as), out=spread)

    for number in range(rounds):
        is_far = by_norm and number % 2 == 1
        nudge = partial(_nudged, precision=precision, generator=generator, is_far=is_far)
        widen_spreads(in_widest_types(call).mapped(nudge), nullcontext(), _FAR_WEIGHT if is_far else 1)
        if number < _ROUNDS_OF_STEPS:
            widen_spreads(in_widest_types(call), rounding, 1)
    return Conditioning(spreads, rounding.largest)


def _distance(centre: torch.Tensor, output: torch.Tensor, nan_counts_as: float) -> torch.Tensor:
    if not is_inexact(centre.dtype):
        centre, output = centre.double(), output.double()
    is_same = (output == centre) | (output.isnan() & centre.isnan())
    return torch.where(is_same, 0, (output - centre).abs().nan_to_num(nan_counts_as, math.inf)).double()


def _noise(tensor: torch.Tensor, precision: Precision, generator: torch.Generator) -> torch.Tensor:
    """Draws noise of up to one unit in the last place of 1, either way."""
    uniform = torch.rand(tensor.shape, dtype=tensor.dtype, generator=generator)
    return precision.eps * (2 * uniform - (1 + 1j if tensor.is_complex() else 1))


def _nudged(leaf: Any, *, precision: Precision, generator: torch.Generator, is_far: bool) -> Any:
    if isinstance(leaf, torch.Tensor) and is_inexact(leaf.dtype) and leaf.layout == torch.strided:
        values = leaf.detach()
        sizes = values.abs().nan_to_num(0, 0)
        if is_far:  # a zero stays, since it is often a mask or a triangle's other half
            sizes = torch.where(sizes > 0, _FAR * sizes.clamp(min=typical_size(values)), 0)
        return (values + sizes * _noise(values, precision, generator)).requires_grad_(leaf.requires_grad)
    if isinstance(leaf, float) and math.isfinite(leaf):  # a kernel may round its parameters too
        rounded = torch.tensor(leaf, dtype=torch.float64).to(precision.dtype).item()
        return rounded if math.isfinite(rounded) and rounded else leaf
    return leaf


class _Rounding(TorchDispatchMode):
    """Computes in the widest types, and rounds what each aten op gives to the narrow one, up or down."""

    def __init__(self, precision: Precision, generator: torch.Generator) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._precision = precision
        self._generator = generator
        self.largest = 1.0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.name() in LOOKED_INTO and op in decomposition_table:
            with self:
                return decomposition_table[op](*args, **(kwargs or {}))
        returned = op(*args, **(kwargs or {}))
        if not op.is_view:
            for leaf in leaves(returned):
                if isinstance(leaf, torch.Tensor) and is_inexact(leaf.dtype) and leaf.layout == torch.strided:
                    if "empty" not in op.name():
                        self.largest = max(self.largest, largest_size([leaf]))
                    self._round(torch.view_as_real(leaf) if leaf.is_complex() else leaf)
        return returned

    def _round(self, tensor: torch.Tensor) -> None:
        """Rounds the tensor in place, up or down at random.

        What the narrow type holds exactly stays, so that a maximum still equals one of its inputs.
        """
        narrow = self._precision.dtype
        is_held = tensor.to(torch.float32 if narrow == torch.float64 else narrow).to(tensor.dtype) == tensor
        noise = _noise(tensor, self._precision, self._generator)
        rounded = (tensor * (1 + noise / 2)).to(narrow).to(tensor.dtype)
        if not is_held.all():
            tensor.copy_(torch.where(is_held, tensor, rounded))
