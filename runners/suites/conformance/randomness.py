"""Judges random ops by their distribution. ONNX compares them with one draw of its own."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np

from runners.backends.base import Array, Backend, Loaded, Value
from runners.suites.attempt import NoOutputs, attempt
from runners.suites.base import Case, Verdict
from runners.suites.compare import Tolerance, difference
from runners.suites.conformance.example import Example

DRAWS = 8192
_FALSE_ALARM_RATE = 1e-9
_UNJUDGED = {"Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}


def is_random(case: Case, example: Example) -> bool:
    if case.op == "Dropout":
        return len(example.inputs) == 3 and bool(example.inputs[1]) and bool(example.inputs[2])
    return case.op in _UNJUDGED or case.op in _CHECKS


def judge_draws(backend: Backend, case: Case, example: Example) -> tuple[Loaded, str | None]:
    """Runs the case as it is for its form, then with its input repeated for its distribution."""
    loaded, outputs = attempt(backend, example.model, example.inputs)
    if problem := difference(example.expected, outputs, [None] * len(example.expected)):
        return loaded, problem
    if case.op in _UNJUDGED:
        raise NoOutputs(
            Verdict("skipped", f"Shape and type are right; there is no check of {case.op}'s draws.")
        )
    # One long input, not many runs: with a seed, every run may rightly give the same draw.
    repeated = _repeated(example)
    _, outputs = attempt(backend, repeated.model, repeated.inputs)
    problem = difference(repeated.expected, outputs, [None] * len(example.expected))
    return loaded, problem or _CHECKS[case.op or ""](case, example, [_by_draw(output) for output in outputs])


def _repeated(example: Example) -> Example:
    model = deepcopy(example.model)
    for info in (model.graph.input[0], *model.graph.output):
        info.type.tensor_type.shape.dim[0].dim_value *= DRAWS

    def repeat(value: Value) -> Value:
        array = np.asarray(value)
        return np.tile(array, [DRAWS] + [1] * (array.ndim - 1))

    inputs = [repeat(example.inputs[0]), *example.inputs[1:]]
    return replace(example, model=model, inputs=inputs, expected=[repeat(each) for each in example.expected])


def _by_draw(output: Value) -> Array:
    return np.asarray(output).astype(np.float64).reshape(DRAWS, -1)


def _flat(value: Value) -> Array:
    return np.asarray(value).astype(np.float64).ravel()


def _bernoulli(case: Case, example: Example, outputs: list[Array]) -> str | None:
    (draws,) = outputs
    strays = draws[(draws != 0) & (draws != 1)]
    if strays.size:
        return f"Output 0: expected only 0 and 1, got {strays[0]}"
    chances = _flat(example.inputs[0])
    problem = _frequency_problem("was 1", draws == 1, chances)
    if problem and case.lowered and not _frequency_problem("was 0", draws == 0, chances):
        message = (
            "It follows ONNX's decomposition, which is itself wrong: that draws 1 with probability 1 - p."
        )
        raise NoOutputs(Verdict("skipped", message))
    return problem


def _dropout(case: Case, example: Example, outputs: list[Array]) -> str | None:
    data, keep_chance = _flat(example.inputs[0]), 1 - float(_flat(example.inputs[1])[0])
    kept = outputs[1] != 0 if len(outputs) > 1 else outputs[0] != 0
    scaled = np.where(kept, data / keep_chance, 0)
    telling = data != 0  # without a mask, a zero looks the same kept or dropped
    return difference([scaled], outputs[:1], [Tolerance(example.rtol, example.atol)]) or _frequency_problem(
        "was kept", kept, np.where(telling, keep_chance, kept.mean(axis=0))
    )


def _frequency_problem(event: str, happened: Array, chances: Array) -> str | None:
    """Hoeffding's inequality bounds how far a correct generator strays, per element and overall."""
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


_CHECKS: Mapping[str, Callable[[Case, Example, list[Array]], str | None]] = {
    "Bernoulli": _bernoulli,
    "Dropout": _dropout,
}
