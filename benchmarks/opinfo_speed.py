"""Times `opinfo` in float32 on torch-cpu against a bare loop that makes the same calls, as whole commands."""

import statistics
import sys

from benchmarks.conformance_speed import timed

TARGET = 4
ROUNDS = 3
RUN = ["runners", "run", "torch-cpu", "--suite=opinfo", "--dtype=float32"]
COMMANDS = {
    "a bare loop": ["benchmarks.opinfo_loop"],
    "its imports alone": ["runners.sources.torch.entries"],
    "Opmatrix": RUN,
    "Opmatrix, one child": [*RUN, "--processes=1"],
}


def main() -> int:
    seconds: dict[str, list[float]] = {name: [] for name in COMMANDS}
    for _ in range(ROUNDS):
        for name, arguments in COMMANDS.items():
            elapsed, output = timed(arguments)
            if "Traceback" in output or (name.startswith("Opmatrix") and "opinfo cases" not in output):
                sys.exit(f"{name} did not finish:\n{output[-2000:]}")
            seconds[name].append(elapsed)
    medians = {name: statistics.median(samples) for name, samples in seconds.items()}
    print(f"Median of {ROUNDS} alternating rounds; the target is at most {TARGET} times")
    for name, median in medians.items():
        print(f"{name:<20} {median:5.1f} s  {median / medians['a bare loop']:.2f} times")
    return 0 if medians["Opmatrix"] <= TARGET * medians["a bare loop"] else 1


if __name__ == "__main__":
    sys.exit(main())
