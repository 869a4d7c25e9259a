"""Our medians beside torch.utils.benchmark's, on the same tensors, in turns.

Run it as `python -m benchmarks.timing_accuracy [BACKEND]`. The default is torch-cpu.
"""

import statistics
import sys

import torch
from torch.utils.benchmark import Timer

from runners.backends import open_backend
from runners.suites.base import Wanted
from runners.suites.timing.planning import candidates, cases, size_of
from runners.suites.timing.sampling import sample

_LEAST_SECONDS, _TOLERANCE, _TURNS = 100e-6, 0.1, 3


def main(name: str = "torch-cpu") -> None:
    backend, ratios = open_backend(name, {}), {}
    for case in cases(Wanted()):
        trial = (
            candidates(case)[0].trial(2**20) if (case.dtype, size_of(case)) == ("float32", 2**20) else None
        )
        if trial is None:
            continue
        resident = backend.load(trial.model).resident(trial.inputs)
        timer = Timer("run()", globals={"run": resident.run}, num_threads=torch.get_num_threads())
        turns = [
            (statistics.median(sample(resident).seconds), timer.blocked_autorange().median)
            for _ in range(_TURNS)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        if theirs >= _LEAST_SECONDS:
            ratios[case.op] = ours / theirs
    beyond = {op: f"{ratio:.2f}" for op, ratio in ratios.items() if abs(ratio - 1) > _TOLERANCE}
    print(f"{name} on {backend.device.name}: {len(ratios)} ops take 100 µs or more")
    print(f"ours / torch.utils.benchmark: median {statistics.median(ratios.values()):.3f}")
    print(f"within 10%: {len(ratios) - len(beyond)} of {len(ratios)} (target: all). Beyond: {beyond}")


if __name__ == "__main__":
    main(*sys.argv[1:])
