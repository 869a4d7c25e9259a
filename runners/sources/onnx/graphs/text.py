"""A graph as a few lines that a maintainer can read in a message."""

from typing import Any

import numpy as np
from onnx import GraphProto

from runners.cases.values import Array, is_float
from runners.common.onnx_types import element_name
from runners.sources.onnx.graphs.graph import Graph, Node
from runners.sources.onnx.graphs.models import node_of

TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type", "precision", "softmax_precision")

_VALUES_SHOWN = 12


def graph_text(graph: Graph) -> str:
    lines = [f"{name} = {_kind(graph, name)} {_tensor_text(value)}" for name, value in graph.given.items()]
    lines += map(node_text, graph.nodes)
    lines.append(f"giving {', '.join(graph.outputs)}, under opset {graph.opset}")
    return "\n".join(f"  {line}" for line in lines)


def node_text(node: Node) -> str:
    arguments = [name or "_" for name in node.inputs]
    arguments += [f"{name}={attribute_text(name, value)}" for name, value in node.attributes.items()]
    return f"{', '.join(name or '_' for name in node.outputs)} = {node.op}({', '.join(arguments)})"


def attribute_text(name: str, value: Any) -> str:
    if isinstance(value, GraphProto):
        inputs, outputs = (", ".join(info.name for info in ends) for ends in (value.input, value.output))
        nodes = "".join(f"{node_text(node_of(node))}; " for node in value.node)
        return f"{{({inputs}) {nodes}giving {outputs}}}"
    if isinstance(value, np.ndarray):
        return _tensor_text(value)
    if isinstance(value, list):
        return f"[{', '.join(attribute_text(name, element) for element in value)}]"
    if name in TYPE_ATTRIBUTES and value:
        return element_name(value)
    return str(np.float32(value) if isinstance(value, float) else value)


def _kind(graph: Graph, name: str) -> str:
    if name in graph.constants:
        return "constant"
    return "input of dynamic shape" if name in graph.dynamic else "input"


def _tensor_text(tensor: Array) -> str:
    shown = [_number_text(value) for value in tensor.flat[:_VALUES_SHOWN]]
    rest = ["…"] if tensor.size > _VALUES_SHOWN else []
    return f"{tensor.dtype}[{','.join(map(str, tensor.shape))}] {{{', '.join(shown + rest)}}}"


def _number_text(value: np.generic) -> str:
    return str(value).removesuffix(".0") if is_float(value.dtype) else str(value)
