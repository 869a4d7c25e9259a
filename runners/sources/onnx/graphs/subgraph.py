"""Builds the subgraph of an If, a Loop or a Scan."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

from runners.cases.values import Array


def tensor_info(name: str, like: Array, *, dynamic: bool = False) -> ValueInfoProto:
    shape = [None] * like.ndim if dynamic else like.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), shape)


class Subgraph:
    """Builds a subgraph node by node.

    Its methods take and give the names of values. Those that it makes up begin with its own.
    """

    def __init__(self, name: str) -> None:
        self.proto = GraphProto(name=name)
        self._names = (f"{name}_{number}" for number in count())

    def input(self, like: Array, *, dynamic: bool = False) -> str:
        name = next(self._names)
        self.proto.input.append(tensor_info(name, like, dynamic=dynamic))
        return name

    def constant(self, value: Array) -> str:
        name = next(self._names)
        self.proto.initializer.append(numpy_helper.from_array(value, name))
        return name

    def node(self, op: str, inputs: Sequence[str], **attributes: Any) -> str:
        name = next(self._names)
        self.proto.node.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def output(self, name: str, like: Array, *, dynamic: bool = False) -> None:
        """Declares an output, with a node of its own: not every backend lets a subgraph pass a value on."""
        is_made_here = any(name in node.output for node in self.proto.node)
        if not is_made_here or any(info.name == name for info in self.proto.output):
            name = self.node("Identity", [name])
        self.proto.output.append(tensor_info(name, like, dynamic=dynamic))
