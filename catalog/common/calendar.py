"""When a weekly schedule is next due."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta

EVERY_DAY = range(7)


def next_time(after: datetime, at: time, weekdays: Collection[int]) -> datetime | None:
    """Returns the first moment after `after` that is at this UTC time on one of the weekdays."""
    first = datetime.combine(after.astimezone(UTC).date(), at, UTC)
    times = (first + timedelta(days=days) for days in range(8))
    return next((moment for moment in times if moment > after and moment.weekday() in weekdays), None)
