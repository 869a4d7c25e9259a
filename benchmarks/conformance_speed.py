"""Times conformance on onnxruntime-cpu against ONNX's own pytest harness, as whole commands."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
_NO_PLUGINS = [f"-pno:{name}" for name in ("django", "hypothesispytest", "cacheprovider", "schemathesis")]
TARGET = 4
BASELINE = "ONNX's harness under pytest"
# pytest at its quickest: no tracebacks, and none of this project's plugins or settings.
QUIET_PYTEST = ["pytest", "-q", "--tb=no", "-c", "/dev/null", "--rootdir=.", *_NO_PLUGINS]


def timed(arguments: list[str]) -> tuple[float, str]:
    started = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, "-m", *arguments], capture_output=True, text=True, cwd=Path(__file__).parents[1]
    )
    return time.perf_counter() - started, finished.stdout


def cases_in(output: str) -> int:
    """From the summary of either command, so that one which stopped early cannot look fast."""
    ours = re.search(r"([\d,]+) conformance cases", output)
    if ours:
        return int(ours[1].replace(",", ""))
    return sum(map(int, re.findall(r"(\d+) (?:passed|failed|skipped)", output.splitlines()[-1])))


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        ours = ["runners", "run", "onnxruntime-cpu", "--out", f"{folder}/report.json"]
        commands = {
            BASELINE: [*QUIET_PYTEST, "benchmarks/onnx_harness.py"],
            "Opmatrix": ours,
            "Opmatrix, one child": [*ours, "--processes=1"],
        }
        case_count = cases_in(timed(ours)[1])  # fills the cache, too
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, arguments in commands.items():
                elapsed, output = timed(arguments)
                if cases_in(output) != case_count:
                    sys.exit(f"{name} did not run all {case_count} cases:\n{output[-2000:]}")
                seconds[name].append(elapsed)

    medians = {name: statistics.median(samples) for name, samples in seconds.items()}
    print(f"{case_count:,} cases, median of {ROUNDS} alternating rounds; the target is {TARGET} times")
    for name, median in medians.items():
        spread = f"{min(seconds[name]):.2f} to {max(seconds[name]):.2f}"
        print(f"{name:<28} {median:6.2f} s ({spread})  {medians[BASELINE] / median:.1f} times")
    return 0 if medians[BASELINE] / medians["Opmatrix"] >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
