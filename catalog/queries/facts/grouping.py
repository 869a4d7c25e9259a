"""Groups the rows that are alike, so that a rule runs once for all of them, and counts rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from catalog.queries.facts.frame import Numbers


class Patterns(NamedTuple):
    """Groups of rows, numbered so that groups which are alike have the same pattern."""

    starts: Numbers  # each group's first row
    of_group: Numbers  # each group's pattern
    examples: list[slice]  # for each pattern, the rows of one group that has it


def find_patterns(is_start: NDArray[np.bool_], values: NDArray[Any]) -> Patterns:
    """Gives one pattern to the groups that hold the same `values`, in any order.

    A group is a stretch of rows, which begins where `is_start` is true.
    """
    starts = np.flatnonzero(is_start)
    # A sum of 64-bit hashes, which two patterns share by chance far less often than memory fails.
    # The 1 is added because 0 hashes to 0.
    sums = np.add.reduceat(pd.util.hash_array(values.astype(np.int64) + 1, categorize=False), starts)
    of_group, distinct = pd.factorize(sums)
    example = np.empty(len(distinct), np.int64)
    example[of_group] = np.arange(len(starts))
    ends = np.append(starts[1:], len(values))
    return Patterns(starts, of_group, list(map(slice, starts[example].tolist(), ends[example].tolist())))


def changes(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """True for the first row, and for each row that differs from the one above in one of the columns."""
    found = np.ones(len(columns[0]), bool)
    found[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return found


def count_places(
    shape: tuple[int, ...], places: pd.DataFrame, weights: NDArray[np.generic] | None = None
) -> Numbers:
    """Counts the rows at each place of an array. The columns of `places` are its axes."""
    flat = np.zeros(len(places), np.int64)
    for length, column in zip(shape, places, strict=True):
        flat *= length
        flat += places[column].to_numpy()
    return np.bincount(flat, weights, int(np.prod(shape))).astype(np.int32).reshape(shape)  # type: ignore
