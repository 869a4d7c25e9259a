"""Gives a case of the sweep its verdict, under the opset that the backend decides."""

import pickle
from bisect import bisect_left
from dataclasses import replace
from functools import cache
from typing import cast

from msgspec import structs
from onnx import ModelProto, defs

from runners.backends.base import Backend, identity_model, with_opset
from runners.cases.backend import ReusingLoader
from runners.cases.case import Case, CaseEnded, Verdict
from runners.cases.trial import trial_of
from runners.checks import correctness
from runners.checks.running import load
from runners.sources.onnx.trials import FIRST_OPSET, RecipeTrial


def judge_case(backend: Backend, case: Case) -> Verdict:
    """Checks the case under the newest opset that both its op's version and the backend allow.

    If the backend refuses that but loads the model under an older one, the verdict names the first opset that
    it refuses.
    """
    trial = cast(RecipeTrial, trial_of(case))
    if trial.last_opset is None:
        return _check(backend, trial, case.dtype)
    model = trial.program
    newest = _newest_opset(backend)  # type: ignore[arg-type]
    opset = max(int(model.opset_import[0].version), min(trial.last_opset, newest))
    verdict = _check(backend, replace(trial, program=with_opset(model, opset)), case.dtype)
    refused = _first_refused_opset(backend, model, opset) if verdict.outcome == "unsupported" else None
    if refused:
        opset = refused
        message = f"The same model loads under opset {opset - 1}, and not under {opset}. {verdict.message}"
        verdict = structs.replace(verdict, message=message, reason="stamp")
    payload = pickle.dumps(replace(trial, program=with_opset(model, opset)))
    return structs.replace(verdict, as_tried=structs.replace(case, opset=opset, payload=payload))


def _check(backend: Backend, trial: RecipeTrial, dtype: str | None) -> Verdict:
    """Checks the trial, with an earlier case's compilation if the backend can reuse one.

    A result that is no pass must not rest on that, so the case is then tried as its reproduction would be.
    """
    loader: ReusingLoader | None = getattr(backend, "reusing_loader", None)
    if loader:
        verdict = correctness.check(loader, trial, dtype)
        if verdict.outcome == "error":
            loader.forget()  # what it holds may be the cause, as when the host has run out of threads
        elif verdict.outcome == "pass" or not loader.has_reused:
            return verdict
    return correctness.check(backend, trial, dtype)


def _first_refused_opset(backend: Backend, model: ModelProto, last_opset: int) -> int | None:
    """Returns the first opset up to `last_opset` under which the backend refuses the model.

    It is None if the model does not load as it is, or loads under them all.
    """
    later = range(model.opset_import[0].version + 1, last_opset + 1)
    if not later or _refusal(backend, model):
        return None
    index = bisect_left(later, True, key=lambda opset: bool(_refusal(backend, with_opset(model, opset))))
    return later[index] if index < len(later) else None


def _refusal(backend: Backend, model: ModelProto) -> Verdict | None:
    """Returns the verdict with which loading the model ends, or None if it loads."""
    try:
        load(backend, model)
    except CaseEnded as ending:
        return ending.verdict
    return None


@cache
def _newest_opset(backend: Backend) -> int:
    """Returns the newest opset that the backend accepts at all."""
    for opset in range(defs.onnx_opset_version(), FIRST_OPSET, -1):
        refusal = _refusal(backend, identity_model(opset=opset))
        if refusal is None or refusal.reason != "opset":
            return opset
    return FIRST_OPSET
