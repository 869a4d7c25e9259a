"""Holds today's runner against the first release's, on ONNX Runtime.

With no argument it times conformance. Given suites, it lists the cases whose results differ.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.against_release import RELEASE, unpack_release
from benchmarks.live_server import ROOT

ROUNDS = 20


def run(checkout: Path, folder: Path, suite: str) -> float:
    """Gives the seconds that the command took, and leaves its report in the folder."""
    command = [
        sys.executable,
        "-m",
        "runners",
        "run",
        "onnxruntime-cpu",
        f"--suite={suite}",
        f"--out={folder}/report",
    ]
    started = time.perf_counter()
    subprocess.run(
        command,
        cwd=checkout,
        env=os.environ | {"XDG_CACHE_HOME": str(folder)},
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - started


def compare_speed(release: Path, folder: Path) -> None:
    seconds: dict[Path, list[float]] = {release: [], ROOT: []}
    for _ in range(ROUNDS + 1):
        for checkout in random.sample(list(seconds), 2):  # the second of a pair tends to be slower
            seconds[checkout].append(run(checkout, folder, "conformance"))
    then, now = seconds[release][1:], seconds[ROOT][1:]  # the first round fills the caches
    ratio = statistics.median(new / old for old, new in zip(then, now, strict=True))
    print(f"{statistics.median(now):.2f} s against {statistics.median(then):.2f} s at {RELEASE}")
    print(f"median ratio of {ROUNDS} rounds: {ratio:.2f} (target: at most 1)")


def compare_results(release: Path, folder: Path, suite: str) -> None:
    def results_of(checkout: Path) -> dict[str, dict[str, Any]]:
        run(checkout, folder, suite)
        return {result["case"]: result for result in json.loads((folder / "report").read_text())["results"]}

    then, now = results_of(release), results_of(ROOT)
    differing = [case for case in sorted(then | now) if then.get(case) != now.get(case)]
    print(f"{suite}: {len(differing)} of {len(now):,} results differ")
    for case in differing:
        old, new = then.get(case, {}), now.get(case, {})
        print(f"  {case}: {', '.join(field for field in old | new if old.get(field) != new.get(field))}")


def main(*suites: str) -> None:
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as folder:
        unpack_release(release)
        for suite in suites:
            compare_results(Path(release), Path(folder), suite)
        if not suites:
            compare_speed(Path(release), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
