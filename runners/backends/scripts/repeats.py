"""The part of a reproduction that runs a case many times, and looks for differences."""

import copy
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from runners.backends.scripts.check import opened, problems, report


def bits_of(value: Any) -> bytes:
    if isinstance(value, list | tuple):
        return b"".join(map(bits_of, value))
    return np.asarray(value).tobytes()


def first_difference(first: list[Any], second: list[Any]) -> str:
    for index, (ours, theirs) in enumerate(zip(first, second, strict=False)):
        if bits_of(ours) == bits_of(theirs):
            continue
        if isinstance(ours, list) or ours.shape != theirs.shape:
            return f"output {index} differs"
        place = next(at for at in np.ndindex(ours.shape) if ours[at].tobytes() != theirs[at].tobytes())
        return f"output {index} at {list(place)} was {ours[place]!s} in one and {theirs[place]!s} in another"
    return "the number of outputs differs"


def differences(results: list[list[Any]]) -> Iterator[str]:
    distinct = list({bits_of(outputs): outputs for outputs in results}.values())
    if len(distinct) > 1:
        yield f"{len(results)} runs gave {len(distinct)} different results: {first_difference(*distinct[:2])}"


def results_of_another_process() -> list[list[Any]]:
    """Runs this script again, and returns its runs' outputs.

    A backend may choose its algorithm once in each process.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "results")
        subprocess.run([sys.executable, __file__, file], check=True)
        results: list[list[Any]] = pickle.loads(file.read_bytes())
    return results


def check_and_repeat(load: Any) -> int:
    """Holds each run against the expected outputs, and the runs of two processes against each other."""
    case, run, _ = opened(load)
    results = []

    def remembered(feeds: dict[str, Any]) -> list[Any]:
        outputs = [output if isinstance(output, list) else np.asarray(output) for output in run(feeds)]
        results.append(copy.deepcopy(outputs))
        return outputs

    found = [problem for _ in range(case["repeats"]) for problem in problems(case, remembered)]
    if len(sys.argv) > 1:  # this is the other process
        Path(sys.argv[1]).write_bytes(pickle.dumps(results))
        return 0
    if not case["shares"]:  # random draws are meant to differ
        found += differences(results + results_of_another_process())
    return report(found)
