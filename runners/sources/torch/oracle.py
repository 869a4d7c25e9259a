"""What one sample must give."""

import math
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

import torch

from runners.backends.torch_calls.calls import CPU, Call, is_inexact, leaves, sent_to, widened, widest_like
from runners.backends.torch_calls.comparing import Spec, changed_inputs, wrong_values
from runners.backends.torch_calls.running import Program, Tensors, outputs_of, results_of
from runners.backends.torch_calls.unique import UNIQUE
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
from runners.sources.torch.entries import Entry
from runners.sources.torch.precise import (
    float64_by_default,
    in_widest_types,
    numpy_outputs,
    with_floats_for_integers,
)

_LARGEST_COUNTED = 1000  # beyond it a value is more likely a mask than a term
_CUBIC_GROWTH = 2


class Oracle:
    """It runs the call on the CPU twice: as it is, for the outputs' types, and widened, for their values."""

    def __init__(self, entry: Entry, call: Call, *, is_gradient: bool) -> None:
        self.entry, self.call = entry, call
        unique = partial(UNIQUE[entry.op], call) if entry.op in UNIQUE else None
        self.program = Program(entry.info.op, "gradient" if is_gradient else "given", unique)
        self.written: list[int] = []  # the inputs that the op changes, which count as further outputs
        self.is_random = False
        self.eager: Tensors | None = None  # None where the CPU refuses the call in its own types
        self.returned: Any = None  # from that run
        self.cpu_problem = ""
        self.passed: Tensors | None = None  # outputs that were found right, which another form may repeat
        precise = None if entry.op in special_ops.TYPE_DEPENDENT else self._first_widened_run()
        self._run_as_it_is()
        self.is_independent = precise is not None and self._is_more_precise(precise)
        self.precise = self.eager if precise is None else precise
        self.is_confirmed = self.precise is not None  # NumPy alone may mean something else by a type
        if (from_numpy := self._from_numpy()) is not None:
            self.precise, self.is_independent = from_numpy, True

    @cached_property
    def specs(self) -> list[Spec]:
        dtypes = dict(enumerate(output.dtype for output in self.eager or ()))
        return [Spec(output.shape, dtypes.get(place)) for place, output in enumerate(self.precise or ())]

    @cached_property
    def values(self) -> Tensors:
        return self.comparable([widened(output) for output in self.precise or ()])

    @cached_property
    def precision(self) -> Precision:
        """Of the narrowest float that goes in or comes out."""
        named = [leaf for leaf in leaves(self.call[:2]) if isinstance(leaf, torch.dtype)]
        dtypes = {*named, *(tensor.dtype for tensor in (*self.call.tensors(), *(self.eager or ())))}
        return max(map(precision_of, filter(is_inexact, dtypes)), key=lambda it: it.eps, default=DOUBLE)

    @cached_property
    def rounding_bounds(self) -> Tensors:
        return [rounding_bound(values, self.precision) for values in self.values]

    @cached_property
    def _promotes_integers(self) -> bool:
        return self.entry.is_elementwise and any(is_inexact(output.dtype) for output in self.precise or ())

    def comparable(self, outputs: Tensors) -> Tensors:
        """What is unique in them."""
        if self.program.unique is None or self.program.form == "gradient":
            return outputs
        return self.program.unique([widened(output) for output in outputs])

    def conditioned_bounds(self, precision: Precision, rounds: int) -> Tensors:
        """Wider than `rounding_bounds`, by what rounding inside the op can do. Rounds cost time."""
        is_exact = self.entry.name in special_ops.EXACT and self.program.form != "gradient"
        if is_exact or self.entry.op in special_ops.TYPE_DEPENDENT:
            return [rounding_bound(values, precision) for values in self.values]
        spreads, largest = [torch.zeros(())] * len(self.values), 1.0
        if rounds and self.is_confirmed:
            with suppress(Exception):  # the CPU takes the call only as it is
                call = with_floats_for_integers(self.call) if self._promotes_integers else self.call
                spreads, largest = conditioning_of(
                    self._comparable_outputs, call, precision, rounds, by_norm=not self.entry.is_elementwise
                )
        if self.program.form == "gradient" and largest > torch.finfo(precision.dtype).max:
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
            return bound
        # An element that is small because larger ones cancel inside a kernel keeps their error.
        size = typical_size(values)
        if self.entry.op in special_ops.CUBIC:
            size = _CUBIC_GROWTH * max(largest, largest_size([values]))
        return bound + precision.units * precision.eps * size + precision.floor * largest

    def run_widened(self, wide_call: Call, steps: AbstractContextManager[Any] | None = None) -> Tensors:
        with float64_by_default():
            results = results_of(self.program, wide_call, steps or nullcontext())
        return outputs_of(results, wide_call, self.written)

    def _comparable_outputs(self, wide_call: Call, steps: AbstractContextManager[Any]) -> Tensors:
        return self.comparable(self.run_widened(wide_call, steps))

    def _first_widened_run(self) -> Tensors | None:
        """It also shows whether the call draws random numbers, and which inputs it writes to."""
        state = torch.default_generator.get_state()
        try:
            wide_call = in_widest_types(self.call)
            versions = [tensor._version for tensor in wide_call.tensors()]
            with float64_by_default():
                results = results_of(self.program, wide_call)
        except Exception:
            return None
        has_drawn = not torch.equal(state, torch.default_generator.get_state())
        self.is_random = has_drawn and self.entry.op not in special_ops.RANDOM_METHOD
        if self.program.form != "gradient":
            # Neither sign is enough: a kernel may not count its write, or write the same values.
            counted = [
                place for place, it in enumerate(wide_call.tensors()) if it._version != versions[place]
            ]
            self.written = sorted({*counted, *changed_inputs(self.call, wide_call)})
        return outputs_of(results, wide_call, self.written)

    def _run_as_it_is(self) -> None:
        def keeping_what_it_returns(*args: Any, **kwargs: Any) -> Any:
            self.returned = self.program.function(*args, **kwargs)
            return self.returned

        try:
            copy = sent_to(CPU, self.call)
            results = results_of(self.program._replace(function=keeping_what_it_returns), copy)
            self.eager = outputs_of(results, copy, self.written)
        except Exception as error:
            self.cpu_problem = str(error).strip().partition("\n")[0]

    def _is_more_precise(self, precise: Tensors) -> bool:
        """False where the widened run is the very same computation."""
        if self.eager is None or any(
            tensor.dtype != widest_like(tensor.dtype) for tensor in self.call.tensors()
        ):
            return True
        return [output.dtype for output in precise] != [output.dtype for output in self.eager]

    def _from_numpy(self) -> Tensors | None:
        """In PyTorch's types. None where NumPy's outputs have another form, and so another meaning."""
        is_plain = self.entry.info.ref and self.program.form != "gradient" and not self.is_random
        if not is_plain or self.entry.op in special_ops.TYPE_DEPENDENT:
            return None
        # NumPy would compute the sine of an int8 in float16.
        call = with_floats_for_integers(self.call) if self._promotes_integers else self.call
        outputs = numpy_outputs(self.entry.info.ref, call)
        if outputs is None or self.precise is None:
            return outputs and [widened(output) for output in outputs]
        if [output.shape for output in outputs] != [output.shape for output in self.precise]:
            return None
        outputs = [output.to(theirs.dtype) for output, theirs in zip(outputs, self.precise, strict=True)]
        if self.entry.doubts_its_reference:
            bounds = [rounding_bound(output, DOUBLE) for output in outputs]
            return None if wrong_values(outputs, bounds, self.precise) else outputs
        return outputs
