"""From samples to a median with its spread, and from that to a cost class."""

import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from runners.documents import Timing

CLASSES = ("Cheap", "Medium", "Expensive")
UNKNOWN = "Unknown"
LIMITS = (2, 20)  # times the yardstick's time per byte

YARDSTICK_OP = "add"  # the op in any letter case
YARDSTICK_DTYPE = "float32"
COPY_CASE = "(copy)"  # begins the names of the cases that stand in for it. They have no op
ADD, COPY = "Add", "copy"

_TOO_NOISY = 0.5  # the interquartile range, as a share of the median
_NOISY = 0.15  # too much only where the quartiles fall in different classes


def yardstick_name(op: str | None, dtype: str | None, case: str) -> str:
    """Returns ADD or COPY if the case is one that others' costs are measured against, and else ""."""
    if dtype != YARDSTICK_DTYPE:
        return ""
    if op is None:
        return COPY if case.startswith(COPY_CASE) else ""
    return ADD if op.lower() == YARDSTICK_OP else ""


class Spread(NamedTuple):
    """The quartiles of one case's samples, in seconds."""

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
    op: str | None = None

    @property
    def yardstick(self) -> str:
        return yardstick_name(self.op, self.dtype, self.case)


class Cost(NamedTuple):
    """An op's cost class in one type. `ratio` is its time per byte, in units of the yardstick's."""

    name: str
    ratio: float | None
    timed: Timed
    doubt: str = ""  # why it is Unknown
    is_noisy: bool = False  # so that it has no ratio to show
    cpu_starved: bool = False  # it or the yardstick
    yardstick: str = ADD

    @property
    def multiple(self) -> str:
        """The ratio, with digits enough that a small one is not 0."""
        ratio = self.ratio or 0
        return f"{ratio:,.1f}" if ratio >= 0.1 else f"{ratio:.1g}"

    @property
    def sentence(self) -> str:
        if self.ratio is None or self.is_noisy:
            return f"{self.name}: {self.doubt}."
        unit = f"{YARDSTICK_DTYPE} {self.yardstick}'s time per byte"
        measured = f"{self.multiple} times {unit}, at {self.timed.size:,} elements"
        return f"{self.name}: {'; '.join(filter(None, (measured, self.doubt)))}."


def spread_of(samples: Sequence[float]) -> Spread:
    if len(samples) == 1:
        return Spread(samples[0], samples[0], samples[0])
    return Spread(*statistics.quantiles(samples, method="inclusive"))


def class_of(ratio: float) -> str:
    return CLASSES[bisect_left(LIMITS, round(ratio, 9))]


def cost_of(cases: Iterable[Timed], others: Iterable[Timed]) -> Cost:
    """Classes the cases against the yardstick among `others`, at the largest size that both were timed at."""
    own = sorted(cases, key=lambda timed: timed.size)
    by_size = {timed.size: timed for timed in yardsticks_among(others)}
    shared = [timed for timed in own if timed.size in by_size and by_size[timed.size].spread.low]
    if not shared:
        return Cost(UNKNOWN, None, own[-1], "float32 Add was not timed at such a size, on this device")
    timed = shared[-1]
    other = by_size[timed.size]
    unknown = Cost(UNKNOWN, None, timed, yardstick=other.yardstick)
    if timed.cpu_starved or other.cpu_starved:
        doubt = f"other programs took the cores while it or {other.yardstick} was timed"
        return unknown._replace(doubt=doubt, is_noisy=True, cpu_starved=True)
    per_byte = other.bytes / timed.bytes
    least = per_byte * timed.spread.low / other.spread.high
    ratio = per_byte * timed.spread.median / other.spread.median
    most = per_byte * timed.spread.high / other.spread.low
    name = class_of(ratio)
    noise = max(timed.spread.noise, other.spread.noise)
    if noise > _TOO_NOISY or (noise > _NOISY and class_of(least) != class_of(most)):
        doubt = f"its samples or {other.yardstick}'s spread by {noise:.0%}"
        return unknown._replace(ratio=ratio, doubt=doubt, is_noisy=True)
    # At a small size the call's overhead is most of the yardstick's time, so that every op would seem cheap.
    if timed.size < max(by_size) and name != CLASSES[-1]:
        return unknown._replace(ratio=ratio, doubt="it has no timing at the largest size")
    return Cost(name, ratio, timed, yardstick=other.yardstick)


def yardsticks_among(cases: Iterable[Timed]) -> list[Timed]:
    """Returns Add's timings, or without any, the copy's."""
    found = [timed for timed in cases if timed.yardstick]
    return [timed for timed in found if timed.yardstick == ADD] or found


def costs_by_op(cases: Sequence[Timed]) -> Iterator[tuple[str, Cost]]:
    """Yields a cost for each op and type. The cases are of one suite on one device."""
    groups: dict[tuple[str, str], list[Timed]] = defaultdict(list)
    for timed in cases:
        if timed.op:
            groups[timed.op, timed.dtype].append(timed)
    yardsticks = yardsticks_among(cases)
    for (op, _), group in groups.items():
        yield op, cost_of(group, yardsticks)


def timed_of(timing: Timing) -> Timed | None:
    """Summarises a report's timing. Returns None if that does not say how much work it does."""
    if not (timing.size and timing.bytes):
        return None
    return Timed(
        spread_of(timing.samples),
        timing.size,
        timing.bytes,
        timing.case,
        dtype=timing.dtype or "",
        cpu_starved=bool(timing.cpu_starved),
        op=timing.op,
    )


def is_two_classes_away(measured: str, hint: str | None) -> bool:
    return {measured, hint} == {CLASSES[0], CLASSES[-1]}
