"""Which of two timings is the faster, where their noise allows an answer."""

from typing import NamedTuple

from runners.contracts.costs import Spread


class BackendTiming(NamedTuple):
    name: str  # of the backend, with the narrower type that it used, if any
    spread: Spread
    is_noisy: bool


def ratio_of(head: BackendTiming, base: BackendTiming) -> float | None:
    """The head's time as a multiple of the base's, or None if either is too noisy."""
    if head.is_noisy or base.is_noisy or not (head.spread.median and base.spread.median):
        return None
    return head.spread.median / base.spread.median


def are_alike(one: Spread, other: Spread) -> bool:
    """True if their middle halves overlap, or their medians are within a twentieth."""
    slower, faster = max(one.median, other.median), min(one.median, other.median)
    return (one.low <= other.high and other.low <= one.high) or slower <= 1.05 * faster
