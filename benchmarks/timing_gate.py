"""Counts how often the timing gate fails an unchanged backend, and how often it catches one slower case.

Run it as `python -m benchmarks.timing_gate FOLDER [RUNS [K=V]…]`. It records into FOLDER the runs that are
not there yet, with these options of ONNX Runtime, and gates each against those before it.
"""

import statistics
import sys
import threading
from pathlib import Path

import msgspec

from catalog.rules.slowdowns import FEWEST_RUNS, MOST_RUNS, Point, Timings, shifts
from runners.checks.timing.examining import POWERS
from runners.commands.flags import option
from runners.contracts.costs import Spread
from runners.documents import Report
from runners.measuring.measure import measure
from runners.measuring.planning import Order
from runners.sources.onnx.timed_ops import PRIMITIVES

_CASES = [f"{op}.float32.2^{power}" for op in PRIMITIVES for power in POWERS]


def recorded(path: Path, options: dict[str, str]) -> Timings:
    """Returns the timings in the report at this path, after measuring them if it is not there."""
    if not path.exists():
        order = Order("onnxruntime-cpu", "timing", cases=_CASES, options=options)
        path.write_bytes(msgspec.json.encode(measure(order, lambda done, total: None, threading.Event())))
    timings = msgspec.json.decode(path.read_bytes(), type=Report).timings
    return {timing.case: Point.of(timing) for timing in timings if not timing.cpu_starved}


def slower_cases(series: list[Timings], head: Timings) -> set[str]:
    """Returns the cases that the gate calls slower in `head` than in the runs before it."""
    return {shift.case for shift in shifts(series, head)[0] if shift.ratio > 1}


def caught(series: list[Timings], head: Timings, factor: float) -> list[bool]:
    """Returns, for each case, whether the gate names it once its samples are made so much slower."""

    def is_named(case: str) -> bool:
        slower = head[case]._replace(spread=Spread(*(seconds * factor for seconds in head[case].spread)))
        return case in slower_cases(series, {**head, case: slower})

    return list(map(is_named, head))


def main(folder: str, count: str = "23", *options: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    runs = [recorded(Path(folder, f"{n:02}.json"), dict(map(option, options))) for n in range(int(count))]
    gates = [(runs[:number][-MOST_RUNS:], runs[number]) for number in range(FEWEST_RUNS, len(runs))]
    alarms = [gate for gate in gates if slower_cases(*gate)]
    print(f"{len(runs)} runs of {len(runs[0])} cases")
    print(f"unchanged: {len(alarms)} of {len(gates)} gates fail (target: at most 1 in 20)")
    for factor, target in ((1.5, " (target: 90%)"), (2, ""), (4, "")):
        named = [is_named for gate in gates for is_named in caught(*gate, factor)]
        print(f"one case {factor} times as slow: named in {statistics.mean(named):.0%} of gates{target}")


if __name__ == "__main__":
    main(*sys.argv[1:])
