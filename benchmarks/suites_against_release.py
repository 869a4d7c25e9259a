"""Times the six older suites on the three default backends against the first release, and compares verdicts.

Each side does what its first start does: it begins with no cached cases, and today's leaves out the timing of
the reference evaluator. It takes most of an hour on two cores. Arguments name some of the suites.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.against_release import RELEASE, unpack_release
from benchmarks.first_start import DEFAULT_BACKENDS
from benchmarks.live_server import ROOT

SUITES = ("conformance", "sweep", "fast-math", "laws", "determinism", "timing")
ONLY_WHEN_ASKED = ("reference", "timing")
TARGET = 0.5


def run(checkout: Path, folder: Path, backend: str, suite: str) -> tuple[float, dict[str, str]]:
    """Returns the seconds that the command took, and the verdict of each case."""
    folder.mkdir(parents=True, exist_ok=True)
    report = folder / f"{backend}-{suite}.json"
    command = [sys.executable, "-m", "runners", "run", backend, f"--suite={suite}", f"--out={report}"]
    variables = os.environ | {"XDG_CACHE_HOME": str(folder), "PYTHONPATH": str(checkout)}
    started = time.perf_counter()
    subprocess.run(command, cwd=checkout, env=variables, capture_output=True, check=True)
    return time.perf_counter() - started, verdicts_in(report)


def verdicts_in(file: Path) -> dict[str, str]:
    """Returns each case's outcome, with its class of determinism if it has one."""
    report = json.loads(file.read_text())
    verdicts = {result["case"]: result["outcome"] for result in report["results"]}
    for observation in report.get("determinism", []):
        verdicts[observation["case"]] += f" ({observation['class']})"
    return verdicts


def print_differences(then: dict[str, str], now: dict[str, str]) -> None:
    if only_one_has := then.keys() ^ now.keys():
        print(f"    {len(only_one_has):,} cases are in only one of the two")
    for case in sorted(then.keys() & now.keys()):
        if then[case] != now[case]:
            print(f"    {case}: {then[case]} then, {now[case]} now")


def compare(release: Path, folder: Path, suites: Sequence[str]) -> float:
    """Runs the two sides by turns, and returns today's time as a share of the release's."""
    total_then = total_now = 0.0
    for suite in suites:
        for backend in DEFAULT_BACKENDS:
            seconds_then, then = run(release, folder / "release", backend, suite)
            total_then += seconds_then
            if (backend, suite) == ONLY_WHEN_ASKED:
                print(f"{suite} on {backend}: not run, against {seconds_then:.0f} s")
                continue
            seconds_now, now = run(ROOT, folder / "today", backend, suite)
            total_now += seconds_now
            print(f"{suite} on {backend}: {seconds_now:.0f} s against {seconds_then:.0f} s")
            print_differences(then, now)
            sys.stdout.flush()
    print(f"In all: {total_now:.0f} s against {total_then:.0f} s at {RELEASE}")
    return total_now / total_then


def main(suites: Sequence[str]) -> int:
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as scratch:
        unpack_release(release)
        ratio = compare(Path(release), Path(scratch), suites)
    print(f"{ratio:.2f} times as long (target: at most {TARGET})")
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or SUITES))
