from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta

EVERY_DAY = range(7)


def next_time(after: datetime, at: time, weekdays: Collection[int]) -> datetime | None:
    first = datetime.combine(after.astimezone(UTC).date(), at, UTC)
    times = (first + timedelta(days=days) for days in range(8))
    return next((each for each in times if each > after and each.weekday() in weekdays), None)
