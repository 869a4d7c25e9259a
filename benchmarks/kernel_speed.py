"""Times 20 NumPy kernels' conformance against a plain pytest file with their inputs, as whole commands."""

import os
import pickle
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from benchmarks.conformance_speed import QUIET_PYTEST, ROUNDS, cases_in
from benchmarks.rounds import median_seconds_in_turns
from runners.cases.case import Wanted
from runners.measuring.judging import open_pool
from runners.measuring.planning import Order, plan_run
from runners.sources.kernels.source import KernelCase, request_of

BACKEND = "kernels:benchmarks.kernel_library:fast"
TARGET = 2
IN_LOOPS = "pytest, in loops"  # a test for each op and type, and not for each case
PAIRS = 60  # of an op and a type


def inputs_by_case() -> dict[str, list[Any]]:
    """Returns the inputs that Opmatrix draws for each case, by the case's name."""
    order = Order(BACKEND)
    stop = threading.Event()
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

    def has_passed(name: str, output: str) -> bool:
        expected = PAIRS if name == IN_LOOPS else len(inputs)
        return cases_in(output) == expected and "fail" not in output

    with tempfile.TemporaryDirectory() as folder:
        os.environ["KERNEL_INPUTS"] = f"{folder}/inputs"
        Path(folder, "inputs").write_bytes(pickle.dumps(inputs))
        medians = median_seconds_in_turns(commands, ROUNDS, has_passed, goal=f"pass all {len(inputs)} cases")
    print(f"{len(inputs):,} cases, median of {ROUNDS} alternating rounds; the target is under {TARGET} times")
    for name, median in medians.items():
        print(f"{name:<20} {median:5.2f} s  {median / medians['plain pytest']:.2f} times")
    return 0 if medians["Opmatrix"] < TARGET * medians["plain pytest"] else 1


if __name__ == "__main__":
    sys.exit(main())
