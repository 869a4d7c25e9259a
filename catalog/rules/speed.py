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


def ratio_in_words(ratio: float) -> str:
    """Never a fraction, whose digits would run out: 0.002 is 500 times faster."""
    factor = max(ratio, 1 / ratio)
    if round(factor, 1) == 1:
        return "the same"
    number = f"{factor:,.0f}" if factor >= 10 else f"{factor:.1f}"
    return f"{number}× {'faster' if ratio < 1 else 'slower'}"


def ranking(timings: list[BackendTiming]) -> str:
    """Says which backend is the fastest at one case."""
    sound = sorted(
        (timing for timing in timings if not timing.is_noisy and timing.spread.median),
        key=lambda timing: timing.spread.median,
    )
    unsound = [timing.name for timing in timings if timing not in sound]
    doubt = f"Too noisy to compare: {', '.join(unsound)}." if unsound else ""
    if len(sound) < 2:
        return doubt
    fastest, *others = sound
    level = [timing.name for timing in others if are_alike(fastest.spread, timing.spread)]
    behind = [
        f"{timing.name} is {ratio_in_words(timing.spread.median / fastest.spread.median)}"
        for timing in others
        if timing.name not in level
    ]
    if level:
        lead = f"{' and '.join([fastest.name, *level])} are about as fast"
    else:
        lead = f"{fastest.name} is {'faster' if len(sound) == 2 else 'fastest'}"
    return f"{'; '.join([lead, *behind])}. {doubt}".strip()
