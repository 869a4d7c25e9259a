"""The child's part: runs a program once to be checked, and then again and again on the clock."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from runners.cases.at_work import backend_at_work
from runners.cases.backend import Loader, Resident, narrow_floats_of
from runners.cases.case import CaseEnded
from runners.cases.trial import Work
from runners.cases.values import Value
from runners.checks.running import emulation, load, plain_copy, watched_run
from runners.checks.timing.host import Host
from runners.checks.timing.starvation import StarvationWatch

_WARM_UP_RUNS = 3  # tinygrad's JIT is ready on its third run
_WARM_UP_SECONDS = 0.02
_SAMPLE_SECONDS = 0.001  # a sample is of so many runs that the wait at its end hardly counts
_MOST_RUNS_A_SAMPLE = 1000
_FEWEST_SAMPLES = 5
_SAMPLES_TO_TRUST = 25
_MOST_SAMPLES = 150
_STABLE = 0.01  # the standard error of the median, as a share of it
_BUDGET_SECONDS = 0.3
_DISTURBED = 0.15  # the interquartile range, as a share of the median
_TRIES = 2
_YARDSTICK_TRIES = 10  # every cost class rests on the yardstick
_LONGEST_RETRIED = 0.1  # seconds a run

_host = Host()


class Samples(NamedTuple):
    """One series of times, with the state of the host while they were taken."""

    seconds: list[float]
    host_probe: float
    cpu_starved: bool


@dataclass(frozen=True)
class Sampled:
    """The reply to a TimeRequest: the outputs to check, and the times if there are any."""

    outputs: list[Value]
    change: str | None  # to an input
    computed_as: str | None
    narrow_floats: tuple[str, ...]  # the backend's
    samples: Samples | None = None
    timed_outputs: list[Value] = field(default_factory=list)
    obstacle: str = ""  # why there are no samples


@dataclass(frozen=True)
class TimeRequest:
    """Asks a child to run a program once, and then to time it."""

    work: Work
    dtype: str | None
    is_yardstick: bool
    timed_runs_count: bool

    def execute(self, backend: Loader) -> Sampled:
        loaded = load(backend, self.work.program)
        outputs, change = watched_run(loaded, self.work)
        outputs = list(map(plain_copy, outputs))
        untimed = Sampled(outputs, change, emulation(loaded, self.dtype), narrow_floats_of(backend))
        try:
            with backend_at_work():
                resident = loaded.resident(self.work.inputs)
                samples = _steadiest(resident, _YARDSTICK_TRIES if self.is_yardstick else _TRIES)
                timed_outputs = resident.outputs()
            return replace(untimed, samples=samples, timed_outputs=list(map(plain_copy, timed_outputs)))
        except CaseEnded as ending:
            if self.timed_runs_count:
                raise
            return replace(untimed, obstacle=ending.verdict.message)


def _steadiest(resident: Resident, tries: int) -> Samples:
    """Returns the steadiest series of samples. One that other work scattered or starved is taken again."""
    _host.begin_case()
    best = sample(resident)
    for _ in range(tries - 1):
        is_steady = not best.cpu_starved and _scatter(best.seconds) <= _DISTURBED
        if is_steady or min(best.seconds) > _LONGEST_RETRIED:
            break
        best = min(best, sample(resident), key=lambda taken: (taken.cpu_starved, _scatter(taken.seconds)))
    return best


def sample(resident: Resident) -> Samples:
    """Takes samples, in seconds a run, until their median is stable or the budget is spent."""

    def timed(runs: int) -> float:
        started = time.perf_counter()
        for _ in range(runs):
            resident.run()
        resident.wait()
        return (time.perf_counter() - started) / runs

    for _ in range(_WARM_UP_RUNS - 1):
        timed(1)
    warm = [timed(1)]
    while sum(warm) < _WARM_UP_SECONDS:
        warm.append(timed(1))
    runs = min(math.ceil(_SAMPLE_SECONDS / statistics.median(warm)), _MOST_RUNS_A_SAMPLE)
    taken: list[tuple[float, float]] = []  # each with the host's probe
    watch = StarvationWatch()
    while True:
        before = _host.wait_for_calm()
        taken.append((timed(runs), max(before, _host.probe())))
        calm = [(seconds, probe) for seconds, probe in taken if _host.is_calm(probe)]
        seconds, probes = zip(*(calm if len(calm) >= _FEWEST_SAMPLES else taken), strict=True)
        spent = runs * sum(a_run for a_run, _ in taken)
        is_spent = len(taken) >= _FEWEST_SAMPLES and spent >= _BUDGET_SECONDS
        if is_spent or len(taken) >= _MOST_SAMPLES or _is_stable(seconds):
            starved = watch.was_starved(runs * sum(seconds))
            return Samples(list(map(_rounded, seconds)), _rounded(statistics.median(probes)), starved)


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.4g}")


def _scatter(samples: Sequence[float]) -> float:
    """Returns the interquartile range, as a share of the median."""
    low, middle, high = statistics.quantiles(samples)
    return (high - low) / middle


def _is_stable(samples: Sequence[float]) -> bool:
    # For normal noise, the median's standard error is 0.93 interquartile ranges over the root of the count.
    return len(samples) >= _SAMPLES_TO_TRUST and 0.93 * _scatter(samples) / math.sqrt(len(samples)) <= _STABLE
