"""Judges random ops by their distribution. ONNX compares them with one draw of its own."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from runners.cases.case import CaseEnded, Verdict
from runners.cases.comparison import compare
from runners.cases.expected import ANY_VALUES, Expected, Within, within
from runners.cases.values import Array, Value
from runners.sources.onnx.model_trial import ModelTrial
from runners.sources.onnx.node_cases.node_trial import NodeTrial

DRAWS = 8192
UNJUDGED = {"Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_FALSE_ALARM_RATE = 1e-9


@dataclass(frozen=True)
class FormTrial(ModelTrial):
    """A trial that any values of the right types and shapes pass."""

    @property
    def watches_inputs(self) -> bool:
        return False  # ONNX's cases ask nothing of them

    def verdict(self, outputs: Sequence[Any], change: str | None) -> Verdict:
        problem = compare(self.expected, outputs).problem or self.wrong_draws(outputs)
        return Verdict("fail", problem) if problem else Verdict("pass")

    def wrong_draws(self, outputs: Sequence[Any]) -> str | None:
        """Says what is wrong with the values drawn, if anything. Only the subclass looks at them."""
        return None

    def expected_if_narrowed(self) -> Sequence[Expected]:
        return []  # no narrower type explains a wrong distribution


@dataclass(frozen=True, kw_only=True)
class DistributionTrial(FormTrial):
    """A trial that repeats the `original` DRAWS times in one input, and judges how often each value came."""

    original: NodeTrial
    lowered: bool

    def wrong_draws(self, outputs: Sequence[Any]) -> str | None:
        return _CHECKS[self.original.op](self, [_by_draw(output) for output in outputs])


def is_random(trial: NodeTrial) -> bool:
    if trial.op == "Dropout":  # its inputs are the data, the ratio and the training mode
        return len(trial.inputs) == 3 and bool(trial.inputs[1]) and bool(trial.inputs[2])
    return trial.op in UNJUDGED or trial.op in _CHECKS


def form_trial(trial: NodeTrial) -> FormTrial:
    expected = [within(value, ANY_VALUES) for value in trial.expected_values]
    return FormTrial(trial.program, trial.inputs, expected)


def distribution_trial(trial: NodeTrial, *, lowered: bool) -> DistributionTrial:
    """Makes the trial with one long input.

    Many runs would not do: with a seed, every run may rightly give the same draw.
    """
    model = deepcopy(trial.program)
    for info in (model.graph.input[0], *model.graph.output):
        info.type.tensor_type.shape.dim[0].dim_value *= DRAWS
    inputs = [_repeated(trial.inputs[0]), *trial.inputs[1:]]
    expected = [within(_repeated(value), ANY_VALUES) for value in trial.expected_values]
    return DistributionTrial(model, inputs, expected, original=trial, lowered=lowered)


def _repeated(value: Value) -> Value:
    """Repeats the value DRAWS times along its first axis."""
    array = np.asarray(value)
    return np.tile(array, [DRAWS] + [1] * (array.ndim - 1))


def _by_draw(output: Value) -> Array:
    """Returns the output with one row for each draw."""
    return np.asarray(output).astype(np.float64).reshape(DRAWS, -1)


def _flat(value: Value) -> Array:
    return np.asarray(value).astype(np.float64).ravel()


def _bernoulli(trial: DistributionTrial, outputs: list[Array]) -> str | None:
    """Says what is wrong, unless the draws are 0 or 1, and 1 about as often as the input asks."""
    (draws,) = outputs
    strays = draws[(draws != 0) & (draws != 1)]
    if strays.size:
        return f"Output 0: expected only 0 and 1, got {strays[0]}"
    chances = _flat(trial.original.inputs[0])
    problem = _frequency_problem("was 1", draws == 1, chances)
    if problem and trial.lowered and not _frequency_problem("was 0", draws == 0, chances):
        message = (
            "It follows ONNX's decomposition, which is itself wrong: that draws 1 with probability 1 - p."
        )
        raise CaseEnded(Verdict("skipped", message))
    return problem


def _dropout(trial: DistributionTrial, outputs: list[Array]) -> str | None:
    """Says what is wrong, unless the kept elements are scaled, and about as many as the ratio leaves."""
    data = _flat(trial.original.inputs[0])
    keep_chance = 1 - float(_flat(trial.original.inputs[1])[0])
    kept = outputs[1] != 0 if len(outputs) > 1 else outputs[0] != 0
    scaled = np.where(kept, data / keep_chance, 0)
    telling = data != 0  # without a mask, a zero looks the same kept or dropped
    if problem := compare([Within(scaled, trial.original.tolerance)], outputs[:1]).problem:
        return problem
    return _frequency_problem("was kept", kept, np.where(telling, keep_chance, kept.mean(axis=0)))


def _frequency_problem(event: str, happened: Array, chances: Array) -> str | None:
    """Says what is wrong if an event happened too often or too seldom for its chances.

    Hoeffding's inequality bounds how far a correct generator strays, per element and overall.
    """
    confidence = math.log(2 * (chances.size + 1) / _FALSE_ALARM_RATE) / 2
    rates = happened.mean(axis=0)
    worst = int(np.argmax(np.abs(rates - chances)))
    checks = (
        (f"Element {worst}", rates[worst], chances[worst], DRAWS),
        ("An element", rates.mean(), chances.mean(), happened.size),
    )
    for subject, rate, chance, draws in checks:
        if abs(rate - chance) > math.sqrt(confidence / draws):
            return f"{subject} {event} in {rate:.1%} of {draws} draws, expected {chance:.1%}"
    return None


_CHECKS: Mapping[str, Callable[[DistributionTrial, list[Array]], str | None]] = {
    "Bernoulli": _bernoulli,
    "Dropout": _dropout,
}
