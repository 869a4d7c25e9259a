"""Runs a model on each backend here, one after another, and holds their outputs against each other."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import Struct

from runners.cases.values import Value, dtype_name
from runners.errors import CannotDo
from runners.measuring.probing import default_slug
from runners.model_check.in_sandbox import FailedRun, ModelRequest, ModelRuns
from runners.real_models.closeness import agree_as_outputs, difference, share_text
from runners.real_models.inputs import CannotMakeUp, InputChoice, Inputs, inputs_of
from runners.real_models.model_file import MissingWeights, open_model
from runners.real_models.randomness import random_outputs
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox


class ModelOutcome(Struct, kw_only=True):
    """How a model ran on one backend.

    `outcome` is `ran`, or one of a case's. `differences` are by backend; None stands for other shapes.
    """

    outcome: str
    message: str = ""
    hint: str = ""  # that made-up inputs may be the cause
    seconds: float | None = None
    repeats: int = 0
    repeatable: bool | None = None
    agrees_with: list[str] = []
    differences: dict[str, float | None] = {}
    disagreements: dict[str, str] = {}  # by backend: which output differs most, and how
    random_outputs: list[str] = []  # which are not compared


def try_model(
    file: Path,
    backends: Sequence[str],
    sizes: Mapping[str, int],
    limits: Limits,
    *,
    required: bool,
    inputs: InputChoice | None = None,
) -> dict[str, ModelOutcome]:
    """Runs the model on each backend, and returns the outcomes by slug.

    Unless they are `required`, backends that cannot start here are left out.
    """
    choice = inputs or InputChoice()
    trial = _ModelToTry(file, replace(choice, sizes={**choice.sizes, **sizes}))
    trials = {}
    outputs = {}
    for name in backends:
        with Sandbox(Setup(name), limits, threading.Event()) as sandbox:
            try:
                slug = default_slug(name, {}, sandbox.start().device)
            except CannotDo:
                if required:
                    raise
                continue
            trials[slug], outputs[slug] = trial.run_in(sandbox)
    ran = {slug: own for slug, own in outputs.items() if own}
    for slug, own in ran.items():
        for other in sorted(ran.keys() - {slug}):
            share, agrees = compared(list(own.values()), list(ran[other].values()))
            trials[slug].differences[other] = share
            if agrees:
                trials[slug].agrees_with.append(other)
            else:
                trials[slug].disagreements[other] = _disagreement(own, ran[other], slug, other)
    return trials


class _ModelToTry:
    """A model with its inputs, or with the reason why it cannot be run."""

    def __init__(self, file: Path, choice: InputChoice) -> None:
        self._file = file.absolute()
        self._obstacle = ""
        self._inputs = Inputs({}, [])
        try:
            model = open_model(file).proto
            self._inputs = inputs_of(model, choice)
        except (MissingWeights, CannotMakeUp) as obstacle:  # the server's answer needs neither
            self._obstacle = str(obstacle)
            return
        self._outputs = [output.name for output in model.graph.output]
        self._random = random_outputs(model)

    def run_in(self, sandbox: Sandbox) -> tuple[ModelOutcome, dict[str, Value]]:
        """Returns the outcome, and by name the outputs that can be compared."""
        if self._obstacle:
            return ModelOutcome(outcome="skipped", message=self._obstacle), {}
        runs = sandbox.answer(ModelRequest(self._file, list(self._inputs.values.values())))
        if not isinstance(runs, ModelRuns):
            verdict = runs.verdict if isinstance(runs, FailedRun) else runs
            # Loading needs no inputs, but a lost process does not tell how far it got.
            has_met_inputs = isinstance(runs, FailedRun) or verdict.outcome in ("crash", "timeout")
            hint = self._inputs.hint if has_met_inputs and verdict.outcome != "fallback" else ""
            return ModelOutcome(outcome=verdict.outcome, message=verdict.message, hint=hint), {}
        if len(runs.outputs) != len(self._outputs):
            message = f"Expected {len(self._outputs)} output(s), got {len(runs.outputs)}"
            return ModelOutcome(outcome="error", message=message), {}
        fixed = [index for index, name in enumerate(self._outputs) if name not in self._random]
        outcome = ModelOutcome(
            outcome="ran",
            seconds=runs.seconds,
            repeats=runs.repeats,
            repeatable=all(runs.repeats_agree[index] for index in fixed) if fixed else None,
            random_outputs=self._random,
        )
        return outcome, {self._outputs[index]: runs.outputs[index] for index in fixed}


def compared(left: Sequence[Value], right: Sequence[Value]) -> tuple[float | None, bool]:
    """Returns the worst difference, as a share of its output's largest value, and whether all agree."""
    worst = max((found.share for found in map(difference, left, right)), default=0.0)
    if len(left) != len(right) or math.isinf(worst):
        return None, False
    return worst, all(map(agree_as_outputs, left, right))


def _disagreement(own: Mapping[str, Value], others: Mapping[str, Value], slug: str, other: str) -> str:
    shares = {
        name: difference(own[name], others[name]).share
        for name in own
        if not agree_as_outputs(own[name], others[name])
    }
    name = max(shares, key=shares.__getitem__)
    forms = f"{_form(own[name])} on {slug} and {_form(others[name])} on {other}"
    if math.isinf(shares[name]):
        return f"The output {name} is {forms}."
    return f"The output {name} differs by {share_text(shares[name])} of its largest value. It is {forms}."


def _form(value: Value) -> str:
    if isinstance(value, np.ndarray):
        return f"{dtype_name(value.dtype)} {list(value.shape)}"
    return "empty" if value is None else f"a sequence of {', '.join(map(_form, value[:3])) or 'nothing'}"
