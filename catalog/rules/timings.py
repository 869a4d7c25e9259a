"""Which cost class stands for an op, and how it compares with the contract's hint."""

import statistics
from collections.abc import Iterable
from typing import Literal

from runners.contracts.costs import CLASSES, YARDSTICK_DTYPE, Cost


def typical(costs: Iterable[Cost]) -> Cost | None:
    """Returns the cost that stands for an op when no type is chosen: that of the yardstick's own type."""
    return min(costs, key=lambda cost: (cost.timed.dtype != YARDSTICK_DTYPE, cost.timed.dtype), default=None)


def against_hint(measured: str, hint: str | None) -> Literal["dearer", "cheaper", ""]:
    if measured == hint or measured not in CLASSES or hint not in CLASSES:
        return ""
    return "dearer" if CLASSES.index(measured) > CLASSES.index(hint) else "cheaper"


def consensus(names: Iterable[str]) -> str | None:
    """Returns the median of several backends' classes. Of two middle ones, it takes the dearer."""
    ranks = [CLASSES.index(name) for name in names if name in CLASSES]
    return CLASSES[statistics.median_high(ranks)] if ranks else None
