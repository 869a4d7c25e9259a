"""Gives one of ONNX's node cases its verdict. A random op's takes two runs."""

from dataclasses import replace
from typing import cast

from runners.backends.base import Backend
from runners.cases.case import Case, Verdict
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import trial_of
from runners.checks import correctness
from runners.sources.onnx.node_cases.node_trial import NodeTrial
from runners.sources.onnx.node_cases.randomness import UNJUDGED, distribution_trial, form_trial, is_random


def judge_case(backend: Backend, case: Case) -> Verdict:
    trial = cast(NodeTrial, trial_of(case))
    if not is_random(trial):
        return correctness.check(backend, trial, case.dtype)
    verdict = correctness.check(backend, form_trial(trial), case.dtype)
    if verdict.outcome != "pass":
        return verdict
    if case.op in UNJUDGED:
        return Verdict("skipped", f"Shape and type are right; there is no check of {case.op}'s draws.")
    return correctness.check(backend, distribution_trial(trial, lowered=case.lowered), case.dtype)


def reproduction_of_case(case: Case) -> Reproduction:
    """Returns the case's reproduction, which allows all that its verdict would have allowed."""
    trial = cast(NodeTrial, trial_of(case))
    if is_random(trial):
        return reproduction_of(form_trial(trial))
    expected, _ = trial.with_allowances()
    return reproduction_of(replace(trial, expected=expected))
