"""Which of two timings is the faster, where their noise allows an answer."""

from typing import NamedTuple

from runners.contracts.costs import Spread


class BackendTiming(NamedTuple):
    """One backend's time for a case."""

    name: str  # of the backend, with the narrower type that it used, if any
    spread: Spread
    is_noisy: bool


def ratio_of(head: BackendTiming, base: BackendTiming) -> float | None:
    """Returns the head's time as a multiple of the base's, or None if either is too noisy."""
    if head.is_noisy or base.is_noisy or not (head.spread.median and base.spread.median):
        return None
    return head.spread.median / base.spread.median


def are_alike(first: Spread, second: Spread) -> bool:
    """True if their middle halves overlap, or their medians are within a twentieth."""
    slower, faster = max(first.median, second.median), min(first.median, second.median)
    return (first.low <= second.high and second.low <= first.high) or slower <= 1.05 * faster
