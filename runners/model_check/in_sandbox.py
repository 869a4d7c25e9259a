"""Runs a whole model several times in a sandbox's child."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from runners.backends.base import Array, Backend, Loaded, Value
from runners.cases.at_work import backend_at_work
from runners.cases.case import CaseEnded, Verdict
from runners.real_models.in_child import load_with_weights, plain_value

_FEWEST_REPEATS, _MOST_REPEATS = 3, 10
_REPEAT_SECONDS = 2


@dataclass(frozen=True)
class ModelRuns:
    """The first outputs of a model that ran, its time, and whether its repeats agreed."""

    seconds: float  # of one
    repeats: int
    repeats_agree: list[bool]  # by output
    outputs: list[Value]


@dataclass(frozen=True)
class FailedRun:
    """The model has loaded, and then not run."""

    verdict: Verdict


@dataclass(frozen=True)
class ModelRequest:
    """Asks the child to load the model and run it several times."""

    file: Path
    inputs: Sequence[Array]

    def execute(self, backend: Backend) -> ModelRuns | FailedRun:
        loaded = load_with_weights(backend, self.file, self.file.parent)
        try:
            with backend_at_work():
                return _run_again_and_again(loaded, self.inputs)
        except CaseEnded as ending:
            return FailedRun(ending.verdict)


def _run_again_and_again(loaded: Loaded, inputs: Sequence[Array]) -> ModelRuns:
    first = list(map(plain_value, loaded.run([np.copy(array) for array in inputs])))
    seconds: list[float] = []
    agree = [True] * len(first)
    while len(seconds) < _FEWEST_REPEATS or (len(seconds) < _MOST_REPEATS and sum(seconds) < _REPEAT_SECONDS):
        given: list[Value] = [np.copy(array) for array in inputs]
        started = time.perf_counter()
        outputs = loaded.run(given)
        seconds.append(time.perf_counter() - started)
        for index, output in enumerate(outputs):
            agree[index] &= _bits(plain_value(output)) == _bits(first[index])
    return ModelRuns(statistics.median(seconds), len(seconds) + 1, agree, first)


def _bits(value: Value) -> object:
    if isinstance(value, list):
        return list(map(_bits, value))
    if value is None:
        return None
    return value.tolist() if value.dtype == object else value.tobytes()
