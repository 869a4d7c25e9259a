from dataclasses import dataclass

from onnx import ModelProto

from runners.backends.base import Value


@dataclass(frozen=True)
class Example:
    """A conformance case's payload, with the tolerance that ONNX gives it."""

    model: ModelProto
    inputs: list[Value]
    expected: list[Value]
    rtol: float
    atol: float
