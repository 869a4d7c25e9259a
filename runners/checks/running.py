"""Loads a program on a backend and runs it. What the backend raises becomes a verdict."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from runners.cases.at_work import backend_at_work
from runners.cases.backend import Loaded, Loader
from runners.cases.case import CaseEnded, Verdict
from runners.cases.comparison import compare_value
from runners.cases.trial import Work
from runners.cases.values import Value


def load(backend: Loader, program: Any) -> Loaded:
    with backend_at_work():
        return backend.load(program)


def run(loaded: Loaded, inputs: Sequence[Value]) -> list[Value]:
    with backend_at_work():
        return loaded.run(_copies(inputs))


def watched_run(loaded: Loaded, work: Work) -> tuple[list[Value], str | None]:
    """Like `run`, and also returns how the backend changed an input, if it did."""
    given = _copies(work.inputs)
    with backend_at_work():
        outputs = loaded.run(given)
    for name, before, after in zip(work.input_names, work.inputs, given, strict=True):
        if not isinstance(before, np.ndarray):
            continue
        if change := compare_value(f"It changed its input {name}", before, after).problem:
            return outputs, change
    return outputs, None


def _copies(inputs: Sequence[Value]) -> list[Value]:
    """Copies the inputs for a backend, because an expected output may be the very array that goes in."""
    return [value.copy(order="K") if isinstance(value, np.ndarray) else deepcopy(value) for value in inputs]


def plain_copy(value: Any) -> Value:
    """Copies an output into plain NumPy arrays. Anything but numbers ends the case as a failure.

    The backend may use its buffers again, and the parent must not meet its classes.
    """
    if isinstance(value, list | tuple):
        return list(map(plain_copy, value))
    if not isinstance(value, np.ndarray | np.generic) or value.dtype == object:
        raise CaseEnded(Verdict("fail", f"Expected a tensor of numbers, got a Python {type(value).__name__}"))
    return np.array(value)


def emulation(loaded: Loaded, dtype: str | None) -> str | None:
    """Returns the type in which the backend says it computed a case of `dtype`, if that is another."""
    with suppress(Exception):  # a look inside the runtime that fails must not undo the verdict
        return loaded.computed_as(dtype or "")
    return None
