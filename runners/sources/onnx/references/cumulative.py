"""Ops that run along an axis, and give each total on the way."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.reductions import growing_and_shrinking, leaves_range
from runners.sources.onnx.references.registry import Outputs, reference


@reference("CumSum", "CumProd")
def cumulative(call: Call) -> Outputs:
    require(call["axis"].ndim == 0, "The axis must be a scalar.")
    terms = precise(call["x"])
    axis = call.axis(call["axis"], terms.ndim)
    function = np.add if call.op == "CumSum" else np.multiply

    def running(values: Array) -> Array:
        order = slice(None, None, -1 if call["reverse"] else 1)
        totals = function.accumulate(np.moveaxis(values, axis, -1)[..., order], -1)
        if call["exclusive"]:
            totals = np.roll(totals, 1, -1)
            totals[..., :1] = function.identity
        return np.moveaxis(totals[..., order], -1, axis)

    length = terms.shape[axis]
    if call.op == "CumSum":
        # An exclusive sum may be the inclusive one less its last term.
        magnitudes = running(np.abs(terms)) + (np.abs(terms) if call["exclusive"] and call.is_float else 0)
        return [call.summed(running(terms), magnitudes, length)]
    largest, smallest = map(running, growing_and_shrinking(terms))
    return [call.summed(running(terms), 0, length, undefined=leaves_range(call.dtype, largest, smallest))]


@reference("LogCumSumExp", non_finite=True)
def log_cumulative(call: Call) -> Outputs:
    terms = precise(call["X"])
    axis = call.axis(call["axis"], terms.ndim)
    return [call.approximate(np.logaddexp.accumulate(terms, axis), terms=terms.shape[axis])]
