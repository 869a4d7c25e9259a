"""Runs a model on a backend, and turns whatever the backend raises into a verdict."""

from collections.abc import Sequence
from copy import deepcopy

from onnx import ModelProto

from runners.backends.base import Backend, CannotTry, Fallback, Loaded, Unsupported, Value
from runners.suites.base import Verdict
from runners.tracebacks import described


class NoOutputs(Exception):
    """The case ended before there was anything to compare."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


def attempt(backend: Backend, model: ModelProto, inputs: Sequence[Value]) -> tuple[Loaded, list[Value]]:
    # Copies, because an expected output may be the very array that goes in, and a backend may write to it.
    given = deepcopy(inputs)
    try:
        loaded = backend.load(model)
        return loaded, loaded.run(given)
    except Unsupported as refusal:
        verdict = Verdict("unsupported", str(refusal), refusal.reason)
    except Fallback as fallback:
        verdict = Verdict("fallback", str(fallback))
    except CannotTry as obstacle:
        verdict = Verdict("skipped", str(obstacle))
    except MemoryError as error:
        verdict = Verdict("error", f"It ran out of memory. {error}")
    except Exception as error:
        verdict = Verdict("error", described(error))
    raise NoOutputs(verdict)
