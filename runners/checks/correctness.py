"""Checks that a backend's result is right. All of this runs in the child."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from runners.cases.backend import Loader, narrow_floats_of
from runners.cases.case import CaseEnded, Verdict
from runners.cases.trial import Trial
from runners.checks.narrowing import is_wrong_result, narrowed, narrower_type
from runners.checks.running import emulation, load, run, watched_run


@dataclass(frozen=True)
class CheckRequest:
    """Asks a child to make a trial, run it, and give its verdict."""

    make_trial: Callable[[Any], Trial]  # gets the started backend
    dtype: str | None

    def execute(self, backend: Loader) -> Verdict:
        return check(backend, self.make_trial(backend), self.dtype)


def check(backend: Loader, trial: Trial, dtype: str | None) -> Verdict:
    """Runs the trial on the backend, and returns its verdict. `dtype` is its case's."""
    try:
        loaded = load(backend, trial.program)
        if decoy := trial.decoy:
            with suppress(CaseEnded):  # it is not the case, and may have outputs of another size
                run(loaded, decoy)
        if trial.watches_inputs:
            outputs, change = watched_run(loaded, trial.work)
        else:
            outputs, change = run(loaded, trial.inputs), None
        verdict = trial.verdict(outputs, change)
    except CaseEnded as ending:
        return ending.verdict
    verdict = structs.replace(verdict, computed_as=emulation(loaded, dtype))
    if not is_wrong_result(verdict):
        return verdict
    return narrowed(verdict, dtype, narrower_type(trial, outputs, narrow_floats_of(backend)))
