"""The part of a reproduction that times a case."""

import math
import statistics
import time
from typing import Any

from runners.backends.scripts.check import opened, problems, report

WARM_UP_RUNS = 3
SAMPLE_SECONDS = 0.001
FEWEST_SAMPLES = 5
SECONDS_IN_ALL = 1


def seconds_a_run(run: Any, wait: Any, runs: int) -> float:
    started = time.perf_counter()
    for _ in range(runs):
        run()
    wait()
    return (time.perf_counter() - started) / runs


def check_and_time(load: Any) -> int:
    """Checks one run, and then times others whose tensors stay on the device."""
    case, checked_run, resident = opened(load)
    status = report(problems(case, checked_run))
    run, wait, _ = resident(case["inputs"])
    fastest = min(seconds_a_run(run, wait, 1) for _ in range(WARM_UP_RUNS))
    runs = math.ceil(SAMPLE_SECONDS / fastest)
    samples: list[float] = []
    while len(samples) < FEWEST_SAMPLES or runs * sum(samples) < SECONDS_IN_ALL:
        samples.append(seconds_a_run(run, wait, runs))
    low, median, high = (f"{seconds * 1e6:,.1f}" for seconds in statistics.quantiles(samples))
    print(f"A run takes {median} µs. Half of {len(samples)} samples are between {low} and {high}.")
    return status
