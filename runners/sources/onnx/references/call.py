"""One node with the values of its inputs, as a reference gets it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, helper

from runners.cases.values import Array, DType, Value
from runners.sources.onnx.references.accuracy import Accuracy
from runners.sources.onnx.signatures import Signature


class Unspecified(Exception):
    """The specification forbids this node, or gives no answer for it to hold a backend to."""


class NoReference(Unspecified):
    """The node may well have an answer, which Opmatrix cannot compute."""


RunSubgraph = Callable[[GraphProto, Sequence[Array]], list[Value]]  # from its arguments to its outputs

NO_INTEGER_RESULT = "The specification does not say how the result becomes an integer."


def require(condition: object, reason: str) -> None:
    """Raises Unspecified unless the condition holds."""
    if not condition:
        raise Unspecified(reason)


def require_reference(condition: object, what: str) -> None:
    """Raises NoReference unless the condition holds."""
    if not condition:
        raise NoReference(f"Opmatrix has no reference for {what}.")


class Call(Accuracy):
    """One node with the values of its inputs.

    Its `dtype`, and so its tolerances, are those of the first input whose type can vary.
    """

    def __init__(
        self,
        signature: Signature,
        inputs: Sequence[Any],
        attributes: Mapping[str, Any],
        output_count: int,
        opset: int | None = None,
        scope: Mapping[str, Any] | None = None,
        run_subgraph: RunSubgraph | None = None,
    ) -> None:
        typed = [value for index, value in enumerate(inputs) if signature.may_vary(index)]
        super().__init__(next((value.dtype for value in typed if isinstance(value, np.ndarray)), np.float32))
        self.op = signature.op
        self.version = signature.version
        self.inputs = inputs  # None for one that is left out
        self.output_count = output_count
        # For a subgraph: the opset of its nodes, and the values around it that they may read by name.
        self.opset = opset or signature.version
        self.scope = scope or {}
        self.run_subgraph = run_subgraph  # in place of `subgraphs`, which goes on only with exact values
        self._signature = signature
        self._attributes = attributes

    def has(self, name: str) -> bool:
        """True if this version of the op has such an attribute or input."""
        return self._signature.has(name)

    def get(self, name: str, default: Any = None) -> Any:
        """Returns the attribute or the input of that name, or the schema's default, or else `default`."""
        if name in self._signature.inputs:
            index = self._signature.inputs.index(name)
            value = self.inputs[index] if index < len(self.inputs) else None
        else:
            value = self._attributes.get(name, self._signature.defaults.get(name))
        return default if value is None else value

    def __getitem__(self, name: str) -> Any:
        value = self.get(name)
        require(value is not None, f"It has no {name}.")
        return value

    def padded_inputs(self, count: int) -> list[Any]:
        """Returns `count` inputs, with None for the optional ones at the end that are left out."""
        return (list(self.inputs) + [None] * count)[:count]

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        """Returns an attribute or an input as a flat list of integers."""
        return [int(value) for value in np.asarray(self.get(name, default)).flat]

    def type_named(self, name: str, default: DType) -> DType:
        """Returns the type that an attribute such as `to` gives. Zero stands for none."""
        element_type = self.get(name)
        return helper.tensor_dtype_to_np_dtype(element_type) if element_type else default

    def axis(self, axis: int | Array, rank: int) -> int:
        """Checks an axis, and returns it counted from the front."""
        require(-rank <= axis < rank, "An axis is out of range.")
        require(axis >= 0 or self.version >= 11, "Negative axes came with opset 11.")
        return int(axis) % rank

    def axes(self, axes: Sequence[int], rank: int) -> tuple[int, ...]:
        """Checks some axes, and returns them counted from the front."""
        found = tuple(self.axis(axis, rank) for axis in axes)
        require(len(set(found)) == len(found), "An axis is repeated.")
        return found
