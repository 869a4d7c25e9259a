"""Checks that an adapter's wait lasts until its device has finished. If not, every timing is too short.

Run it as `python -m benchmarks.device_wait BACKEND [CASE]`. On a fast GPU, choose a case whose kernel takes
longer than its launch, such as MatMul.float32.2^24.
"""

import statistics
import sys
import time

from runners.backends import open_backend
from runners.backends.base import Resident
from runners.cases.case import Wanted
from runners.sources.onnx.timed_ops import size_of, versions_of
from runners.suites.timing import cases

_RUNS = 20
_TURNS = 7


def share_waited_for(resident: Resident) -> float:
    """Returns the share of the device's work that was done when the wait ended.

    Work that the wait missed shows in the first reading of the outputs, and not in the second.
    """
    started = time.perf_counter()
    for _ in range(_RUNS):
        resident.run()
    resident.wait()
    waited = time.perf_counter() - started
    first_reading = seconds_to_read(resident)
    missed = first_reading - seconds_to_read(resident)
    return waited / (waited + missed)


def seconds_to_read(resident: Resident) -> float:
    started = time.perf_counter()
    resident.outputs()
    return time.perf_counter() - started


def main(name: str, case_name: str = "Exp.float32.2^20") -> None:
    backend = open_backend(name, {})
    case = {case.name: case for case in cases(Wanted(on_gpu=True))}[case_name]
    trial = versions_of(case)[0].trial(size_of(case))
    resident = backend.load(trial.program).resident(trial.inputs)
    share_waited_for(resident)  # warms up
    share = statistics.median(share_waited_for(resident) for _ in range(_TURNS))
    print(f"{name} on {backend.device.name}, {_RUNS} runs of {case_name}")
    print(f"share of the device's work that the wait covers: {share:.2f} (target: at least 0.9)")


if __name__ == "__main__":
    main(*sys.argv[1:])
