"""Learns how an op is conditioned, by running its reference on inputs that are a little off."""

import math
from collections.abc import Sequence
from functools import cache

import ml_dtypes
import numpy as np

from runners.cases.values import Array, is_float
from runners.sources.kernels.example import Example

_PAIRS, _PAIRS_FOR_FEW_RESULTS, _PAIRS_AT_STEPS = 2, 5, 14  # of runs, with opposite nudges
_FEW_RESULTS = 16
_TABLE_LENGTH = 65537  # a prime, so that no axis shares its period
_TOUCHED = 3  # elements, in counting terms
_TOUCH = 1 + 2**-10


def largest_moves(example: Example, nudge: float, usual_sizes: Sequence[float]) -> list[Array]:
    """How far each element of each result moves when every float input is off by up to `nudge` of itself."""
    results = [result.astype(np.float64) for result in example.results]
    moves = [np.zeros(result.shape) for result in results]
    positions = rounded_inputs(example)
    pairs = _PAIRS_FOR_FEW_RESULTS if min(result.size for result in results) < _FEW_RESULTS else _PAIRS
    if not all(is_float(result.dtype) for result in example.results):
        pairs = _PAIRS_AT_STEPS
    # A sum that is rounded to 16 bits on its way is off as a whole, as if all terms of its row were.
    by_row = any(example.tensors[position].itemsize == 2 for position in positions)
    done = 0
    while positions and done < pairs:
        steps = {position: nudge * _shares(example, position, by_row=by_row) for position in positions}
        if by_row:
            by_row = False  # once is enough, and it tells nothing of single elements
        else:
            done += 1
        ups, downs = _changes(example, results, steps, +1), _changes(example, results, steps, -1)
        for move, up, down, usual in zip(moves, ups, downs, usual_sizes, strict=True):
            # NaN is a nudge out of the op's domain, which tells nothing.
            np.fmax(move, np.fmax(np.abs(up), np.abs(down)), out=move)
            # A smooth result moves as far up as down. Only many tries find all elements next to a step.
            if (np.abs(up + down) > nudge * (usual + np.abs(up - down))).any():
                pairs = _PAIRS_AT_STEPS
    return [np.where(np.isfinite(move), move, 0) for move in moves]


def terms_in_each(example: Example) -> list[float]:
    """For each result, about how many elements of one input go into one element of it."""
    terms = [1.0] * len(example.results)
    for position in rounded_inputs(example):
        tensor = example.precise[position].copy()
        tensor.flat[[0, int(tensor.argmax()), -1]] *= _TOUCH
        others = example.results_for(example.precise | {position: tensor}) or example.results
        for index, (result, other) in enumerate(zip(example.results, others, strict=True)):
            reached_by_one = max(np.count_nonzero(result != other) / _TOUCHED, 1)
            terms[index] = max(terms[index], reached_by_one * tensor.size / max(result.size, 1))
    return terms


def rounded_inputs(example: Example) -> list[int]:
    """The float tensors, but for those of small whole numbers: masks and counts are exact."""
    positions = []
    for position, tensor in example.tensors.items():
        if is_float(tensor.dtype):
            values = example.precise[position]
            has_fractions = 2.0 ** (ml_dtypes.finfo(tensor.dtype).nmant - 2)  # below this
            if values.size and not (
                _is_whole(values.ravel()[-1:], has_fractions) and _is_whole(values, has_fractions)
            ):
                positions.append(position)
    return positions


def _is_whole(values: Array, limit: float) -> bool:
    return bool(np.all(np.isinf(values) | ((values == np.floor(values)) & (np.abs(values) < limit))))


def _shares(example: Example, position: int, *, by_row: bool) -> Array:
    """How much of the nudge each element gets, or each row."""
    tensor = example.precise[position]
    if by_row and tensor.ndim:
        tensor = tensor[..., :1]
    start = int(example.draw.rng.integers(_TABLE_LENGTH))
    shares = _random_shares()[start : start + min(tensor.size, _TABLE_LENGTH)]
    if tensor.size > _TABLE_LENGTH:
        shares = np.tile(shares, math.ceil(tensor.size / _TABLE_LENGTH))[: tensor.size]
    return shares.reshape(tensor.shape)


def _changes(example: Example, results: list[Array], steps: dict[int, Array], sign: int) -> list[Array]:
    nudged = {
        position: np.asarray(example.precise[position] * (1 + sign * step))
        for position, step in steps.items()
    }
    others = example.results_for(example.precise | nudged) or results
    return [np.asarray(other - result) for other, result in zip(others, results, strict=True)]


@cache
def _random_shares() -> Array:
    """From a half to one, of either sign. Drawing new ones would take longer than most references do."""
    rng = np.random.default_rng(0)
    signs: Array = rng.choice([-1, 1], 2 * _TABLE_LENGTH)
    return signs * rng.uniform(0.5, 1, signs.size)
