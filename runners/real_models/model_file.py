"""A model as its file has it. Weights that are stored beside it stay on the disk until they are needed."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from runners.common.onnx_types import all_nodes, domain_name, subgraphs
from runners.errors import CannotDo


class MissingWeights(CannotDo):
    """A file that the model names is not beside it."""


class ModelFile:
    """A model, with the `folder` that has the weights which it does not hold."""

    def __init__(self, proto: ModelProto, folder: Path) -> None:
        self.proto = proto
        self.folder = folder
        self.opsets = {
            domain_name(imported.domain): imported.version
            for owner in (*proto.functions, proto)
            for imported in owner.opset_import
        }
        self._functions = {
            (function.domain, function.name, function.overload): function for function in proto.functions
        }

    def function_of(self, node: NodeProto) -> FunctionProto | None:
        """Returns the model's own function that the node calls."""
        return self._functions.get((node.domain, node.op_type, node.overload))

    @cached_property
    def types(self) -> dict[str, TypeProto]:
        """The type of each value, as far as the model states it or ONNX can infer it."""
        try:
            graph = onnx.shape_inference.infer_shapes(self.proto).graph
        except Exception:  # of several kinds, from native code
            graph = self.proto.graph
        return {
            info.name: info.type
            for inner in _graphs(graph)
            for info in (*inner.value_info, *inner.output, *inner.input)
            if info.type.WhichOneof("value")
        }


def open_model(path: Path) -> ModelFile:
    """Reads a model without its external weights. Raises CannotDo if it is none, or if those are missing."""
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        raise CannotDo(f"{path} is not an ONNX model, or it is cut short.") from None
    if not (proto.graph.output and proto.opset_import):
        raise CannotDo(f"{path} is not an ONNX model: it has no outputs, or imports no opset.")
    folder = path.absolute().parent
    for tensor in external_tensors(proto):
        stored = ExternalDataInfo(tensor)
        file = folder / stored.location
        if not file.is_file() or file.stat().st_size < (stored.offset or 0) + (stored.length or 0):
            raise MissingWeights(f"{path} keeps weights in {stored.location}, which is missing or cut short.")
    return ModelFile(proto, folder)


def external_tensors(model: ModelProto) -> list[TensorProto]:
    """Returns the tensors whose values are in another file."""
    graphs = list(_graphs(model.graph))
    nodes = [*all_nodes(model.graph), *(node for function in model.functions for node in function.node)]
    tensors = [tensor for graph in graphs for tensor in graph.initializer]
    tensors += [attribute.t for node in nodes for attribute in node.attribute if attribute.HasField("t")]
    return list(filter(uses_external_data, tensors))


def bytes_of(tensor: TensorProto) -> int:
    """Returns the bytes that the tensor takes as an array."""
    return math.prod(tensor.dims) * helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def _graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """Yields the graph, and its subgraphs at any depth."""
    yield graph
    for node in all_nodes(graph):
        yield from subgraphs(node)
