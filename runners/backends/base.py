"""What an adapter of an ONNX runtime offers, how it says no, and what such adapters share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from runners.backends.devices import Device
from runners.backends.resident.reference import keep_on_device
from runners.cases.backend import Loaded, Resident
from runners.cases.values import Array, Value
from runners.errors import CannotTry, Fallback, Unsupported

__all__ = [
    "Array",
    "Backend",
    "CannotTry",
    "Fallback",
    "Loaded",
    "Resident",
    "Unsupported",
    "Value",
]

_IR_WITH_CONSTANTS = 4  # before it, an initializer had to be an input too


class Backend(Protocol):
    """A started ONNX runtime on one device."""

    version: str
    device: Device

    @property
    def options(self) -> Mapping[str, str]:
        """The user's options, and those that the adapter sets."""

    @property
    def libraries(self) -> Mapping[str, str]: ...

    @property
    def tensors(self) -> Any:
        """An object with those functions of `tensors/reference.py` that its own tensors allow."""

    def load(self, model: ModelProto) -> Loaded: ...


# The ways in which native runtimes say "I don't do that", as opposed to "something went wrong".
REFUSAL = re.compile(
    r"\bunsupported\b|\bnot (yet |currently )?(support|implement|a registered)|n't support|\bonly support",
    re.IGNORECASE,
)


def fed_inputs(model: ModelProto) -> list[ValueInfoProto]:
    """Returns the model's inputs that are not constants."""
    constants = {initializer.name for initializer in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def named_inputs(model: ModelProto, inputs: Sequence[Value]) -> dict[str, Value]:
    return {info.name: value for info, value in zip(fed_inputs(model), inputs, strict=True)}


def identity_model(element_type: int = TensorProto.FLOAT, opset: int = 13) -> ModelProto:
    """Returns a model of one Identity: the least that a backend can be asked to load."""
    source, result = (helper.make_tensor_value_info(name, element_type, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "probe", [source], [result])
    return with_opset(helper.make_model(graph), opset)


def with_opset(model: ModelProto, opset: int) -> ModelProto:
    """Returns a copy of the model that declares this opset.

    It gets the oldest IR version that has the opset, so that the format alone is not refused.
    """
    copy = ModelProto()
    copy.CopyFrom(model)
    copy.opset_import[0].version = opset
    oldest = helper.find_min_ir_version_for(copy.opset_import, ignore_unknown=True)
    copy.ir_version = max(oldest, _IR_WITH_CONSTANTS)
    return copy


def smoke_test(backend: Backend, op: str = "Neg") -> None:
    """Runs a trivial model, so that a missing driver or compiler stops the run and fails no case."""
    model = identity_model()
    model.graph.node[0].op_type = op  # an Identity may never reach the device
    backend.load(model).run([np.ones(2, np.float32)])


def on_the_host(loaded: Loaded, inputs: Sequence[Value]) -> Resident:
    """Prepares timed runs for a runtime that computes where NumPy's arrays are."""
    return Resident(*keep_on_device(lambda: loaded.run(inputs)))
