"""Runs a program on a backend, and turns whatever the backend raises into a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

import numpy as np

from runners.cases.backend import Loaded, Loader
from runners.cases.case import CaseEnded, Verdict
from runners.cases.comparison import compare_value
from runners.cases.trial import Work
from runners.cases.values import Value
from runners.common.tracebacks import described
from runners.common.user_code import line_of_error
from runners.documents import REASONS
from runners.errors import CannotTry, Fallback, Mistake, TransferFailed, Unsupported


@contextmanager
def backend_at_work() -> Iterator[None]:
    try:
        yield
    except CaseEnded:
        raise
    except Unsupported as refusal:
        if refusal.reason not in REASONS:
            usage = 'Unsupported takes "op", "type" or "form", and then a message'
            raise Mistake(f"{line_of_error(refusal)}: {usage}. It got {refusal.reason!r}.") from None
        reason = REASONS[REASONS.index(refusal.reason)]  # the user's may be an enum, which the parent lacks
        raise CaseEnded(Verdict("unsupported", str(refusal), reason)) from None
    except Fallback as fallback:
        raise CaseEnded(Verdict("fallback", str(fallback))) from None
    except CannotTry as obstacle:
        raise CaseEnded(
            Verdict("skipped", str(obstacle), transfer_failed=isinstance(obstacle, TransferFailed))
        ) from None
    except MemoryError as error:
        raise CaseEnded(Verdict("error", f"It ran out of memory. {error}")) from None
    except Exception as error:
        raise CaseEnded(Verdict("error", described(error))) from None


def load(backend: Loader, program: Any) -> Loaded:
    with backend_at_work():
        return backend.load(program)


def run(loaded: Loaded, inputs: Sequence[Value]) -> list[Value]:
    with backend_at_work():
        return loaded.run(_copies(inputs))


def watched_run(loaded: Loaded, work: Work) -> tuple[list[Value], str | None]:
    """The outputs, and how the backend changed an input, if it did."""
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
    """A backend gets these, because an expected output may be the very array that goes in."""
    return [value.copy(order="K") if isinstance(value, np.ndarray) else deepcopy(value) for value in inputs]


def plain_copy(value: Any) -> Value:
    """The backend may use its buffers again, and the parent must not meet its classes."""
    if isinstance(value, list | tuple):
        return list(map(plain_copy, value))
    if not isinstance(value, np.ndarray | np.generic) or value.dtype == object:
        raise CaseEnded(Verdict("fail", f"Expected a tensor of numbers, got a Python {type(value).__name__}"))
    return np.array(value)


def emulation(loaded: Loaded, dtype: str | None) -> str | None:
    with suppress(Exception):  # a look inside the runtime that fails must not undo the verdict
        return loaded.computed_as(dtype or "")
    return None
