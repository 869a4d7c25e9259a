"""ONNX's own reference evaluator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
from onnx import ModelProto, TypeProto
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import RuntimeImplementationError

from runners.backends.base import CannotTry, Resident, Unsupported, Value, named_inputs, on_the_host
from runners.backends.devices import processor
from runners.backends.tensors import reference as tensors
from runners.errors import CannotDo


class Reference:
    """The backend that runs models with `onnx.reference`."""

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        if options:
            raise CannotDo("The reference evaluator takes no options.")
        self.version: str = onnx.__version__
        self.device = processor()
        self.options = options
        self.tensors = tensors
        self.libraries: Mapping[str, str] = {}

    def load(self, model: ModelProto) -> "_Evaluator":
        return _Evaluator(model)


class _Evaluator:
    """A model that the evaluator has loaded."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        with _refusals():
            self._evaluator = ReferenceEvaluator(model)

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        with _refusals():
            outputs = self._evaluator.run(None, named_inputs(self._model, inputs))
        declared = self._model.graph.output
        return [_unboxed(output, info.type) for output, info in zip(outputs, declared, strict=True)]

    def resident(self, inputs: Sequence[Value]) -> Resident:
        return on_the_host(self, inputs)

    def computed_as(self, dtype: str) -> None:
        return None


def _unboxed(output: Any, declared: TypeProto) -> Any:
    """Takes an optional output out of its list, if it came in one.

    The evaluator's Optional op boxes its value in a list, while its other ops pass optionals bare.
    """
    if not (declared.HasField("optional_type") and isinstance(output, list) and len(output) == 1):
        return output
    holds_sequence = declared.optional_type.elem_type.HasField("sequence_type")
    # A list of one tensor may be a bare sequence, and no box.
    is_box = not holds_sequence or isinstance(output[0], list | None)
    return output[0] if is_box else output


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns the evaluator's ways of saying "not implemented" into Unsupported or CannotTry."""
    try:
        yield
    except RuntimeImplementationError as error:
        raise Unsupported("op", str(error).partition(" You may either")[0]) from error
    except NotImplementedError as error:
        raise Unsupported("form", str(error)) from error
    except RuntimeError as error:
        if str(error).startswith("No implementation for operator"):
            raise Unsupported("version", str(error)) from error
        raise
    except ImportError as error:
        raise CannotTry(f"This host lacks a package that the evaluator needs: {error}") from error
