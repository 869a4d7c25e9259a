"""From an op, a type and a form to a trial that a wrong kernel would fail."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from runners.backends.kernels.calls import KernelCall
from runners.backends.kernels.library import KernelOp
from runners.cases.case import CaseEnded, Verdict
from runners.cases.comparison import compare
from runners.cases.trial import Trial
from runners.cases.values import Array, DType, float_info, is_float
from runners.sources.kernels.example import Example
from runners.sources.kernels.forms import Form
from runners.sources.kernels.tolerances import ROUNDING_NOISE, Expectations

_ATTEMPTS = 4
_HEADROOM = 0.95  # of a type's largest value, beyond which a rounding may overflow
_FAR_APART = 0.25  # of a result's largest element: more than any tolerance that is worth running


@dataclass(frozen=True)
class KernelTrial(Trial):
    """A trial of one call of a team's kernel."""

    program: KernelCall
    largest: int = field(kw_only=True)  # the elements of its largest tensor
    doubt: str = ""  # why a pass would tell nothing
    shapes_may_differ: bool = False  # since a rounding can change them

    @property
    def input_names(self) -> Sequence[str]:
        return [str(position) for position in self.program.tensors]

    @property
    def timed_runs_count(self) -> bool:
        """True unless it writes its inputs, since any other is timed by the very call that is checked."""
        return not self.program.writes

    def elements(self, asked_for: int) -> int:
        return asked_for if asked_for / 2 <= self.largest <= asked_for * 2 else max(self.largest, 1)

    def verdict_of(self, problem: str | None, change: str | None, ulps: float | None = None) -> Verdict:
        if self.doubt and not (problem or change):
            return Verdict("skipped", f"It gave no wrong result, which tells nothing here: {self.doubt}.")
        if self.shapes_may_differ and problem and ": expected shape" in problem and not change:
            return Verdict("skipped", f"Not counted, because a rounding can change the shape. {problem}")
        return super().verdict_of(problem, change, ulps)


def make_trial(op: KernelOp, dtype: str, form: Form) -> KernelTrial:
    """Draws again while a result overflows, or a kernel that does nothing would pass.

    Raises CaseEnded if the result always overflows.
    """
    trials = []
    for attempt in range(_ATTEMPTS):
        example = Example(op, dtype, form, attempt)
        if not all(map(_fits, example.results, example.result_dtypes)):
            continue
        expectations = Expectations(example)
        trial = KernelTrial(
            example.kernel_call(),
            list(example.tensors.values()),
            expectations.expected,
            largest=example.largest,
            doubt="" if dtype in op.ulps else _doubt(example, expectations),
            shapes_may_differ=expectations.ranges.shapes_change,
        )
        is_all_zeros = example.largest > 0 and not any(result.any() for result in example.results)
        if not (trial.doubt or is_all_zeros):
            return trial
        trials.append(trial)
    if not trials:
        raise CaseEnded(Verdict("skipped", "The right result is beyond the range of its type."))
    return min(trials, key=lambda trial: bool(trial.doubt))


def _doubt(example: Example, expectations: Expectations) -> str:
    """Says so if zeros, or an input as it is, would pass for an output that is neither."""
    noise = ROUNDING_NOISE * expectations.input_size
    for index, (result, dtype) in enumerate(zip(example.results, example.result_dtypes, strict=True)):
        values = result.astype(np.float64)
        lazy_answers = {"all zeros": np.zeros(result.shape, dtype)}
        for position, tensor in example.tensors.items():
            has_its_form = (tensor.shape, tensor.dtype) == (result.shape, dtype)
            if has_its_form and _is_near(example.precise[position], values):
                lazy_answers[f"argument {position} as it came"] = tensor
        for name, answer in lazy_answers.items():
            with np.errstate(invalid="ignore"):
                is_wrong = (np.abs(answer.astype(np.float64) - values) > noise).any()
            if is_wrong and not compare([expectations.expected[index]], [answer]).problem:
                return f"in {example.dtype}, {name} would pass for output {index}"
    return ""


def _is_near(tensor: Array, values: Array) -> bool:
    """True if the input is roughly the result. This quick look spares most inputs a whole comparison."""
    with np.errstate(invalid="ignore"):
        return not np.abs(tensor - values).max(initial=0) > _FAR_APART * np.abs(values).max(initial=0)


def _fits(result: Array, dtype: DType) -> bool:
    """True if the type can hold the result."""
    if not is_float(dtype):
        with np.errstate(invalid="ignore"):
            return np.array_equal(result.astype(dtype), result)
    largest = float(float_info(dtype).max)
    size = np.abs(result.astype(np.float64))
    return not np.any((size > _HEADROOM * largest) & (size != largest) & np.isfinite(size))
