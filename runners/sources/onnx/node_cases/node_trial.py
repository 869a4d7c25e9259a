"""One of ONNX's node cases, with the tolerance that ONNX gives it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from runners.cases.case import Verdict
from runners.cases.comparison import compare
from runners.cases.expected import Expected, Near, Tolerance, specimen, within
from runners.cases.values import Value, is_wide_float
from runners.sources.onnx.model_trial import ModelTrial
from runners.sources.onnx.node_cases.tolerances import allowance, stated_tolerance

_NARROW_ULPS = 4  # in a narrower type's last place
_SUMS = re.compile(
    "MatMul|Gemm|Conv|Einsum|Attention|LSTM|GRU|RNN|Reduce|Sum|Mean|Norm|Loss|Pool|Resize|Sample|Grid|Roi|FT|Det"
)


@dataclass(frozen=True, kw_only=True)
class NodeTrial(ModelTrial):
    """The model, inputs and outputs of one of ONNX's node cases."""

    op: str
    tolerance: Tolerance  # the case's own

    @property
    def expected_values(self) -> list[Value]:
        return list(map(specimen, self.expected))

    @property
    def watches_inputs(self) -> bool:
        return False  # ONNX's cases ask nothing of them

    def verdict(self, outputs: Sequence[Any], change: str | None) -> Verdict:
        """Compares within the case's tolerance, and then with allowances. A pass that needed one says so."""
        problem = compare(self.expected, outputs).problem
        if not problem:
            return Verdict("pass")
        widened, excuses = self.with_allowances()
        if still_wrong := compare(widened, outputs).problem:
            return Verdict("fail", still_wrong)
        return Verdict("pass", " ".join([*excuses, problem]))

    def with_allowances(self) -> tuple[list[Expected], list[str]]:
        """Returns what to expect once the allowances are made, and the excuse for each of those."""
        widened = []
        excuses = []
        for value in self.expected_values:
            tolerance = stated_tolerance(self.tolerance, value)
            if found := allowance(self.op, self.inputs, value, tolerance):
                tolerance = found.tolerance
                excuses.append(found.excuse)
            widened.append(within(value, tolerance))
        return widened, list(dict.fromkeys(excuses))

    def expected_if_narrowed(self) -> Sequence[Expected]:
        return [_near(value, sums=self.has_op(_SUMS)) for value in self.expected_values]


def _near(expected: Value, *, sums: bool) -> Expected:
    """Returns how near a result in a narrower type must come to this value.

    ONNX's cases do not say how large the terms of a sum are, so the largest result stands for them.
    """
    if not isinstance(expected, np.ndarray) or not is_wide_float(expected):
        return expected
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    scale = float(largest if sums else min(largest, 1))  # a function's error does not shrink near its zeros
    return Near(expected.astype(np.float64), expected.dtype, _NARROW_ULPS, scale)
