"""A run's timings against the series of runs that its base belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from catalog.models import Run
from catalog.rules.branch_state import SoundTiming, sound_timings
from catalog.rules.slowdowns import FEWEST_RUNS, MOST_RUNS, Point, Shift, shifts

ByCase = Mapping[str, SoundTiming]


@dataclass(frozen=True)
class TimingChanges:
    """The cases whose time has shifted, and what could not be compared."""

    shifted: Sequence[tuple[Shift, SoundTiming]] = field(default_factory=list)
    compared: int = 0  # cases
    obstacle: str = ""  # why none was
    starved: int = 0  # the head's starved cases, which are not compared
    starved_in_base: Sequence[str] = ()  # cases that lack earlier runs because those were starved
    last_unstarved: ByCase = field(default_factory=dict)  # in the base's series


def timing_changes(base: Sequence[Run], head: Sequence[Run], timings: ByCase) -> TimingChanges:
    """Holds the head's `timings` against the base's earlier runs on the same device."""
    unstarved = _unstarved(timings)
    changes = _against_the_base(base, head, unstarved) if unstarved else TimingChanges()
    return replace(changes, starved=len(timings) - len(unstarved))


def _against_the_base(base: Sequence[Run], head: Sequence[Run], timings: ByCase) -> TimingChanges:
    devices = {run.device for run in head}
    if not base:
        return TimingChanges(obstacle="There is no earlier run.")
    if len(devices) > 1:
        return TimingChanges(obstacle="It ran on several devices.")
    newest, device = base[-1], devices.pop()
    earlier = Run.objects.of_the_same_branch(newest).with_every_shard().not_all_skipped()
    earlier = earlier.filter(suite=newest.suite, device=device).exclude(pk__in=[run.pk for run in head])
    runs = list(earlier.up_to(newest)[:MOST_RUNS])[::-1]
    if not runs:
        return TimingChanges(obstacle=f"The base was not timed on {device or 'an unnamed device'}.")
    series = [sound_timings(run.reports()) for run in runs]
    usable = list(map(_unstarved, series))
    found, compared = shifts(list(map(_points, usable)), _points(timings))
    too_few = f"It takes {FEWEST_RUNS} earlier runs on this device to know a case's noise."
    return TimingChanges(
        shifted=[(shift, timings[shift.case]) for shift in found],
        compared=compared,
        obstacle="" if compared else too_few,
        starved_in_base=[
            case for case in timings if _runs_with(case, usable) < min(_runs_with(case, series), FEWEST_RUNS)
        ],
        last_unstarved={case: timing for run in usable for case, timing in run.items()},
    )


def _unstarved(timings: ByCase) -> ByCase:
    """Leaves out the starved timings, which measure the scheduler."""
    return {case: sound for case, sound in timings.items() if not sound.timing.cpu_starved}


def _points(timings: ByCase) -> dict[str, Point]:
    return {case: Point.of(sound.timing) for case, sound in timings.items()}


def _runs_with(case: str, series: Sequence[ByCase]) -> int:
    return sum(case in run for run in series)
