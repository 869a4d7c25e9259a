"""Times a case of sweep against one of conformance on onnxruntime-cpu, with the cases cached."""

import re
import statistics
import sys

from benchmarks.conformance_speed import timed

ROUNDS = 3
TARGET = 1.5


def seconds_a_case(*flags: str) -> float:
    """Returns the time of a whole run with these flags, divided by the number of its cases."""
    elapsed, output = timed(["runners", "run", "onnxruntime-cpu", *flags])
    summary = re.search(r"([\d,]+) \S+ cases in", output)
    if not summary:
        sys.exit(f"The run did not finish:\n{output[-2000:]}")
    return elapsed / int(summary[1].replace(",", ""))


def main() -> int:
    suites = ("conformance", "sweep")
    rounds = [[seconds_a_case(f"--suite={suite}") for suite in suites] for _ in range(1 + ROUNDS)]
    # The first round fills the cache.
    conformance, sweep = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"A case takes {1000 * conformance:.2f} ms in conformance, and {1000 * sweep:.2f} ms in sweep")
    print(f"That is {sweep / conformance:.2f} times, over {ROUNDS} alternating rounds; the most is {TARGET}")
    one_op, _ = timed(["runners", "run", "onnxruntime-cpu", "--suite=sweep", "--op=Cast"])
    print(f"Generating and running Cast alone, the op with the most cases, takes {one_op:.1f} s")
    return 0 if sweep / conformance <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
