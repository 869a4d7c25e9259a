"""Times 20 NumPy kernels' conformance against a plain pytest file with their inputs, as whole commands."""

import os
import pickle
import statistics
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from benchmarks.conformance_speed import QUIET_PYTEST, ROUNDS, cases_in, timed
from runners.cases.case import Wanted
from runners.measuring.judging import open_pool
from runners.measuring.planning import Order, plan_run
from runners.sources.kernels.source import KernelCase, request_of

BACKEND = "kernels:benchmarks.kernel_library:fast"
TARGET = 2
IN_LOOPS, PAIRS = "pytest, in loops", 60  # a test for each op and type, and not for each case


def inputs_by_case() -> dict[str, list[Any]]:
    order, stop = Order(BACKEND), threading.Event()
    cases = plan_run(order, stop).suite.cases(Wanted())
    with open_pool(order, stop) as pool:
        return {case.name: KernelCase(pool.main, request_of(case)).trial().inputs for case in cases}


def main() -> int:
    inputs = inputs_by_case()
    commands = {
        "plain pytest": [*QUIET_PYTEST, "benchmarks/kernel_harness.py::test_case"],
        IN_LOOPS: [*QUIET_PYTEST, "benchmarks/kernel_harness.py::test_pair"],
        "Opmatrix": ["runners", "run", BACKEND],
        "Opmatrix, one child": ["runners", "run", BACKEND, "--processes=1"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KERNEL_INPUTS"] = f"{folder}/inputs"
        Path(folder, "inputs").write_bytes(pickle.dumps(inputs))
        for _ in range(ROUNDS):
            for name, arguments in commands.items():
                elapsed, output = timed(arguments)
                if cases_in(output) != (PAIRS if name == IN_LOOPS else len(inputs)) or "fail" in output:
                    sys.exit(f"{name} did not pass all {len(inputs)} cases:\n{output[-2000:]}")
                seconds[name].append(elapsed)
    medians = {name: statistics.median(samples) for name, samples in seconds.items()}
    print(f"{len(inputs):,} cases, median of {ROUNDS} alternating rounds; the target is under {TARGET} times")
    for name, median in medians.items():
        print(f"{name:<20} {median:5.2f} s  {median / medians['plain pytest']:.2f} times")
    return 0 if medians["Opmatrix"] < TARGET * medians["plain pytest"] else 1


if __name__ == "__main__":
    sys.exit(main())
