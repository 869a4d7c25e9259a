"""From the results of repeated runs to their class, and to a sentence that says what was seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from runners.cases.comparison import compare
from runners.cases.expected import Draws, Expected, Near, Within
from runners.cases.values import Value
from runners.documents import DeterminismClass

Results = Mapping[bytes, Sequence[Value]]  # the distinct ones, by their bits' digest
ByThreads = Mapping[int | None, Results]


def classify(by_threads: ByThreads, *, within_rounding: bool) -> DeterminismClass:
    if any(len(results) > 1 for results in by_threads.values()) or not within_rounding:
        return "NonDeterministic"
    return "DeterministicModuloRounding" if len(distinct_results(by_threads)) > 1 else "Deterministic"


def distinct_results(by_threads: ByThreads) -> list[Sequence[Value]]:
    merged: dict[bytes, Sequence[Value]] = {}
    for results in by_threads.values():
        merged |= results
    return list(merged.values())


def beyond_rounding(expected: Sequence[Expected], results: Sequence[Sequence[Value]]) -> str | None:
    """Says how the results differ from the first by more than rounding, if they do, be it right or not."""
    if any(isinstance(output, Draws) for output in expected):
        return None  # they are meant to differ
    first, *others = results
    around_first = list(map(_around, expected, first))
    return next(filter(None, (compare(around_first, other).problem for other in others)), None)


def _around(expected: Expected, value: Value) -> Expected:
    """Moves the tolerance to be around this value, in twice the ULPs, since both results may be off."""
    if not isinstance(expected, Near | Within) or np.shape(np.asarray(value)) != expected.values.shape:
        return value
    values = np.asarray(value).astype(expected.values.dtype)
    if isinstance(expected, Within):
        return replace(expected, values=values)
    scale = np.maximum(expected.scale, np.abs(expected.values))
    return replace(expected, values=values, ulps=2 * expected.ulps, scale=scale)


def what_was_seen(by_threads: ByThreads) -> str:
    """Returns words such as "one result on 1 thread, 3 different results on 2 threads"."""
    phrases = []
    for threads, results in by_threads.items():
        phrase = f"{len(results)} different results" if len(results) > 1 else "one result"
        if threads is not None:
            phrase += " on 1 thread" if threads == 1 else f" on {threads} threads"
        phrases.append(phrase)
    if len(by_threads) > 1 and all(len(results) == 1 for results in by_threads.values()):
        phrases.append("the same" if len(distinct_results(by_threads)) == 1 else "not the same")
    return ", ".join(phrases)


def first_difference(one: Sequence[Value], other: Sequence[Value]) -> str:
    """Returns a space and a sentence with the values of two results at one place where they differ."""
    for index, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if not (isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)):
            continue
        if ours.shape != theirs.shape:
            shapes = f"{list(ours.shape)} in one run and {list(theirs.shape)} in another"
            return f" Output {index} had the shape {shapes}."
        # NaN differs from itself, which is no witness.
        differs = (ours != theirs) & ((ours == ours) | (theirs == theirs))
        if differs.any():
            place = tuple(map(int, np.unravel_index(np.argmax(differs), ours.shape)))
            values = f"{ours[place]!s} in one run and {theirs[place]!s} in another"
            return f" Output {index} at {list(place)} was {values}."
    return ""
