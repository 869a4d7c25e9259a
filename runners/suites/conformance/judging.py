"""Gives one conformance case its verdict."""

import pickle
from contextlib import suppress

from runners.backends.base import Backend, Value
from runners.suites.attempt import NoOutputs, attempt
from runners.suites.base import Case, Verdict
from runners.suites.compare import difference
from runners.suites.conformance.example import Example
from runners.suites.conformance.randomness import is_random, judge_draws
from runners.suites.conformance.tolerances import allowance, stated_tolerance


def judge_case(backend: Backend, case: Case) -> Verdict:
    example: Example = pickle.loads(case.payload)
    note = ""
    try:
        if is_random(case, example):
            loaded, problem = judge_draws(backend, case, example)
        else:
            loaded, outputs = attempt(backend, example.model, example.inputs)
            problem, note = _compare(case, example, outputs)
    except NoOutputs as ending:
        return ending.verdict
    computed_as = None
    with suppress(Exception):  # a look inside the runtime that fails must not undo the verdict
        computed_as = loaded.computed_as(case.dtype)
    return Verdict("fail" if problem else "pass", problem or note, computed_as=computed_as)


def _compare(case: Case, example: Example, outputs: list[Value]) -> tuple[str | None, str]:
    """What is wrong, and the note for a pass that needed an allowance."""
    stated = [stated_tolerance(example, each) for each in example.expected]
    problem = difference(example.expected, outputs, stated)
    if not problem:
        return None, ""
    allowances = [allowance(case.op, example, each) for each in example.expected]
    widened = [each.tolerance if each else usual for each, usual in zip(allowances, stated, strict=True)]
    excuses = dict.fromkeys(each.excuse for each in allowances if each)
    return difference(example.expected, outputs, widened), " ".join([*excuses, problem])
