"""A run's timings against the series of runs that its base belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from catalog.models import Run
from catalog.rules.branch_state import SoundTiming, sound_timings
from catalog.rules.slowdowns import FEWEST_RUNS, MOST_RUNS, Point, Shift, shifts


@dataclass(frozen=True)
class TimingChanges:
    shifted: Sequence[tuple[Shift, SoundTiming]] = field(default_factory=list)
    compared: int = 0  # cases
    obstacle: str = ""  # why none was
    starved: int = 0  # cases of the head that were left out for that


def timing_changes(
    base: Sequence[Run], head: Sequence[Run], timings: Mapping[str, SoundTiming]
) -> TimingChanges:
    """`timings` are the head's."""
    if not timings:
        return TimingChanges()
    points = _points(timings)
    starved = len(timings) - len(points)
    if not points:
        return TimingChanges(starved=starved)
    devices = {run.device for run in head}
    if not base or len(devices) > 1:
        return TimingChanges(obstacle="It ran on several devices." if base else "There is no earlier run.")
    newest, device = base[-1], devices.pop()
    earlier = Run.objects.of_the_same_branch(newest).with_every_shard().not_all_skipped()
    earlier = earlier.filter(suite=newest.suite, device=device).exclude(pk__in=[run.pk for run in head])
    runs = list(earlier.up_to(newest)[:MOST_RUNS])[::-1]
    if not runs:
        return TimingChanges(obstacle=f"The base was not timed on {device or 'an unnamed device'}.")
    series = [_points(sound_timings(run.reports())) for run in runs]
    found, compared = shifts(series, points)
    too_few = (
        f"It takes {FEWEST_RUNS} earlier runs on this device to know a case's noise. "
        "Starved timings do not count."
    )
    shifted = [(each, timings[each.case]) for each in found]
    return TimingChanges(shifted, compared, "" if compared else too_few, starved)


def _points(timings: Mapping[str, SoundTiming]) -> dict[str, Point]:
    """Leaves out the starved ones, which time the scheduler."""
    return {case: Point.of(timing) for case, (timing, _) in timings.items() if not timing.cpu_starved}
