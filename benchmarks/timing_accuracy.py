"""Holds our timing of each op against torch.utils.benchmark's timing of PyTorch's native call.

Run it as `python -m benchmarks.timing_accuracy [BACKEND [POWER]]`. The default is torch-cpu at 2^20.
"""

import statistics
import sys
from typing import cast

import torch
from torch.utils.benchmark import Timer

from benchmarks.native_calls import native_call
from runners.backends import open_backend
from runners.backends.torch import PyTorch
from runners.cases.case import Case, Wanted
from runners.cases.comparison import compare
from runners.checks.timing.sampling import sample
from runners.sources.onnx.timed_ops import size_of, versions_of
from runners.suites.timing import cases

_TOLERANCE = 0.1
_TARGET = 0.95  # the share of ops within the tolerance
_TURNS = 15
_SECONDS_A_TURN = 0.1


def ratio(backend: PyTorch, case: Case) -> float:
    """Returns our time over theirs, as the median of several turns. Each turn has tensors of its own."""
    trial = versions_of(case)[0].trial(size_of(case))
    ratios = []
    for _ in range(_TURNS):
        resident = backend.load(trial.program).resident(trial.inputs)
        call = native_call(case.op or "", trial, backend.place)
        timer = Timer("call()", globals={"call": call}, num_threads=torch.get_num_threads())
        ours = statistics.median(sample(resident).seconds)
        ratios.append(ours / timer.blocked_autorange(min_run_time=_SECONDS_A_TURN).median)
    returned = call()
    outputs = returned if isinstance(returned, list | tuple) else [returned]
    problem = compare(trial.expected, [output.cpu().numpy() for output in outputs]).problem
    assert problem is None, f"The native call of {case.op} computes something else. {problem}"
    return statistics.median(ratios)


def main(name: str = "torch-cpu", power: str = "20") -> None:
    backend = cast(PyTorch, open_backend(name, {}))
    chosen = [case for case in cases(Wanted(on_gpu=True)) if case.name.endswith(f".float32.2^{power}")]
    ratios = {case.op: ratio(backend, case) for case in chosen}
    beyond = {op: f"{value:.2f}" for op, value in ratios.items() if abs(value - 1) > _TOLERANCE}
    within = len(ratios) - len(beyond)
    print(f"{name} on {backend.device.name}, float32, 2^{power} elements")
    print(f"ours / the native call by torch.utils.benchmark: median {statistics.median(ratios.values()):.3f}")
    print(f"within 10%: {within} of {len(ratios)}, {within / len(ratios):.1%} (target: {_TARGET:.0%})")
    print(f"beyond: {beyond}")


if __name__ == "__main__":
    main(*sys.argv[1:])
