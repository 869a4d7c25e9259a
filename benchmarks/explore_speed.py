"""Times explore and fusion against the sweep on onnxruntime-cpu, with the cases cached and without."""

import os
import re
import resource
import statistics
import sys
import tempfile
from typing import NamedTuple

from benchmarks.conformance_speed import timed
from runners.cases.case import Wanted
from runners.cases.trial import trial_of
from runners.suites import explore

ROUNDS = 1  # after the one that makes the cases. Each takes two minutes
SUITES = ("sweep", "explore", "fusion")
LEAST_MODELS_A_SECOND = 200
MOST_SWEEPS = 5


class SuiteTime(NamedTuple):
    """What one run of a suite cost."""

    cases: int  # each is another model, or has other inputs. What shrinking tries is not counted
    seconds: float
    processor_seconds: float  # of the command and all its children


def time_suite(suite: str) -> SuiteTime:
    before = _processor_seconds()
    seconds, output = timed(["runners", "run", "onnxruntime-cpu", f"--suite={suite}"])
    summary = re.search(r"([\d,]+) (sweep|explore|fusion) cases in.*\n+.*", output)
    if not summary:
        sys.exit(f"The run did not finish:\n{output[-2000:]}")
    print(summary[0].replace("\n\n", ". "))
    return SuiteTime(int(summary[1].replace(",", "")), seconds, _processor_seconds() - before)


def distinct_models() -> int:
    return len({trial_of(case).program.SerializeToString() for case in explore.cases(Wanted())})


def print_rounds(label: str, rounds: list[dict[str, SuiteTime]], models: int) -> bool:
    """Prints the rounds' medians, and returns True if they meet the targets."""
    rate = statistics.median(models / runs["explore"].processor_seconds for runs in rounds)
    print(f"{label}: explore tries {rate:,.0f} distinct models in a second of processor time")
    is_met = rate >= LEAST_MODELS_A_SECOND
    for suite in SUITES:
        seconds = statistics.median(runs[suite].seconds for runs in rounds)
        ratio = statistics.median(runs[suite].seconds / runs["sweep"].seconds for runs in rounds)
        print(f"  {suite}: {rounds[0][suite].cases:,} cases in {seconds:.1f} s, {ratio:.1f} times the sweep")
        is_met = is_met and ratio <= MOST_SWEEPS
    return is_met


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        first, *later = ({suite: time_suite(suite) for suite in SUITES} for _ in range(1 + ROUNDS))
        models = distinct_models()
    print(f"The targets: at least {LEAST_MODELS_A_SECOND} models, and at most {MOST_SWEEPS} times the sweep")
    is_met_at_first = print_rounds("Making the cases", [first], models)
    is_met_when_cached = print_rounds("With the cases cached", later, models)
    return 0 if is_met_at_first and is_met_when_cached else 1


if __name__ == "__main__":
    sys.exit(main())
