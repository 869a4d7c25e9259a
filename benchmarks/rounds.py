"""Times whole commands in alternating rounds, so that a host's drifting speed affects all of them alike."""

import statistics
import sys
from collections.abc import Callable, Mapping

from benchmarks.conformance_speed import timed


def median_seconds_in_turns(
    commands: Mapping[str, list[str]], rounds: int, has_finished: Callable[[str, str], bool], goal: str
) -> dict[str, float]:
    """Returns each command's median time, by name. A command is the arguments of `python -m`.

    `has_finished` gets a command's name and output. If it returns False, this exits and says that the
    command did not reach the `goal`, so that one which stopped early cannot look fast.
    """
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, arguments in commands.items():
            elapsed, output = timed(arguments)
            if not has_finished(name, output):
                sys.exit(f"{name} did not {goal}:\n{output[-2000:]}")
            seconds[name].append(elapsed)
    return {name: statistics.median(samples) for name, samples in seconds.items()}
