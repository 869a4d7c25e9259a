"""A case's own tolerance, and the allowances without which it would accuse a correct result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from runners.cases.expected import Tolerance
from runners.cases.values import Value

_TWO_BFLOAT16_ULPS = 2**-6  # as in ONNX's own harness
_TWO_FLOAT16_ULPS = 2**-9  # the usual 1e-3 can be as little as one
_TRANSFORM_ULPS = 8


@dataclass(frozen=True)
class Allowance:
    """A wider tolerance than the case states, with the reason for it."""

    tolerance: Tolerance
    excuse: str  # shown with the pass, so that nobody takes it for an exact one


def stated_tolerance(own: Tolerance, expected: Value) -> Tolerance:
    """Returns the tolerance that ONNX's harness applies: the case's own, widened for bfloat16."""
    is_bfloat16 = isinstance(expected, np.ndarray) and expected.dtype.name == "bfloat16"
    return replace(own, relative=max(own.relative, _TWO_BFLOAT16_ULPS)) if is_bfloat16 else own


def allowance(op: str, inputs: Sequence[Value], expected: Value, stated: Tolerance) -> Allowance | None:
    """Returns the wider tolerance that this output of this op deserves, or None."""
    if not isinstance(expected, np.ndarray):
        return None
    dtype = expected.dtype
    if op in ("DFT", "STFT") and dtype.kind == "f":
        # Every bin sums the whole signal, so one that cancels to zero still carries the sum's rounding.
        noise = _TRANSFORM_ULPS * float(
            np.finfo(dtype).eps * np.abs(expected[np.isfinite(expected)]).max(initial=0)
        )
        excuse = "Differs only by the rounding error of a transform."
        return Allowance(replace(stated, absolute=np.maximum(stated.absolute, noise)), excuse)
    if op in ("Cast", "CastLike") and "int" in dtype.name and "float" in np.asarray(inputs[0]).dtype.name:
        whole = np.trunc(np.asarray(inputs[0]).astype(np.float64))
        limits = ml_dtypes.iinfo(dtype)
        in_range = (limits.min <= whole) & (whole <= limits.max)
        excuse = "Differs only where the input is out of range, which the specification leaves undefined."
        return Allowance(replace(stated, undefined=~in_range), excuse)
    if op == "QuantizeLinear" and "int" in dtype.name:
        excuse = "A rounded value is off by one, which is within the tolerance that ONNX gives the case."
        return Allowance(replace(stated, inexact_integers=True), excuse)
    if dtype == np.float16:
        excuse = "Differs by no more than two units in the last place of float16."
        return Allowance(replace(stated, relative=max(stated.relative, _TWO_FLOAT16_ULPS)), excuse)
    return None
