"""Builds a graph node by node, and knows each value as it goes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from runners.cases.choices import Option, Picker, Role
from runners.cases.expected import specimen
from runners.cases.values import Array, DType
from runners.sources.onnx.graphs.graph import Graph, Node, signature_under
from runners.sources.onnx.graphs.oracle import node_outputs
from runners.sources.onnx.references.call import require
from runners.sources.onnx.signatures import signature_of
from runners.sources.onnx.tensor_picker import Shape, TensorPicker
from runners.sources.onnx.tensor_values import Special

Made = TypeVar("Made")

_SPECIALS: Sequence[Special] = ("zeros", "large values", "ties", "negative values", "tiny values")
_OF_THE_WHOLE_GRAPH = ("fractions",)  # choices that no part makes for itself
_MOST_ELEMENTS = 20_000


@dataclass(frozen=True)
class Tensor:
    """An input, a constant or a node's output."""

    name: str
    values: Array

    @property
    def shape(self) -> Shape:
        return tuple(self.values.shape)

    @property
    def rank(self) -> int:
        return self.values.ndim

    @property
    def dtype(self) -> DType:
        return self.values.dtype


class GraphBuilder(TensorPicker):
    """Picks a graph's options and adds its nodes. The references give each new value at once."""

    def __init__(self, picker: Picker, dtype: DType, opset: int) -> None:
        super().__init__(picker, dtype, _SPECIALS)
        self.opset = opset
        self.variables: list[Tensor] = []  # the fed inputs and the nodes' outputs so far
        self._scope = ""  # begins the names of choices, so that each part of a graph has its own
        self._nodes: list[Node] = []
        self._fed: dict[str, Array] = {}
        self._constants: dict[str, Array] = {}
        self._values: dict[str, Array] = {}

    def choice(self, name: str, options: Iterable[Option], role: Role = "paired") -> Option:
        scope = "" if name in _OF_THE_WHOLE_GRAPH else self._scope
        return super().choice(scope + name, options, role)

    def rng(self, name: str) -> np.random.Generator:
        return super().rng(self._scope + name)

    def part(self, name: str, add_nodes: Callable[["GraphBuilder", Tensor], Made], x: Tensor) -> Made:
        """Adds nodes to `x`, with choices of their own, and with its type as the case's."""
        require(x.values.size, "Nothing is built on an empty tensor.")
        scope = self._scope
        dtype = self.dtype
        if name:
            self._scope += f"{name} "
        self.take_type(x.dtype)
        made = add_nodes(self, x)
        self._scope = scope
        self.take_type(dtype)
        return made

    def axis(self, rank: int, usual: int = -1) -> int:
        """Picks any axis of a tensor of that rank, counted from either end."""
        lowest = -rank if self.opset >= 11 else 0
        axes = [axis for axis in (usual, *range(rank), -1, -2) if lowest <= axis < rank]
        return self.choice("axis", dict.fromkeys(axes))

    def axes(self, rank: int) -> list[int]:
        """Picks one axis or several, of a tensor of that rank."""
        listed = ([-1], [1], [0], [-2], [-2, -1], [2, 3], [1, 2], [0, 2], [-1, 0], [*range(rank)])
        fitting = [axes for axes in listed if axes and all(-rank <= axis < rank for axis in axes)]
        without_repeats = [axes for axes in fitting if len({axis % rank for axis in axes}) == len(axes)]
        return self.choice("axes", without_repeats)

    def has_op(self, op: str) -> bool:
        return signature_of(op, self.opset) is not None

    def has(self, op: str, name: str) -> bool:
        """True if the op has such an attribute or input under this opset."""
        return signature_under(op, self.opset).has(name)

    def fed(self, name: str, values: Array) -> Tensor:
        """Adds an input of the graph."""
        tensor = self._named(name, values)
        self._fed[tensor.name] = values
        self.variables.append(tensor)
        return tensor

    def constant(self, name: str, values: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """Adds a constant. An array keeps its type. Plain numbers get `dtype`, or else the case's."""
        is_typed = isinstance(values, np.ndarray | np.generic) and dtype is None
        array = np.asarray(values) if is_typed else np.asarray(values).astype(dtype or self.dtype)
        tensor = self._named(name, array)
        self._constants[tensor.name] = array
        return tensor

    def weights(self, name: str, shape: Sequence[int], low: float = -2, high: float = 2) -> Tensor:
        """Adds a constant with plain values."""
        return self.constant(name, self.tensor(name, shape, low, high, plain=True))

    def data(self, name: str, shape: Sequence[int], low: float = -2, high: float = 2) -> Tensor:
        """Adds an input of the graph with plain values."""
        return self.fed(name, self.tensor(name, shape, low, high, plain=True))

    def node(self, op: str, *inputs: Tensor | float | None, **named: Any) -> Tensor:
        """Adds a node of one output, and returns that.

        A number becomes a scalar constant, of the type of the node's last Tensor. `named` are attributes, or
        inputs by their formal names, whichever the op has under this opset.
        """
        return self.node_with_outputs(1, op, *inputs, **named)[0]

    def node_with_outputs(
        self, count: int, op: str, *inputs: Tensor | float | None, **named: Any
    ) -> list[Tensor]:
        """Adds a node as `node` does, and returns its `count` outputs."""
        signature = signature_under(op, self.opset)
        given = {name: value for name, value in named.items() if value is not None}
        require(all(map(signature.has, given)), f"{op} lacks an attribute under this opset.")
        tensors = {name: value for name, value in given.items() if isinstance(value, Tensor)}
        require(tensors.keys() <= set(signature.inputs), f"{op} lacks an input under this opset.")
        dtype = next((value.dtype for value in reversed(inputs) if isinstance(value, Tensor)), self.dtype)
        operands = [
            self.constant("c", value, dtype) if isinstance(value, int | float) else value for value in inputs
        ]
        # A Tensor must pass through `bind` as it is, so only its place is bound.
        arguments, attributes = signature.bind(operands, given | dict.fromkeys(tensors, 0))
        names = []
        for index, argument in enumerate(arguments):
            formal = signature.inputs[min(index, len(signature.inputs) - 1)]
            operand = tensors.get(formal, argument)
            if isinstance(operand, np.ndarray):
                operand = self.constant(formal, operand)
            names.append(operand.name if operand else "")
        stem = f"{op.lower()}{len(self._nodes) + 1}"
        outputs = (stem,) if count == 1 else tuple(f"{stem}_{number}" for number in range(count))
        return self.add(Node(op, tuple(names), outputs, attributes))

    def add(self, node: Node) -> list[Tensor]:
        """Adds a node whose inputs are named already, and returns its outputs."""
        outputs = node_outputs(node, self.opset, self._values)
        results = [Tensor(name, np.asarray(specimen(output))) for name, output in outputs.items()]
        require(all(result.values.size <= _MOST_ELEMENTS for result in results), "A tensor is too large.")
        self._nodes.append(node)
        self._values |= {result.name: result.values for result in results}
        self.variables += results
        return results

    def graph(self, outputs: Sequence[Tensor]) -> Graph:
        """Returns the graph that gives these outputs."""
        data = frozenset(name for name, value in (self._fed | self._constants).items() if self.is_data(value))
        names = list(dict.fromkeys(output.name for output in outputs))
        return Graph(
            self.opset, self._nodes, names, self._fed, self._constants, data=data, notes=self.notes
        ).pruned()

    def _named(self, name: str, values: Array) -> Tensor:
        """Records the values under that name, or under a numbered one if it is taken."""
        name = name.replace(" ", "_")
        if name in self._values:
            name = f"{name}_{len(self._values)}"
        self._values[name] = values
        return Tensor(name, values)
