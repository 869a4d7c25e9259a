"""One run of a graph: its nodes in order, and the trusted value of every tensor."""

import tempfile
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.external_data_helper import uses_external_data

from runners.cases.values import Array, Value
from runners.real_models.model_file import ModelFile

_BYTES_IN_MEMORY = 2 * 2**30  # of one graph's values. Further ones go to a temporary file
_LEAST_SPILLED = 4 * 2**20


class ValueOrigin(Enum):
    """What a value follows from."""

    CONSTANT = "constants alone"
    SIZE = "constants and the shapes of tensors"
    DATA = "the values of the inputs"


class Values(Mapping[str, Value]):
    """A graph's values by name, with those of the graphs around it.

    A weight becomes an array each time that it is read.
    """

    def __init__(self, folder: Path, outer: "Values | None" = None) -> None:
        self._folder = folder
        self._stored: ChainMap[str, Value | TensorProto] = outer._stored.new_child() if outer else ChainMap()
        self._origins: ChainMap[str, ValueOrigin] = outer._origins.new_child() if outer else ChainMap()
        self._bytes = 0

    def __getitem__(self, name: str) -> Value:
        stored = self._stored[name]
        if not isinstance(stored, TensorProto):
            return stored
        if uses_external_data(stored):  # ONNX would leave the values in the tensor that it is given
            stored = TensorProto.FromString(stored.SerializeToString())
        return numpy_helper.to_array(stored, str(self._folder))

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __bool__(self) -> bool:
        return True  # counting a chain of maps is slow

    def add(self, name: str, value: "Value | TensorProto", origin: ValueOrigin) -> None:
        if isinstance(value, np.ndarray | np.generic):
            value = np.asarray(value, order="C")  # as a backend's own tensors are laid out
            self._bytes += value.nbytes
            if self._bytes > _BYTES_IN_MEMORY and value.nbytes >= _LEAST_SPILLED and value.dtype != object:
                value = _on_disk(value)
        self._stored[name] = value
        self._origins[name] = origin

    def origin(self, name: str) -> ValueOrigin:
        return self._origins[name]

    def weight(self, name: str) -> TensorProto | None:
        """Returns the tensor, if the file holds this value."""
        stored = self._stored[name]
        return stored if isinstance(stored, TensorProto) else None


@dataclass(eq=False)
class TraceStep:
    """A node in a trace."""

    node: NodeProto
    reads: list[str]
    origin: ValueOrigin  # of its outputs
    bodies: "list[Trace]" = field(default_factory=list)  # a function's, a branch, or a loop's for each trip
    draws: bool = False  # random numbers, itself or in a body

    @property
    def outputs(self) -> list[str]:
        return list(filter(None, self.node.output))

    @property
    def name(self) -> str:
        """The node's name, or else that of its first output."""
        return str(self.node.name or next(iter(self.outputs), self.node.op_type))

    @property
    def traces_within(self) -> "Iterator[Trace]":
        """Its bodies, and theirs at any depth."""
        for body in self.bodies:
            yield body
            for step in (*body.steps, *body.stuck):
                yield from step.traces_within


@dataclass(eq=False)
class Trace:
    """One run of a graph or of a body: its steps, and the value of every tensor."""

    model: ModelFile
    values: Values
    outputs: list[str]
    place: str = ""  # of a body, such as "then_branch of If_0"
    is_taken: bool = True  # false in a branch that these inputs do not lead into
    steps: list[TraceStep] = field(default_factory=list)  # those whose outputs have values
    stuck: list[TraceStep] = field(default_factory=list)  # nothing could compute their outputs
    unreached: int = 0  # nodes that come after those
    constants: list[NodeProto] = field(default_factory=list)  # Constant nodes, which stand as weights
    needed: set[str] = field(default_factory=set)  # the values from which the model's outputs follow

    @property
    def compared_steps(self) -> list[TraceStep]:
        """The steps whose values can be compared between runs, and matter."""
        return [step for step in self.steps if self.needs(step) and not step.draws]

    def needs(self, step: TraceStep) -> bool:
        """True if the model's outputs follow from the step."""
        return not self.needed.isdisjoint(step.outputs)

    def key_of(self, step: TraceStep) -> tuple[str, ...]:
        """Returns a key that is the same for a node in each trip of a loop."""
        return (self.place, *step.outputs)

    def has_only_tensors(self, step: TraceStep) -> bool:
        """True unless the step reads or makes a sequence or an empty optional."""
        names = [name for name in (*step.reads, *step.outputs) if name in self.values]
        return all(self.values.weight(name) or isinstance(self.values[name], np.ndarray) for name in names)

    def with_bodies(self) -> "list[Trace]":
        """Returns this trace, and those within it at any depth."""
        return [self, *(body for step in (*self.steps, *self.stuck) for body in step.traces_within)]


def _on_disk(array: Array) -> Array:
    """Returns a copy of the array that is kept in a temporary file."""
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, array.dtype, "w+", shape=array.shape)
    mapped[...] = array
    return np.asarray(mapped)
