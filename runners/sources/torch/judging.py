"""Runs one sample on the backend, and gives it a verdict."""

from collections.abc import Callable

import torch

from runners.backends.torch_calls.adapter import TorchCalls
from runners.backends.torch_calls.calls import TorchCall
from runners.backends.torch_calls.comparing import (
    are_equal,
    changed_inputs,
    draws_of,
    few_are_wrong,
    wrong_draws,
    wrong_elements,
    wrong_spec,
    wrong_values,
)
from runners.backends.torch_calls.running import Tensors, outputs_of
from runners.cases.at_work import backend_at_work
from runners.cases.case import CaseEnded, Verdict
from runners.documents import IS_THE_REFERENCE, ONLY_AS_ACCURATE
from runners.sources.torch.bounds import DOUBLE, SINGLE, TENSOR_FLOAT
from runners.sources.torch.oracle import Oracle
from runners.sources.torch.trials import SampleTrial

_FEW_ROUNDS = 2  # of nudging. Most results need none
MANY_ROUNDS = 16
MOST_ROUNDS = 128

_REFERENCE = Verdict(
    "skipped",
    f"{IS_THE_REFERENCE}: it runs, and there is no wider type or NumPy function to hold it against.",
)


def judge_sample(backend: TorchCalls, trial: SampleTrial, *, with_draws: bool) -> Verdict:
    """Runs the sample, and judges its outputs.

    `with_draws` checks the distribution of a random sample, which takes many calls.
    """
    call = trial.call()
    oracle = trial.oracle
    try:
        with backend_at_work():
            sent = backend.send(call)
            with backend.ready_to_run(trial.program) as program:
                outputs = outputs_of(backend.results(program, sent), sent, oracle.written)
                change = _changed_input(trial, call, sent)

                def draw() -> Tensors:
                    again = backend.send(call)
                    return outputs_of(backend.results(program, again), again, oracle.written)

                draws = draws_of(draw) if with_draws else None
    except CaseEnded as ending:
        if ending.verdict.outcome == "skipped" or trial.is_legal():
            return ending.verdict
        return Verdict("skipped", f"PyTorch does not take it in this form. {ending.verdict.message}")
    verdict = _verdict(backend, trial, outputs, draws)
    if change and oracle.is_confirmed:
        return Verdict("fail", change, inputs_changed=True)
    if verdict.outcome != "fail":  # a wrong result is worse than a fallback
        try:
            with backend_at_work():
                backend.require_no_fallback(trial.program, call)
        except CaseEnded as ending:
            return ending.verdict
    if verdict.outcome == "pass" and backend.is_eager_cpu and not oracle.is_independent:
        return _REFERENCE
    return verdict


def watched_inputs(trial: SampleTrial) -> Callable[[int], bool]:
    """Returns a test of whether the input at a position must stay as it is."""
    written = set(trial.oracle.written)
    if trial.form == "inplace":
        written.add(0)
    return lambda position: trial.form != "gradient" and position not in written


def _changed_input(trial: SampleTrial, call: TorchCall, sent: TorchCall) -> str | None:
    if trial.form == "gradient":
        return None
    changed = list(filter(watched_inputs(trial), changed_inputs(call, sent)))
    return f"It changed its input {changed[0]}" if changed else None


def _verdict(backend: TorchCalls, trial: SampleTrial, outputs: Tensors, draws: Tensors | None) -> Verdict:
    oracle = trial.oracle
    if oracle.precise is None:
        return Verdict(
            "skipped", f"It runs, and the CPU gives nothing to hold it against. {oracle.plain.problem}"
        )
    if problem := wrong_spec(trial.specs, outputs):
        return _failure(oracle, problem)
    if oracle.entry.has_undefined_values:
        return Verdict("pass", "Only its shape and type are defined.")
    if not oracle.is_random:
        return _by_values(backend, trial, outputs)
    if draws is None:
        return Verdict(
            "skipped", "Its shape and type are right. It is random, and its values were not checked."
        )
    if problem := wrong_draws(oracle.distributions, draws):
        return _failure(oracle, problem)
    return Verdict("pass", "It is random, and its draws have the right distribution.")


def _by_values(backend: TorchCalls, trial: SampleTrial, outputs: Tensors) -> Verdict:
    if any(all(map(are_equal, outputs, passed)) for passed in trial.passed):
        return Verdict("pass")
    oracle = trial.oracle
    found = oracle.comparable(outputs)
    problem, bounds = _first_bounds_that_hold(oracle, found)
    if problem:
        narrower = _narrower_type(backend, oracle, found)
        if narrower:
            return Verdict("fail", f"{problem}. {ONLY_AS_ACCURATE} {narrower}.", computed_as=narrower)
        return _failure(oracle, problem)
    if bounds is not oracle.rounding_bounds and _lets_anything_pass(oracle, bounds, found):
        return Verdict("skipped", "It is too ill-conditioned to judge in this type.")
    trial.passed.append(outputs)
    return Verdict("pass")


def _first_bounds_that_hold(oracle: Oracle, found: Tensors) -> tuple[str | None, Tensors]:
    """Tries wider and costlier bounds in turn. Returns the problem under the last, and those bounds."""
    bounds = oracle.rounding_bounds
    problem = wrong_values(oracle.values, bounds, found)
    for rounds in (0, _FEW_ROUNDS, MANY_ROUNDS, MOST_ROUNDS):
        if not problem or (rounds == MOST_ROUNDS and not few_are_wrong(oracle.values, bounds, found)):
            break
        bounds = oracle.conditioned_bounds(oracle.precision, rounds)
        problem = wrong_values(oracle.values, bounds, found)
    return problem, bounds


def _lets_anything_pass(oracle: Oracle, bounds: Tensors, found: Tensors) -> bool:
    """True if an output needed its wider bound, and that bound would let it be all zeros."""
    for values, rounding, wider, output in zip(
        oracle.values, oracle.rounding_bounds, bounds, found, strict=True
    ):
        zeros = torch.zeros_like(values)
        needs_it = wrong_elements(values, rounding, output).any()
        admits_zeros = not wrong_elements(values, wider, zeros).any()
        if needs_it and admits_zeros and wrong_elements(values, rounding, zeros).any():
            return True
    return False


def _narrower_type(backend: TorchCalls, oracle: Oracle, found: Tensors) -> str | None:
    """Returns the narrower type whose rounding would explain the outputs, if there is one."""
    if oracle.precision == DOUBLE:
        name = "float32"
        precision = SINGLE
    elif oracle.precision == SINGLE and backend.narrow_floats:
        name = "tfloat32"
        precision = TENSOR_FLOAT
    else:
        return None
    is_explained = not wrong_values(oracle.values, oracle.conditioned_bounds(precision, _FEW_ROUNDS), found)
    return name if is_explained and oracle.is_confirmed else None


def _failure(oracle: Oracle, problem: str) -> Verdict:
    if oracle.is_confirmed:
        return Verdict("fail", problem)
    return Verdict("skipped", f"Not counted, because the CPU cannot confirm what NumPy gives. {problem}")
