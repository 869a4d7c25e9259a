"""The table of references, and how one is called.

A reference gives a node's outputs, each with its tolerance, for the op's whole definition.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from runners.cases.expected import Expected, Near
from runners.cases.values import is_float
from runners.sources.onnx.references.call import Call, Unspecified, require, require_reference

Outputs: TypeAlias = Sequence[Expected]  # those beyond the node's are dropped
Reference: TypeAlias = Callable[[Call], Outputs]

REFERENCES: dict[str, Reference] = {}
_TAKE_NON_FINITE: set[str] = set()


def reference(*ops: str, non_finite: bool = False) -> Callable[[Reference], Reference]:
    """Registers the decorated function as the reference of these ops.

    With `non_finite` it gets NaN and infinities too, and itself decides which of them have an answer.
    """

    def register(function: Reference) -> Reference:
        REFERENCES.update(dict.fromkeys(ops, function))
        if non_finite:
            _TAKE_NON_FINITE.update(ops)
        return function

    return register


def outputs_of(call: Call) -> Outputs:
    """Returns what the node's outputs must be. Raises Unspecified if there are none to hold a backend to."""
    require_reference(call.op in REFERENCES, call.op)
    must_be_finite = call.op not in _TAKE_NON_FINITE
    if must_be_finite:
        require(all(map(_is_finite, call.inputs)), "The specification is silent on NaN and infinities.")
    try:
        with np.errstate(all="ignore"):
            outputs = REFERENCES[call.op](call)[: call.output_count]
    except (ValueError, IndexError) as error:  # which is how NumPy says that shapes or indices do not fit
        raise Unspecified(f"Its arguments do not fit: {error}") from error
    require(len(outputs) == call.output_count, "It has too many outputs.")
    if must_be_finite:
        require(all(map(_is_finite, outputs)), "The op is not defined for these values.")
    return outputs


def _is_finite(value: Any) -> bool:
    values = value.values if isinstance(value, Near) else value
    if not isinstance(values, np.ndarray) or not is_float(values.dtype):
        return True
    return bool(np.isfinite(values).all())
