"""From an op, a type and a form to a trial that a wrong kernel would fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

from runners.backends.kernels.calls import Call
from runners.backends.kernels.library import Op
from runners.cases.case import CaseEnded, Verdict
from runners.cases.comparison import compare
from runners.cases.expected import Expected
from runners.cases.trial import Trial
from runners.cases.values import Array, DType, is_float
from runners.sources.kernels.example import Example
from runners.sources.kernels.forms import Form
from runners.sources.kernels.tolerances import ROUNDING_NOISE, expected_of, size_of_inputs

_ATTEMPTS = 4
_HEADROOM = 0.95  # of a type's largest value, beyond which a rounding may overflow


@dataclass(frozen=True)
class KernelTrial(Trial):
    program: Call
    largest: int = field(kw_only=True)  # the elements of its largest tensor

    @property
    def input_names(self) -> Sequence[str]:
        return [str(position) for position in self.program.tensors]

    def elements(self, asked_for: int) -> int:
        return asked_for if asked_for / 2 <= self.largest <= asked_for * 2 else max(self.largest, 1)


def make_trial(op: Op, dtype: str, form: Form) -> KernelTrial:
    """Draws again while a result overflows, or zeros would pass. Raises CaseEnded if that never ends."""
    all_zeros, excuse = None, ""
    for attempt in range(_ATTEMPTS):
        example = Example(op, dtype, form, attempt)
        dtypes = example.result_dtypes
        if not all(map(_fits, example.results, dtypes)):
            excuse = "The right result is beyond the range of its type."
            continue
        expected = expected_of(example)
        trial = KernelTrial(example.call(), list(example.tensors.values()), expected, largest=example.largest)
        if op.ulps is not None or not example.largest or _zeros_would_fail(expected, example):
            return trial
        if _is_zero(example):
            all_zeros = trial
        excuse = f"In {dtype} the result is so uncertain here that an output of all zeros would pass."
    if all_zeros:
        return all_zeros
    raise CaseEnded(Verdict("skipped", f"It would tell nothing. {excuse}"))


def _fits(result: Array, dtype: DType) -> bool:
    if not is_float(dtype):
        with np.errstate(invalid="ignore"):
            return np.array_equal(result.astype(dtype), result)
    largest = float(ml_dtypes.finfo(dtype).max)
    size = np.abs(result.astype(np.float64))
    return not np.any((size > _HEADROOM * largest) & (size != largest) & np.isfinite(size))


def _zeros_would_fail(expected: Sequence[Expected], example: Example) -> bool:
    zeros = [
        np.zeros(result.shape, dtype)
        for result, dtype in zip(example.results, example.result_dtypes, strict=True)
    ]
    return bool(compare(expected, zeros).problem)


def _is_zero(example: Example) -> bool:
    noise = ROUNDING_NOISE * size_of_inputs(example)
    return all(np.all(np.abs(result.astype(np.float64)) <= noise) for result in example.results)
