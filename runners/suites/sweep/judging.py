"""Gives one generated case its verdict."""

import pickle
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from functools import cache

from msgspec import structs
from onnx import ModelProto, defs

from runners.backends.base import Backend, identity_model, narrow_floats_of, stamped
from runners.suites.attempt import NoOutputs, backend_at_work, emulation, watched_run
from runners.suites.base import Case, Verdict
from runners.suites.generated.expected import compare
from runners.suites.generated.trials import FIRST_OPSET, Trial, trial_of
from runners.suites.narrowing import Computation, is_wrong_result, narrowed, narrower_type


def judge_case(backend: Backend, case: Case) -> Verdict:
    trial = trial_of(case)
    if trial.last_opset is None:
        return _judge(backend, case, trial)
    first = trial.model.opset_import[0].version
    opset = max(first, min(trial.last_opset, _newest_opset(backend)))  # type: ignore[arg-type]
    verdict = _judge(backend, case, replace(trial, model=stamped(trial.model, opset)))
    if verdict.outcome == "unsupported" and opset > first and not _refusal(backend, trial.model):
        later = range(first + 1, opset + 1)
        index = bisect_left(later, True, key=lambda each: bool(_refusal(backend, stamped(trial.model, each))))
        if index < len(later):
            opset = later[index]
            message = (
                f"The same model loads under opset {opset - 1}, and not under {opset}. {verdict.message}"
            )
            verdict = structs.replace(verdict, message=message, reason="stamp")
    payload = pickle.dumps(replace(trial, model=stamped(trial.model, opset)))
    return structs.replace(verdict, as_tried=structs.replace(case, opset=opset, payload=payload))


def _judge(backend: Backend, case: Case, trial: Trial) -> Verdict:
    try:
        with backend_at_work():
            loaded = backend.load(trial.model)
        if decoy := trial.decoy:
            with suppress(NoOutputs):  # it is not the case, and may have outputs of another size
                watched_run(loaded, trial.model, decoy)
        outputs, change = watched_run(loaded, trial.model, trial.inputs)
    except NoOutputs as ending:
        return ending.verdict
    problem, ulps = compare(trial.expected, outputs)
    verdict = structs.replace(
        trial.verdict(problem, change), ulps=ulps, computed_as=emulation(loaded, case.dtype)
    )
    if not is_wrong_result(verdict):
        return verdict
    computation = Computation(trial.model, trial.inputs, trial.expected, outputs)
    return narrowed(verdict, case.dtype, narrower_type(computation, narrow_floats_of(backend)))


def _refusal(backend: Backend, model: ModelProto) -> Verdict | None:
    try:
        with backend_at_work():
            backend.load(model)
    except NoOutputs as ending:
        return ending.verdict
    return None


@cache
def _newest_opset(backend: Backend) -> int:
    for opset in range(defs.onnx_opset_version(), FIRST_OPSET, -1):
        refusal = _refusal(backend, identity_model(opset=opset))
        if refusal is None or refusal.reason != "opset":
            return opset
    return FIRST_OPSET
