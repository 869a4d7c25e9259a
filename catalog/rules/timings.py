"""How pages show cost classes, and hold them against hints."""

import statistics
from collections.abc import Iterable, Mapping
from typing import Literal

from catalog.rules.determinism import Look
from runners.contracts.costs import CLASSES, LIMITS, UNKNOWN, YARDSTICK_DTYPE, Cost

COST_LOOKS: Mapping[str | None, Look] = {
    "Cheap": Look("partial", "▁", "Cheap", f"up to {LIMITS[0]} times float32 Add (or a copy), per byte"),
    "Medium": Look("full", "▄", "Medium", f"up to {LIMITS[1]} times"),
    "Expensive": Look("none", "▇", "Expensive", "more"),
    UNKNOWN: Look("untested", "~", UNKNOWN, "too noisy, starved, or not timed at the largest size"),
    None: Look("untested", "?", "untested", "no timing with a size and bytes"),
}


def typical(costs: Iterable[Cost]) -> Cost | None:
    """What stands for an op when no type is chosen: float32's, the yardstick's own type."""
    return min(costs, key=lambda each: (each.timed.dtype != YARDSTICK_DTYPE, each.timed.dtype), default=None)


def against_hint(measured: str, hint: str | None) -> Literal["dearer", "cheaper", ""]:
    if measured == hint or measured not in CLASSES or hint not in CLASSES:
        return ""
    return "dearer" if CLASSES.index(measured) > CLASSES.index(hint) else "cheaper"


def consensus(names: Iterable[str]) -> str | None:
    """The median of several backends' classes. Of two middle ones, the dearer."""
    ranks = [CLASSES.index(name) for name in names if name in CLASSES]
    return CLASSES[statistics.median_high(ranks)] if ranks else None
