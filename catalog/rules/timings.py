"""From samples to a median with its spread, and from that to a cost class."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from catalog.rules.determinism import Look

CLASSES = ("Cheap", "Medium", "Expensive")
UNKNOWN = "Unknown"
YARDSTICK = ("add", "float32")  # an op in any letter case, and its type

_LIMITS = (2, 20)  # times the yardstick's time per byte
_TOO_NOISY = 0.5  # the interquartile range, as a share of the median
_NOISY = 0.15  # too much only where the quartiles fall in different classes

COST_LOOKS: Mapping[str | None, Look] = {
    "Cheap": Look("partial", "▁", "Cheap", f"up to {_LIMITS[0]} times float32 Add, per byte"),
    "Medium": Look("full", "▄", "Medium", f"up to {_LIMITS[1]} times"),
    "Expensive": Look("none", "▇", "Expensive", "more"),
    UNKNOWN: Look("untested", "~", UNKNOWN, "too noisy, starved, or not timed at the largest size"),
    None: Look("untested", "?", "untested", "no timing with a size and bytes"),
}


class Spread(NamedTuple):
    """Seconds: the quartiles of one case's samples."""

    low: float
    median: float
    high: float

    @property
    def noise(self) -> float:
        return (self.high - self.low) / self.median if self.median else float("inf")

    @property
    def is_noisy(self) -> bool:
        return self.noise > _TOO_NOISY


class Timed(NamedTuple):
    """A case of one op and type, with the work that it does."""

    spread: Spread
    size: int
    bytes: int
    case: str = ""
    suite: str = ""
    dtype: str = ""
    cpu_starved: bool = False


class Cost(NamedTuple):
    name: str
    ratio: float | None
    timed: Timed
    doubt: str = ""  # why it is Unknown
    is_noisy: bool = False  # so that it has no ratio to show
    cpu_starved: bool = False  # it or Add

    @property
    def multiple(self) -> str:
        """The ratio, with digits enough that a small one is not 0."""
        ratio = self.ratio or 0
        return f"{ratio:,.1f}" if ratio >= 0.1 else f"{ratio:.1g}"

    @property
    def sentence(self) -> str:
        if self.ratio is None or self.is_noisy:
            return f"{self.name}: {self.doubt}."
        measured = f"{self.multiple} times float32 Add's time per byte, at {self.timed.size:,} elements"
        return f"{self.name}: {'; '.join(filter(None, (measured, self.doubt)))}."


def spread_of(samples: Sequence[float]) -> Spread:
    if len(samples) == 1:
        return Spread(*[samples[0]] * 3)
    return Spread(*statistics.quantiles(samples, method="inclusive"))


def class_of(ratio: float) -> str:
    return CLASSES[sum(round(ratio, 9) > limit for limit in _LIMITS)]


def cost_of(cases: Iterable[Timed], yardsticks: Iterable[Timed]) -> Cost:
    """At the largest size that both were timed at."""
    own, by_size = sorted(cases, key=lambda each: each.size), {each.size: each for each in yardsticks}
    shared = [each for each in own if each.size in by_size and by_size[each.size].spread.low]
    if not shared:
        return Cost(UNKNOWN, None, own[-1], "float32 Add was not timed at such a size, on this device")
    timed = shared[-1]
    if timed.cpu_starved or by_size[timed.size].cpu_starved:
        doubt = "other programs took the cores while it or Add was timed"
        return Cost(UNKNOWN, None, timed, doubt, is_noisy=True, cpu_starved=True)
    ours, add = timed.spread, by_size[timed.size].spread
    per_byte = by_size[timed.size].bytes / timed.bytes
    least, ratio, most = (per_byte * time / other for time, other in zip(ours, reversed(add), strict=True))
    name, noise = class_of(ratio), max(ours.noise, add.noise)
    if noise > _TOO_NOISY or (noise > _NOISY and class_of(least) != class_of(most)):
        return Cost(UNKNOWN, ratio, timed, f"its samples or Add's spread by {noise:.0%}", is_noisy=True)
    # At a small size the call's overhead is most of Add's time, so that every op would seem cheap.
    if timed.size < max(by_size) and name != CLASSES[-1]:
        return Cost(UNKNOWN, ratio, timed, "it has no timing at the largest size")
    return Cost(name, ratio, timed)


def typical(costs: Iterable[Cost]) -> Cost | None:
    """What stands for an op when no type is chosen: float32's, the yardstick's own type."""
    return min(costs, key=lambda each: (each.timed.dtype != YARDSTICK[1], each.timed.dtype), default=None)


def is_two_classes_away(measured: str, hint: str | None) -> bool:
    return {measured, hint} == {CLASSES[0], CLASSES[-1]}


def against_hint(measured: str, hint: str | None) -> Literal["dearer", "cheaper", ""]:
    if measured == hint or measured not in CLASSES or hint not in CLASSES:
        return ""
    return "dearer" if CLASSES.index(measured) > CLASSES.index(hint) else "cheaper"


def consensus(names: Iterable[str]) -> str | None:
    """The median of several backends' classes. Of two middle ones, the dearer."""
    ranks = [CLASSES.index(name) for name in names if name in CLASSES]
    return CLASSES[statistics.median_high(ranks)] if ranks else None
