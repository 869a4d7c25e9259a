"""A small float32 formula whose strict result differs from the one that a flag allows."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from runners.backends.base import with_opset
from runners.cases.comparison import distance
from runners.cases.values import Array, Value
from runners.documents import FastMathFlag

_OPSET = 13  # old enough for any backend, and axes are still attributes
_OPERATORS: Mapping[type[ast.operator], str] = {
    ast.Add: "Add",
    ast.Sub: "Sub",
    ast.Mult: "Mul",
    ast.Div: "Div",
}


@dataclass(frozen=True)
class Probe:
    """A formula with operands, its strict result, and a test for what one fast-math flag makes of it."""

    flag: FastMathFlag
    formula: str  # in Python's syntax, with ONNX's ops as functions. Names in capitals are constants
    operands: Mapping[str, Array]
    strict: Array
    explains: Callable[[Array], Any]  # whether the flag accounts for a result that is not strict
    slack: Array | float = 0  # how far a strict result may be off
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def op(self) -> str:
        """The op that gives the formula's result."""
        return str(self._nodes()[-1].op_type)

    @property
    def inputs(self) -> list[Value]:
        return [value for name, value in self.operands.items() if not name.isupper()]

    @property
    def model(self) -> ModelProto:
        def info(name: str, like: Array) -> Any:
            kind = TensorProto.BOOL if like.dtype == bool else TensorProto.FLOAT
            return helper.make_tensor_value_info(name, kind, like.shape)

        nodes = self._nodes()
        fed = [info(name, value) for name, value in self.operands.items() if not name.isupper()]
        held = [
            numpy_helper.from_array(value, name) for name, value in self.operands.items() if name.isupper()
        ]
        graph = helper.make_graph(nodes, "probe", fed, [info(nodes[-1].output[0], self.strict)], held)
        return with_opset(helper.make_model(graph), _OPSET)

    def departures(self, actual: Array) -> Array:
        """Returns how far each element is from strict. Only UnsignedZero asks about the sign of a zero."""
        apart = distance(self.strict, actual)
        departs = apart > self.slack
        if self.flag == "UnsignedZero":
            departs |= np.signbit(actual) != np.signbit(self.strict)
        return np.where(departs, apart + np.finfo(float).tiny, 0)

    def is_explained(self, actual: Array) -> bool:
        """True if the probe's flag accounts for this result."""
        with np.errstate(all="ignore"):
            return bool(np.all(self.explains(actual)))

    def witness(self, actual: Array, index: int) -> str:
        """Returns a sentence with the operands, the strict result and the actual one, for one element."""
        operands = []
        for name, value in self.operands.items():
            remark = " (a constant)" if name.isupper() else ""
            operands.append(f"{name} = {self._operand_text(value, index)}{remark}")
        results = f"strict {self.strict.flat[index]!s}, actual {actual.flat[index]!s}"
        return f"{self.formula} with {', '.join(operands)}: {results}."

    def _operand_text(self, value: Array, index: int) -> str:
        if value.ndim < 2 and value.size in (1, self.strict.size):
            return str(value.flat[index % value.size])
        if value.size <= 4:
            return f"({', '.join(map(str, value.flat))})"
        return "×".join(map(str, value.shape)) + " values"

    def _nodes(self) -> list[NodeProto]:
        """Returns the formula as ONNX nodes, the result's last."""
        nodes: list[NodeProto] = []

        def emit(tree: ast.expr) -> str:
            match tree:
                case ast.BinOp(left, operator, right):
                    op = _OPERATORS[type(operator)]
                    arguments = [left, right]
                case ast.Call(ast.Name(op), arguments):
                    pass
                case _:
                    return ast.unparse(tree)
            sources = list(map(emit, arguments))
            nodes.append(helper.make_node(op, sources, [f"step{len(nodes)}"], **self.attributes))
            return str(nodes[-1].output[0])

        emit(ast.parse(self.formula, mode="eval").body)
        return nodes
