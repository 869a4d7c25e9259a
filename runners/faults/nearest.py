"""Finds the passing case that is most like a failing one."""

from collections.abc import Iterable

from runners.faults.causes import op_of
from runners.faults.fault import Tried
from runners.faults.traits import ASPECTS


def nearest_passing(failing: Tried, cases: Iterable[Tried]) -> Tried | None:
    """Returns the passing case of the same op that differs in the fewest traits."""
    own = {values_of: set(values_of(failing.result)) for values_of in ASPECTS.values()}

    def distance(tried: Tried) -> tuple[bool, int, int, tuple[str, str]]:
        differences = sum(len(values ^ set(values_of(tried.result))) for values_of, values in own.items())
        longer = abs(len(tried.result.case) - len(failing.result.case))
        return tried.suite != failing.suite, differences, longer, tried.place

    passing = (tried for tried in cases if tried.result.outcome == "pass" and not tried.result.lowered)
    return min((tried for tried in passing if op_of(tried) == op_of(failing)), key=distance, default=None)
