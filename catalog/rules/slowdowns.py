"""Whether a case's time has changed by more than it does from one run to the next."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from catalog.rules.timings import Spread

FEWEST_RUNS, MOST_RUNS = 3, 10
LEAST_EFFECT = 1.1

_RECENT_RUNS = 3
_NOISE_WIDTHS = 5

Timings = Mapping[str, Spread]  # one run's, by case


class Shift(NamedTuple):
    case: str
    before: float
    after: float
    threshold: float  # the ratio that it had to pass

    @property
    def ratio(self) -> float:
        return self.after / self.before


def shifts(series: Sequence[Timings], head: Timings) -> tuple[list[Shift], int]:
    """`series` are the earlier runs, oldest first. Also says how many cases had enough of them."""
    return [], 0
