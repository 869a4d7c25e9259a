"""What a suite may ask of a runtime's adapter, and how an adapter says no."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from runners.backends.devices import Device
from runners.backends.resident.reference import keep_on_device
from runners.documents import Reason

Array: TypeAlias = NDArray[Any]
Value: TypeAlias = "Array | list[Value] | None"  # a tensor, a sequence, or an empty optional

_IR_WITH_CONSTANTS = 4  # before it, an initializer had to be an input too


class Unsupported(Exception):
    """The backend itself refused."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Fallback(Exception):
    """The backend would run this only on another device than the one asked for."""


class CannotTry(Exception):
    """Our adapter or this host stands in the way, so nothing is learnt about the backend."""


class Resident(NamedTuple):
    """A model with its inputs and outputs on the device."""

    run: Callable[[], object]  # it may return before the device has finished
    wait: Callable[[], object]
    outputs: Callable[[], list[Value]]


class Loaded(Protocol):
    def run(self, inputs: Sequence[Value]) -> list[Value]:
        """What the runtime writes to its input buffers must show in `inputs` afterwards."""

    def resident(self, inputs: Sequence[Value]) -> Resident: ...

    def computed_as(self, dtype: str) -> str | None:
        """The type that the runtime shows it computes `dtype` in, if that is another one."""


class Backend(Protocol):
    version: str
    device: Device

    @property
    def options(self) -> Mapping[str, str]:
        """The user's, and those that the adapter sets."""

    @property
    def libraries(self) -> Mapping[str, str]: ...

    @property
    def tensors(self) -> Any:
        """With those functions of `tensors/reference.py` that its own tensor objects allow."""

    def load(self, model: ModelProto) -> Loaded: ...


# The ways in which native runtimes say "I don't do that", as opposed to "something went wrong".
REFUSAL = re.compile(
    r"\bunsupported\b|\bnot (yet |currently )?(support|implement|a registered)|n't support|\bonly support",
    re.IGNORECASE,
)


def narrow_floats_of(backend: Backend) -> tuple[str, ...]:
    """The narrower types in which its device or settings may compute float32, if it has `narrow_floats`."""
    return tuple(getattr(backend, "narrow_floats", ()))


def fed_inputs(model: ModelProto) -> list[ValueInfoProto]:
    constants = {initializer.name for initializer in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in constants]


def named_inputs(model: ModelProto, inputs: Sequence[Value]) -> dict[str, Value]:
    return {info.name: value for info, value in zip(fed_inputs(model), inputs, strict=True)}


def identity_model(element_type: int = TensorProto.FLOAT, opset: int = 13) -> ModelProto:
    """The least that a backend can be asked, to tell an op's faults from others."""
    source, result = (helper.make_tensor_value_info(name, element_type, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "probe", [source], [result])
    return stamped(helper.make_model(graph), opset)


def stamped(model: ModelProto, opset: int) -> ModelProto:
    """A copy under this opset, in the oldest format that has it, lest the format alone be refused."""
    copy = ModelProto()
    copy.CopyFrom(model)
    copy.opset_import[0].version = opset
    oldest = helper.find_min_ir_version_for(copy.opset_import, ignore_unknown=True)
    copy.ir_version = max(oldest, _IR_WITH_CONSTANTS)
    return copy


def smoke_test(backend: Backend, op: str = "Neg") -> None:
    """A missing driver or compiler must stop the run, and fail no case."""
    model = identity_model()
    model.graph.node[0].op_type = op  # an Identity may never reach the device
    backend.load(model).run([np.ones(2, np.float32)])


def on_the_host(loaded: Loaded, inputs: Sequence[Value]) -> Resident:
    """For a runtime that computes where NumPy's arrays are."""
    return Resident(*keep_on_device(lambda: loaded.run(inputs)))
