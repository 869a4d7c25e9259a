"""Runs a model on a backend, and turns whatever the backend raises into a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np
from onnx import ModelProto

from runners.backends.base import Backend, CannotTry, Fallback, Loaded, Unsupported, Value, fed_inputs
from runners.common.tracebacks import described
from runners.suites.base import Verdict
from runners.suites.compare import Tolerance, value_difference


class NoOutputs(Exception):
    """The case ended before there was anything to compare."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


@contextmanager
def backend_at_work() -> Iterator[None]:
    try:
        yield
    except Unsupported as refusal:
        raise NoOutputs(Verdict("unsupported", str(refusal), refusal.reason)) from None
    except Fallback as fallback:
        raise NoOutputs(Verdict("fallback", str(fallback))) from None
    except CannotTry as obstacle:
        raise NoOutputs(Verdict("skipped", str(obstacle))) from None
    except MemoryError as error:
        raise NoOutputs(Verdict("error", f"It ran out of memory. {error}")) from None
    except Exception as error:
        raise NoOutputs(Verdict("error", described(error))) from None


def attempt(backend: Backend, model: ModelProto, inputs: Sequence[Value]) -> tuple[Loaded, list[Value]]:
    with backend_at_work():
        loaded = backend.load(model)
    return loaded, watched_run(loaded, model, inputs)[0]


def watched_run(loaded: Loaded, model: ModelProto, inputs: Sequence[Value]) -> tuple[list[Value], str | None]:
    """The outputs, and how the backend changed an input, if it did."""
    # Copies, because an expected output may be the very array that goes in.
    given = [deepcopy(each) for each in inputs]
    with backend_at_work():
        outputs = loaded.run(given)
    changes = (
        value_difference(f"It changed its input {info.name}", before, after, Tolerance(0, 0))
        for info, before, after in zip(fed_inputs(model), inputs, given, strict=True)
        if isinstance(before, np.ndarray)
    )
    return outputs, next(filter(None, changes), None)


def plain_copy(value: Any) -> Value:
    """The backend may use its buffers again, and the parent must not meet its classes."""
    if isinstance(value, list | tuple):
        return list(map(plain_copy, value))
    if not isinstance(value, np.ndarray | np.generic) or value.dtype == object:
        raise NoOutputs(Verdict("fail", f"Expected a tensor of numbers, got a Python {type(value).__name__}"))
    return np.array(value)


def emulation(loaded: Loaded, dtype: str | None) -> str | None:
    with suppress(Exception):  # a look inside the runtime that fails must not undo the verdict
        return loaded.computed_as(dtype or "")
    return None
