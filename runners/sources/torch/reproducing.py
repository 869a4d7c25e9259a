"""Packs one sample, or one large case, for `backends/scripts/torch_calls.py`."""

import io
from typing import Any

import numpy as np
import torch

from runners.backends.torch_calls.calls import widened
from runners.backends.torch_calls.expressions import call_of
from runners.cases.expected import Near, allowed_error, specimen
from runners.cases.reproduction import CallReproduction
from runners.cases.trial import Trial
from runners.sources.torch.judging import MANY_ROUNDS, MOST_ROUNDS, watched_inputs
from runners.sources.torch.source_text import source_of
from runners.sources.torch.trials import SampleTrial


def of_sample(trial: SampleTrial, *, with_draws: bool) -> CallReproduction:
    oracle = trial.oracle
    call = trial.call()
    has_values = not (oracle.precise is None or oracle.is_random or oracle.entry.has_undefined_values)
    case = {
        "op": oracle.entry.op,
        "form": trial.form,
        "call": tuple(call),
        "written": oracle.written,
        "unchanged": list(filter(watched_inputs(trial), range(len(call.tensors())))),
        "specs": None if oracle.precise is None else list(map(tuple, trial.specs)),
        "expected": oracle.values if has_values else None,
        "allowed": oracle.conditioned_bounds(oracle.precision, MANY_ROUNDS) if has_values else None,
        "allowed_for_few": oracle.conditioned_bounds(oracle.precision, MOST_ROUNDS) if has_values else None,
        "distributions": list(map(tuple, oracle.distributions)) if with_draws else None,
    }
    return CallReproduction(source_of(trial.program.function, oracle.entry.op), _saved(case))


def of_large_case(trial: Trial, *, timed: bool) -> CallReproduction:
    call = call_of(trial.program, [torch.from_numpy(np.asarray(array)) for array in trial.inputs])
    specimens = [torch.from_numpy(np.asarray(specimen(output))) for output in trial.expected]
    case = {
        "op": "",
        "form": "gradient" if trial.program.is_gradient else "given",
        "call": tuple(call),
        "written": [],
        "unchanged": list(range(len(call.args))),
        "specs": [(tensor.shape, tensor.dtype) for tensor in specimens],
        "expected": [
            torch.from_numpy(output.values) if isinstance(output, Near) else widened(tensor)
            for output, tensor in zip(trial.expected, specimens, strict=True)
        ],
        "allowed": [torch.as_tensor(allowed_error(output)) for output in trial.expected],
        "distributions": None,
        "repeats": trial.repeats,
        "timed": timed,
    }
    source = f"F = torch.nn.functional\nfunction = {trial.program.source}"
    return CallReproduction(source, _saved(case), trial.threads)


def _saved(case: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    torch.save(case, file)
    return file.getvalue()
