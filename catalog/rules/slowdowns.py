"""Whether a case's time has changed by more than it does from one run to the next."""

import math
import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from runners.contracts.costs import Spread, spread_of
from runners.documents import Timing

FEWEST_RUNS, MOST_RUNS = 3, 10
LEAST_EFFECT = 1.1

_RECENT_RUNS = 3
_OWN_WIDTHS, _POOLED_WIDTHS = 2, 2.5
_POOLED_RANK = 0.95
_SLOWED_HOST = 1.25  # times the series' usual probe


class Point(NamedTuple):
    """One case in one run."""

    spread: Spread
    host_probe: float | None = None

    @classmethod
    def of(cls, timing: Timing) -> "Point":
        return cls(spread_of(timing.samples), timing.host_probe)


Timings = Mapping[str, Point]  # one run's, by case


class Shift(NamedTuple):
    """A case whose time has changed."""

    case: str
    before: float
    after: float
    threshold: float  # the ratio that it had to pass

    @property
    def ratio(self) -> float:
        return self.after / self.before


def shifts(series: Sequence[Timings], head: Timings) -> tuple[list[Shift], int]:
    """Returns the cases that are slower or faster in `head`, and how many had enough earlier runs to tell.

    `series` are the earlier runs, oldest first.
    """
    probes = [point.host_probe for run in series for point in run.values() if point.host_probe]
    usual_probe = _quantile(probes, 0.1)

    def slowing(point: Point) -> float:
        """Returns how many times slower than usual the host was, or 1 if it was about as fast."""
        ratio = point.host_probe / usual_probe if point.host_probe and usual_probe else 1
        return ratio if ratio > _SLOWED_HOST else 1

    calm: dict[str, list[float]] = {}
    disturbed: dict[str, list[float]] = {}
    for case in head:
        earlier = [run[case] for run in series if case in run and run[case].spread.median]
        if len(earlier) >= FEWEST_RUNS and head[case].spread.median:
            undisturbed = [point for point in earlier if slowing(point) == 1]
            if len(undisturbed) > 1:
                calm[case] = [point.spread.median for point in undisturbed]
            else:
                disturbed[case] = [point.spread.median for point in earlier]
    # Apart, or a few cases that were never timed in peace would set the bar for all.
    quiet = _thresholds(calm, LEAST_EFFECT)
    thresholds = quiet | _thresholds(disturbed, min(quiet.values(), default=LEAST_EFFECT))
    found = (
        _shift(case, medians, head[case].spread, thresholds[case], slowing(head[case]))
        for case, medians in (calm | disturbed).items()
    )
    return list(filter(None, found)), len(thresholds)


def _thresholds(medians: Mapping[str, Sequence[float]], least: float) -> dict[str, float]:
    """Returns, by case, the ratio by which a time must change to be more than noise."""
    steps = {case: _steps(own) for case, own in medians.items()}
    # A few runs may miss a case's rare bad one. The other cases show how bad those get on this host.
    pooled = _POOLED_WIDTHS * _quantile([step for own in steps.values() for step in own], _POOLED_RANK)
    return {
        case: max(math.exp(max(pooled, _OWN_WIDTHS * statistics.median(own))), least)
        for case, own in steps.items()
    }


def _shift(
    case: str, medians: Sequence[float], now: Spread, threshold: float, slowing: float
) -> Shift | None:
    """Returns the case's shift, if it has one.

    Both the last run and the recent ones must be left behind, so that an accepted change counts once.
    """
    best, worst = sorted((medians[-1], statistics.median(medians[-_RECENT_RUNS:])))
    if now.low > worst * threshold * slowing:
        return Shift(case, worst, now.median, threshold * slowing)
    if now.high < best / threshold:
        return Shift(case, best, now.median, 1 / threshold)
    return None


def _steps(medians: Sequence[float]) -> list[float]:
    """Returns the size of the change from each run to the next, as a logarithm.

    So a real change is one large step, and not lasting noise.
    """
    return [abs(math.log(after / before)) for before, after in pairwise(medians)]


def _quantile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[int(rank * (len(values) - 1))] if values else 0
