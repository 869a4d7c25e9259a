"""Learns how an op is conditioned, by running its reference on inputs that are a little off."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from runners.cases.values import Array, float_info, is_float
from runners.sources.kernels.example import Example

_PAIRS = 2  # of runs, with opposite nudges
_PAIRS_FOR_FEW_RESULTS = 5
_PAIRS_AT_STEPS = 14
_FEW_RESULTS = 16
_TABLE_LENGTH = 65537  # a prime, so that no axis shares its period
_TOUCHED = 3  # elements, in counting terms
_TOUCH = 1 + 2**-10


class Ranges:
    """The `lows` and `highs` of each result, when every float input is off by up to `nudge` of itself."""

    def __init__(self, example: Example, nudge: float, usual_sizes: Sequence[float]) -> None:
        self._example = example
        self._nudge = nudge
        self._usual_sizes = usual_sizes
        self._positions = rounded_inputs(example)
        self.lows, self.highs = list(example.results), list(example.results)
        self.shapes_change = False  # as that of x[x > 0.3] may
        # Only many tries find all the elements that are next to a step.
        self._has_steps = not all(is_float(result.dtype) for result in example.results)
        if not self._positions:
            return
        # A sum that is rounded to 16 bits on its way is off as a whole, as if all terms of its row were.
        if any(example.tensors[position].itemsize == 2 for position in self._positions):
            self._try_pair(by_row=True)
        has_few_results = min(result.size for result in example.results) < _FEW_RESULTS
        pairs = _PAIRS_FOR_FEW_RESULTS if has_few_results else _PAIRS
        for _ in range(pairs):
            self._try_pair()
        if self._has_steps:
            for _ in range(_PAIRS_AT_STEPS - pairs):
                self._try_pair()

    def _try_pair(self, *, by_row: bool = False) -> None:
        shares = {position: self._shares(position, by_row) for position in self._positions}
        ups, downs = self._results_for(shares, self._nudge), self._results_for(shares, -self._nudge)
        for index, (up, down) in enumerate(zip(ups, downs, strict=True)):
            # These pass over NaN, which is a nudge out of the op's domain, and tells nothing.
            self.lows[index] = np.fmin(self.lows[index], np.fmin(up, down))
            self.highs[index] = np.fmax(self.highs[index], np.fmax(up, down))
            if not self._has_steps:  # a smooth result moves as far up as down
                bend = np.abs(up + down - 2 * self._example.results[index])
                allowed = self._nudge * (self._usual_sizes[index] + np.abs(up - down))
                self._has_steps = bool((bend > allowed).any())

    def _shares(self, position: int, by_row: bool) -> Array:
        """Draws how much of the nudge each element gets, or each row."""
        tensor = self._example.precise[position]
        if by_row and tensor.ndim:
            tensor = tensor[..., :1]
        start = int(self._example.arguments.draw.rng.integers(_TABLE_LENGTH))
        shares = _random_shares()[start : start + min(tensor.size, _TABLE_LENGTH)]
        return np.resize(shares, tensor.shape) if tensor.size > shares.size else shares.reshape(tensor.shape)

    def _results_for(self, shares: dict[int, Array], nudge: float) -> list[Array]:
        example = self._example
        nudged = {
            position: np.asarray(example.precise[position] * (1 + nudge * share))
            for position, share in shares.items()
        }
        results = example.results_for(nudged) or example.results
        if example.has_shapes_of(results):
            return results
        self.shapes_change = True
        return example.results


def terms_in_each(example: Example) -> list[float]:
    """Estimates, for each result, how many elements of one input go into one element of it."""
    terms = [1.0] * len(example.results)
    for position in rounded_inputs(example):
        tensor = example.precise[position].copy()
        tensor.flat[[0, int(tensor.argmax()), -1]] *= _TOUCH
        others = example.results_for({position: tensor})
        if others is None or not example.has_shapes_of(others):
            others = example.results
        for index, (result, other) in enumerate(zip(example.results, others, strict=True)):
            reached_by_one = max(np.count_nonzero(result != other) / _TOUCHED, 1)
            terms[index] = max(terms[index], reached_by_one * tensor.size / max(result.size, 1))
    return terms


def depends_on_positions(example: Example) -> bool:
    """False if shifting all inputs along their axes only shifts the results, as for sums and products."""
    others = example.results_for({position: _shifted(tensor) for position, tensor in example.precise.items()})
    if others is None or not example.has_shapes_of(others):
        return True
    for result, other in zip(example.results, others, strict=True):
        if is_float(result.dtype) and not np.allclose(_shifted(result), other, rtol=1e-6, atol=1e-12):
            return True
    return False


def rounded_inputs(example: Example) -> list[int]:
    """Returns the positions of the float tensors, but for masks and counts, which are exact."""
    return [
        position
        for position, tensor in example.tensors.items()
        if is_float(tensor.dtype) and tensor.size and not _is_exact(example.precise[position], tensor)
    ]


def _is_exact(values: Array, tensor: Array) -> bool:
    """True for whole numbers that are small, or of no more than two values."""
    last = values.flat[-1]
    if last != np.floor(last) or not np.array_equal(values, np.floor(values)):
        return False
    has_fractions_below = 2.0 ** (float_info(tensor.dtype).nmant - 2)
    return bool(np.abs(values).max() < has_fractions_below or np.unique(values).size <= 2)


def _shifted(tensor: Array) -> Array:
    return np.roll(tensor, 1, tuple(range(tensor.ndim))) if tensor.ndim else tensor


@cache
def _random_shares() -> Array:
    """Returns a table of numbers from a half to one, of either sign.

    Drawing new ones each time would take longer than most references do.
    """
    rng = np.random.default_rng(0)
    signs: Array = rng.choice([-1, 1], 2 * _TABLE_LENGTH)
    return signs * rng.uniform(0.5, 1, signs.size)
