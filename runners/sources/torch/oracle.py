"""What one sample must give."""

import math
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import Any

import torch

from runners.backends.torch_calls.calls import TorchCall, is_inexact, leaves, widened, widest_like
from runners.backends.torch_calls.comparing import Distribution, Spec, wrong_values
from runners.backends.torch_calls.running import Tensors, outputs_of, results_of
from runners.backends.torch_calls.unique import program_for
from runners.sources.torch import special_ops
from runners.sources.torch.bounds import (
    DOUBLE,
    SINGLE,
    Precision,
    conditioning_of,
    largest_size,
    precision_of,
    rounding_bound,
    typical_size,
)
from runners.sources.torch.cpu_runs import WideRun, plain_run, wide_run
from runners.sources.torch.distributions import distributions_of
from runners.sources.torch.entries import Entry
from runners.sources.torch.precise import (
    float64_by_default,
    in_widest_types,
    numpy_outputs,
    with_floats_for_integers,
)

_LARGEST_COUNTED = 1000  # beyond it a value is more likely a mask than a term
_CUBIC_GROWTH = 4
_BICUBIC_MODE = 2  # as `grid_sampler_2d` numbers its modes
_AT_A_POLE = 1e6  # a change that one rounding causes


class Oracle:
    """The right outputs of one sample, and how far they may be off.

    Their types come from the CPU's plain run, and their values from NumPy or the wide run.
    """

    def __init__(self, entry: Entry, call: TorchCall, *, is_gradient: bool) -> None:
        self.entry = entry
        self.call = call
        self.is_gradient = is_gradient
        self.program = program_for(entry.op, entry.info.op, "gradient" if is_gradient else "given", call)
        wide = WideRun() if entry.op in special_ops.TYPE_DEPENDENT else wide_run(self.program, call)
        self.written = wide.written
        self.is_random = wide.has_drawn and entry.op not in special_ops.RANDOM_METHOD
        self.plain = plain_run(self.program, call, wide.written)
        self._from_pytorch = self.plain.outputs if wide.outputs is None else wide.outputs
        from_numpy = self._from_numpy()
        self.precise = self._from_pytorch if from_numpy is None else from_numpy
        # False where the CPU's plain run could only be held against itself.
        self.is_independent = from_numpy is not None or self._is_wider(wide.outputs)

    @property
    def is_confirmed(self) -> bool:
        """False if only NumPy has answered, which may mean something else by a type."""
        return self._from_pytorch is not None

    @cached_property
    def specs(self) -> list[Spec]:
        dtypes = dict(enumerate(output.dtype for output in self.plain.outputs or ()))
        return [Spec(output.shape, dtypes.get(place)) for place, output in enumerate(self.precise or ())]

    @cached_property
    def values(self) -> Tensors:
        return self.comparable([widened(output) for output in self.precise or ()])

    @cached_property
    def distributions(self) -> list[Distribution]:
        return distributions_of(lambda: self._run_wide(in_widest_types(self.call)), self.precision.eps)

    @cached_property
    def precision(self) -> Precision:
        """The precision of the narrowest float that goes in or comes out."""
        named = [leaf for leaf in leaves(self.call[:2]) if isinstance(leaf, torch.dtype)]
        dtypes = {*named, *(tensor.dtype for tensor in (*self.call.tensors(), *(self.plain.outputs or ())))}
        if special_ops.ROUGH_IN_FLOAT64.fullmatch(self.entry.op):
            dtypes.add(torch.float32)
        precisions = map(precision_of, filter(is_inexact, dtypes))
        return max(precisions, key=lambda precision: precision.eps, default=DOUBLE)

    @cached_property
    def rounding_bounds(self) -> Tensors:
        if self._only_moves_values:
            return [torch.zeros(())] * len(self.values)
        return [rounding_bound(values, self.precision) for values in self.values]

    def comparable(self, outputs: Tensors) -> Tensors:
        """Reduces outputs to what all right ones have in common."""
        if self.program.unique is None or self.is_gradient:
            return outputs
        return self.program.unique([widened(output) for output in outputs])

    def conditioned_bounds(self, precision: Precision, rounds: int) -> Tensors:
        """Returns `rounding_bounds`, widened by what rounding inside the op can do. Rounds cost time."""
        if self._only_moves_values and precision == self.precision:
            return self.rounding_bounds
        is_exact = self.entry.name in special_ops.EXACT and not self.is_gradient
        if is_exact or self.entry.op in special_ops.TYPE_DEPENDENT:
            return [rounding_bound(values, precision) for values in self.values]
        spreads = [torch.zeros(())] * len(self.values)
        largest = 1.0
        if rounds and self.is_confirmed:
            with suppress(Exception):  # the CPU takes the call only as it is
                by_norm = not self.entry.is_elementwise
                spreads, largest = conditioning_of(
                    self._evaluate, self._in_floats, precision, rounds, by_norm=by_norm
                )
        if self.is_gradient and largest > torch.finfo(precision.dtype).max:
            return [torch.tensor(math.inf)] * len(self.values)  # it is the gradient of an overflow
        largest = min(max(largest, largest_size(self.call.tensors())), _LARGEST_COUNTED)
        pairs = zip(self.values, spreads, strict=True)
        return [self._bound(values, spread, precision, largest) for values, spread in pairs]

    def _bound(
        self, values: torch.Tensor, spread: torch.Tensor, precision: Precision, largest: float
    ) -> torch.Tensor:
        if not is_inexact(values.dtype):
            if self.entry.op in special_ops.TRUNCATING:
                return 1 + values.double().abs() * SINGLE.units * SINGLE.eps
            return spread if self.entry.op in special_ops.ROUNDED_DECISIONS else torch.zeros(())
        bound = rounding_bound(values, precision) + precision.spreads * spread
        if self.entry.is_elementwise:
            # At a pole NumPy may give infinity, where PyTorch gives whatever huge number rounding makes.
            return torch.where(values.isinf() & (spread > _AT_A_POLE), math.inf, bound)
        # An element that is small because larger ones cancel inside a kernel keeps their error.
        size = typical_size(values)
        if self._is_bicubic:
            width = max(self.call.args[0].shape) if self.is_gradient else 1  # the grid's is scaled by it
            size = _CUBIC_GROWTH * largest * width
        return bound + precision.units * precision.eps * size + precision.floor * largest

    @cached_property
    def _only_moves_values(self) -> bool:
        """True if the op only copies or selects values, and converts none to another type."""
        if self.is_gradient or not special_ops.MOVING.fullmatch(self.entry.op) or not self.call.tensors():
            return False
        dtypes = {tensor.dtype for tensor in self.call.tensors() if is_inexact(tensor.dtype)}
        has_no_constant = not any(isinstance(leaf, float | complex) for leaf in leaves(self.call[:2]))
        is_modulus = self.entry.op == "abs" and any(dtype.is_complex for dtype in dtypes)
        return len(dtypes) == 1 and has_no_constant and not is_modulus

    @property
    def _is_bicubic(self) -> bool:
        if self.entry.op not in special_ops.CUBIC:
            return False
        return self.call.kwargs.get("mode") == "bicubic" or self.call.args[2:3] == (_BICUBIC_MODE,)

    @property
    def _in_floats(self) -> TorchCall:
        """The call, with floats for its integers if the op makes floats of those.

        NumPy would compute the sine of an int8 in float16.
        """
        gives_floats = any(is_inexact(output.dtype) for output in self._from_pytorch or ())
        if self.entry.is_elementwise and gives_floats:
            return with_floats_for_integers(self.call)
        return self.call

    def _run_wide(self, wide_call: TorchCall, steps: AbstractContextManager[Any] | None = None) -> Tensors:
        with float64_by_default():
            results = results_of(self.program, wide_call, steps or nullcontext())
        return outputs_of(results, wide_call, self.written)

    def _evaluate(self, wide_call: TorchCall, steps: AbstractContextManager[Any]) -> Tensors:
        return self.comparable(self._run_wide(wide_call, steps))

    def _is_wider(self, wide_outputs: Tensors | None) -> bool:
        """False where the wide run is the very same computation as the plain one."""
        if wide_outputs is None:
            return False
        inputs_widen = any(tensor.dtype != widest_like(tensor.dtype) for tensor in self.call.tensors())
        if inputs_widen or self.plain.outputs is None:
            return True
        return [output.dtype for output in wide_outputs] != [output.dtype for output in self.plain.outputs]

    def _from_numpy(self) -> Tensors | None:
        """Returns NumPy's outputs in PyTorch's types, or None if they have another form, and so meaning."""
        reference = self.entry.info.ref
        from_pytorch = self._from_pytorch
        if not reference or self.is_gradient or self.is_random or self.entry.op in special_ops.TYPE_DEPENDENT:
            return None
        outputs = numpy_outputs(reference, self._in_floats)
        if outputs is None:
            return None
        outputs = outputs[: self.program.checked_outputs]
        if from_pytorch is None:
            return [widened(output) for output in outputs]
        if [output.shape for output in outputs] != [output.shape for output in from_pytorch]:
            return None
        outputs = [output.to(other.dtype) for output, other in zip(outputs, from_pytorch, strict=True)]
        if self.entry.doubts_its_reference:
            bounds = [rounding_bound(output, DOUBLE) for output in outputs]
            return None if wrong_values(outputs, bounds, from_pytorch) else outputs
        return outputs
