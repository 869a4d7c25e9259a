"""What to expect of a kernel, from its reference and that reference's conditioning.

A result is right if it is the reference's for inputs that are off by a few roundings, give or take a few
more, and what float32 loses in a long sum or a large coordinate.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from runners.cases.expected import Expected, Near, Tolerance, Within
from runners.cases.values import Array, DType, dtype_name, float_info, is_float
from runners.sources.kernels.example import Example
from runners.sources.kernels.sensitivity import Ranges, depends_on_positions, rounded_inputs, terms_in_each

ULPS = {"bfloat16": 4, "float16": 4, "float32": 128, "float64": 512}
ROUNDING_NOISE = 2**-40  # of the inputs' size. A result below it stands for zero

_FEW_ELEMENTS = 64  # too few for the length of a sum or an axis to matter
_ELEMENTS_TO_JUDGE_BY = 16  # for a result's usual size
_MOST_FURTHER_DRAWS = 8
_MARGIN = 1.25  # so that the far side of a step is within the tolerance once it is rounded
_SAMPLE = 256  # elements, for a quartile
_WIDEST_STEP = 16  # of an integer. One that moves further is an index, which has jumped to a tie

# The error of a sum of n terms, in epsilons. Of terms with one sign it is below √n times the result, until
# n is so large that roundings lean one way. Sorted terms of both signs give about 0.06 n times the
# sensitivity, and the bound is six deviations out.
_LEANING = 1 / 64
_SORTED = 0.4
_LEANING_IF_ALIKE = 1 / 4  # terms that differ by less than the sum's last place all round the same way
# A coordinate or an angle, such as a position times a frequency, is off by a few epsilons of the position.
_COORDINATE_EPSILONS = 4
_LONGEST_COORDINATE = 2**15


class Expectations:
    """Works out `expected`: what each output of the kernel must be, and how far it may be off."""

    def __init__(self, example: Example) -> None:
        self._example = example
        floats = [tensor.dtype for tensor in example.tensors.values() if is_float(tensor.dtype)]
        self._coarsest = _coarsest([*floats, np.dtype(np.float64)])
        self._nudge = ULPS[dtype_name(self._coarsest)] * _epsilon(self._coarsest) / 2
        self._terms = [1.0] * len(example.results)
        self._coordinate = 0
        self._spread = math.inf
        with np.errstate(all="ignore"):
            self.input_size = _size_of_inputs(example)
            self._usual_sizes = _usual_sizes(example, self.input_size)
            self.ranges = Ranges(example, self._nudge, self._usual_sizes)
            if example.largest > _FEW_ELEMENTS:
                self._terms = terms_in_each(example)
                self._coordinate = _largest_coordinate(example)
                self._spread = _least_spread(example)
            self.expected: list[Expected] = [
                self._of_floats(index, dtype) if is_float(dtype) else self._of_integers(index, dtype)
                for index, dtype in enumerate(example.result_dtypes)
            ]

    def _of_integers(self, index: int, dtype: DType) -> Within:
        """Expects exact integers, except that one which a rounding can tip may come out either way."""
        values = self._example.results[index].astype(dtype)
        low, high = self.ranges.lows[index], self.ranges.highs[index]
        if dtype.kind == "b" or np.array_equal(low, high):
            return Within(values, Tolerance(undefined=np.asarray(low != high)))
        low, high = low.astype(np.float64), high.astype(np.float64)
        # The nudges may have missed some of an index's ties.
        has_jumped = high - low > np.maximum(_WIDEST_STEP, 4 * self._nudge * np.abs(high))
        bounds = np.where(has_jumped, np.minimum(low, 0), low), np.where(has_jumped, np.inf, high)
        return Within(values, Tolerance(bounds=bounds))

    def _of_floats(self, index: int, dtype: DType) -> Near:
        values = self._example.results[index].astype(np.float64)
        unit = _coarsest([self._coarsest, dtype])
        usual_ulps = ULPS[dtype_name(unit)]
        ulps = self._example.op.ulps.get(self._example.dtype, usual_ulps)
        # A subnormal result may be flushed. Any other is held to its own last place, however small.
        is_subnormal = np.abs(values) < _MARGIN * float(float_info(unit).tiny)
        finest = np.where(is_subnormal, _MARGIN / (ulps or 1), _epsilon(unit))
        if ulps < usual_ulps:  # its author wants the last place of the rounded result itself
            return Near(values.astype(dtype).astype(np.float64), dtype, ulps, finest=finest)

        moves = _finite(np.maximum(self.ranges.highs[index] - values, values - self.ranges.lows[index]))
        # Few tries may find one element far less sensitive than it is. Its neighbours stand in.
        sensitivity = _MARGIN / self._nudge * np.maximum(moves, _lower_quartile(moves))
        size = _finite(np.abs(values))
        usual_size = self._usual_sizes[index]
        terms = self._terms[index]
        epsilon = _epsilon(unit if unit == np.float64 else np.dtype(np.float32))
        leaning = _LEANING_IF_ALIKE if self._spread < 2 * terms * epsilon else _LEANING
        epsilons = (math.sqrt(terms) + leaning * terms) * size + _SORTED * terms * sensitivity
        epsilons += _COORDINATE_EPSILONS * self._coordinate * usual_size
        # Twice, since a last place is as little as half an epsilon of the size.
        scale_of_error = 2 * epsilons * epsilon / (usual_ulps * _epsilon(unit))
        scale = np.maximum(np.maximum(size, sensitivity), usual_size) + scale_of_error
        if self._example.form.layout == "transposed" and unit.itemsize == 2:
            # This case is about addresses. NumPy's own sum takes such rows term by term, in their type.
            scale *= 1 + math.sqrt(terms - 1) / 4
        return Near(values, dtype, ulps, np.asarray(scale), unit, finest)


def _size_of_inputs(example: Example) -> float:
    """Estimates the largest float among the inputs, at least 1. A few huge ones, or a mask, do not count."""
    sizes = [4 * _lower_quartile(np.abs(example.precise[position])) for position in rounded_inputs(example)]
    return max([1.0, *filter(math.isfinite, sizes)])


def _usual_sizes(example: Example, input_size: float) -> list[float]:
    """Returns for each result a size below which its error does not shrink, as 1 + tanh(x)'s does not."""
    further = min(_ELEMENTS_TO_JUDGE_BY // max(example.largest, 1), _MOST_FURTHER_DRAWS)
    examples = [
        example,
        *(Example(example.op, example.dtype, example.form, -1 - draw) for draw in range(further)),
    ]
    sizes = []
    for index in range(len(example.results)):
        results = [drawn.results[index].ravel() for drawn in examples if index < len(drawn.results)]
        values = _finite(np.concatenate(results).astype(np.float64))
        size = math.sqrt(np.square(values).sum() / max(values.size, 1))
        # A result that is always zero, such as x - mean(x) of one element, comes from terms that cancel.
        sizes.append(input_size if size < ROUNDING_NOISE * input_size else min(size, input_size))
    return sizes


def _least_spread(example: Example) -> float:
    """Returns how far apart the values of the most uniform long input lie, as a share of their size."""
    tensors = [example.precise[position] for position in rounded_inputs(example)]
    spreads = [np.ptp(tensor) / np.abs(tensor).max() for tensor in tensors if tensor.size > _FEW_ELEMENTS]
    return min(filter(math.isfinite, spreads), default=math.inf)


def _largest_coordinate(example: Example) -> int:
    """Returns the longest axis, or 0 for an op that cannot be computing with positions."""
    longest = max(size for array in (*example.tensors.values(), *example.results) for size in array.shape)
    if longest <= _FEW_ELEMENTS or not depends_on_positions(example):
        return 0
    return int(min(longest, _LONGEST_COORDINATE))


def _lower_quartile(values: Array) -> float:
    step = 2 * (values.size // (2 * _SAMPLE)) + 1  # odd, so as not to stay in one column
    sample = np.sort(values.ravel()[::step])
    return float(sample[sample.size // 4]) if sample.size else 0


def _finite(values: Array) -> Array:
    """Returns the values with 0 in place of NaN and infinities."""
    return np.where(np.isfinite(values), values, 0)


def _coarsest(dtypes: Sequence[DType]) -> DType:
    return max(dtypes, key=_epsilon)


@cache
def _epsilon(dtype: DType) -> float:
    return float(float_info(dtype).eps)
