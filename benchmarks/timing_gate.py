"""How often the timing gate fails an unchanged backend, and how often it catches one slower case.

Run it as `python -m benchmarks.timing_gate FOLDER [RUNS [BACKEND]]`. It records into FOLDER the runs that
are not there yet, and then gates each against those before it, as a nightly job would be.
"""

import sys
import threading
from pathlib import Path

import msgspec

from catalog.rules.slowdowns import FEWEST_RUNS, MOST_RUNS, shifts
from catalog.rules.timings import Spread, spread_of
from runners.documents import Report
from runners.measure import Order, measure

_SLOWER = 1.5


def recorded(path: Path, backend: str) -> dict[str, Spread]:
    if not path.exists():
        report = measure(Order(backend, "timing"), lambda done, total: None, threading.Event())
        path.write_bytes(msgspec.json.encode(report))
    timings = msgspec.json.decode(path.read_bytes(), type=Report).timings
    return {each.case: spread_of(each.samples) for each in timings}


def main(folder: str, count: str = "24", backend: str = "onnxruntime-cpu") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    runs = [recorded(Path(folder, f"{backend}-{number:02}.json"), backend) for number in range(int(count))]
    alarms, caught, planted = [], 0, 0
    for number, head in list(enumerate(runs))[FEWEST_RUNS:]:
        series = runs[:number][-MOST_RUNS:]
        alarms.append(sum(each.ratio > 1 for each in shifts(series, head)[0]))
        for case, spread in head.items():
            found, _ = shifts(series, head | {case: Spread(*(each * _SLOWER for each in spread))})
            caught += any(each.case == case and each.ratio > 1 for each in found)
            planted += 1
    print(f"{len(runs)} runs of {len(runs[0])} cases on {backend}")
    print(f"unchanged: {sum(map(bool, alarms))} of {len(alarms)} gates fail (target: at most 1 in 20)")
    print(f"one case 50% slower: named in {caught / planted:.1%} of {planted:,} gates (target: 90%)")


if __name__ == "__main__":
    main(*sys.argv[1:])
