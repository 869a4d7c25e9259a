"""Times `opinfo` in float32 on torch-cpu against a bare loop that makes the same calls, as whole commands."""

import sys

from benchmarks.rounds import median_seconds_in_turns

TARGET = 4
ROUNDS = 3
RUN = ["runners", "run", "torch-cpu", "--suite=opinfo", "--dtype=float32"]
COMMANDS = {
    "a bare loop": ["benchmarks.opinfo_loop"],
    "its imports alone": ["runners.sources.torch.entries"],
    "Opmatrix": RUN,
    "Opmatrix, one child": [*RUN, "--processes=1"],
}


def has_finished(name: str, output: str) -> bool:
    if "Traceback" in output:
        return False
    return "opinfo cases" in output or not name.startswith("Opmatrix")


def main() -> int:
    medians = median_seconds_in_turns(COMMANDS, ROUNDS, has_finished, goal="finish")
    print(f"Median of {ROUNDS} alternating rounds; the target is at most {TARGET} times")
    for name, median in medians.items():
        print(f"{name:<20} {median:5.1f} s  {median / medians['a bare loop']:.2f} times")
    return 0 if medians["Opmatrix"] <= TARGET * medians["a bare loop"] else 1


if __name__ == "__main__":
    sys.exit(main())
