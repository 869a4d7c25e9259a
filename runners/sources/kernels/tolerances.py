"""What to expect of a kernel, from its reference and that reference's conditioning.

A result is right if it is the reference's for inputs that are off by a few roundings, give or take a few
more, and the error of a float32 sum in any order. docs/kernels.md gives the reasons for each part.
"""

import math
from collections.abc import Sequence

import ml_dtypes
import numpy as np

from runners.cases.expected import Expected, Near, Tolerance, Within
from runners.cases.values import Array, DType, is_float
from runners.sources.kernels.example import Example
from runners.sources.kernels.sensitivity import largest_moves, terms_in_each

ULPS = {"bfloat16": 4, "float16": 4, "float32": 128, "float64": 512}
ROUNDING_NOISE = 2**-40  # of the inputs' size. A result below it stands for zero

_FEW_ELEMENTS = 64  # too few for the length of a sum to matter
_ELEMENTS_TO_JUDGE_BY, _MOST_FURTHER_DRAWS = 16, 8  # for a result's usual size
_MARGIN = 1.25  # so that the far side of a step is within the tolerance once it is rounded
_SAMPLE = 512  # elements, for a median


def expected_of(example: Example) -> list[Expected]:
    input_dtypes = [tensor.dtype for tensor in example.tensors.values() if is_float(tensor.dtype)]
    coarsest = _coarsest([*input_dtypes, np.dtype(np.float64)])
    nudge = ULPS[coarsest.name] * _epsilon(coarsest) / 2
    with np.errstate(all="ignore"):
        usual_sizes = _usual_sizes(example)
        moves = largest_moves(example, nudge, usual_sizes)
        terms = terms_in_each(example) if example.largest > _FEW_ELEMENTS else [1.0] * len(moves)

    expected: list[Expected] = []
    for index, (result, dtype) in enumerate(zip(example.results, example.result_dtypes, strict=True)):
        if not is_float(dtype):
            # An index or a comparison that a rounding can tip may come out either way.
            expected.append(Within(result.astype(dtype), Tolerance(undefined=moves[index] > 0)))
            continue
        values, unit = result.astype(np.float64), _coarsest([coarsest, dtype])
        sensitivity = _MARGIN * np.maximum(moves[index], _median(moves[index])) / nudge
        scale = _scale(values, sensitivity, usual_sizes[index], terms[index], unit)
        expected.append(_near(values, dtype, unit, scale, example.op.ulps))
    return expected


def size_of_inputs(example: Example) -> float:
    """The largest finite float among them, or 1 if that is more."""
    floats = [
        example.precise[position] for position, tensor in example.tensors.items() if is_float(tensor.dtype)
    ]
    return max([1.0, *(float(np.abs(values).max(initial=0, where=np.isfinite(values))) for values in floats)])


def _scale(values: Array, sensitivity: Array, usual_size: float, terms: float, unit: DType) -> Array:
    """The size in whose last place errors are counted."""
    size = np.where(np.isfinite(values), np.abs(values), 0)
    # Terms of one sign keep a sum near its result. Others may be sorted, and make it far larger on the way.
    roundings = (math.sqrt(terms) + terms / 64) * size + 0.4 * terms * sensitivity
    summing = roundings * _epsilon(unit if unit == np.float64 else np.dtype(np.float32))
    # A last place is as little as half an epsilon of the size.
    scale_of_sum = 2 * summing / (ULPS[unit.name] * _epsilon(unit))
    return np.asarray(np.maximum(np.maximum(size, sensitivity), usual_size) + scale_of_sum)


def _near(values: Array, dtype: DType, unit: DType, scale: Array, own_ulps: float | None) -> Near:
    ulps = ULPS[unit.name] if own_ulps is None else own_ulps
    finest = 1 / ulps if ulps else 1  # a subnormal result may be flushed, and no more
    if ulps < ULPS[unit.name]:  # its author wants the last place of the rounded result itself
        return Near(values.astype(dtype).astype(np.float64), dtype, ulps, finest=finest)
    return Near(values, dtype, ulps, scale, unit, finest)


def _usual_sizes(example: Example) -> list[float]:
    """For each result, a size below which its error does not shrink, as 1 + tanh(x)'s does not."""
    further = min(_ELEMENTS_TO_JUDGE_BY // max(example.largest, 1), _MOST_FURTHER_DRAWS)
    examples = [
        example,
        *(Example(example.op, example.dtype, example.form, -1 - draw) for draw in range(further)),
    ]
    inputs = size_of_inputs(example)
    sizes = []
    for results in zip(*(drawn.results for drawn in examples), strict=False):
        values = np.concatenate([result.ravel() for result in results]).astype(np.float64)
        values = values[np.isfinite(values)]
        size = math.sqrt(np.square(values).sum() / max(values.size, 1))
        # A result that is always zero, such as x - mean(x) of one element, comes from terms that cancel.
        sizes.append(inputs if size < ROUNDING_NOISE * inputs else min(size, inputs))
    return sizes


def _median(values: Array) -> float:
    """Few tries may find one element far less sensitive than it is. Its neighbours stand in."""
    sample = np.sort(values.ravel()[:: values.size // _SAMPLE | 1])
    return float(sample[sample.size // 2]) if sample.size else 0


def _coarsest(dtypes: Sequence[DType]) -> DType:
    return max(dtypes, key=_epsilon)


def _epsilon(dtype: DType) -> float:
    return float(ml_dtypes.finfo(dtype).eps)
