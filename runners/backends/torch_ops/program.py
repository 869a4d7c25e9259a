"""A graph as calls of the functions in OPS. What one of them cannot express is never held against PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import torch

OPS: dict[str, Callable[..., Any]] = {}

_TYPES = (
    "float32",
    "float16",
    "bfloat16",
    "float64",
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
)
_NEWEST_OPSET_READ = 29


class Inexpressible(Exception):
    """Our table has no direct equivalent."""


def op(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Registers the decorated function in OPS, under these names of ONNX's."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        OPS.update(dict.fromkeys(names, function))
        return function

    return register


def torch_type(name: str) -> torch.dtype:
    if name not in _TYPES:
        raise Inexpressible(f"Opmatrix does not map the type {name} to PyTorch.")
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def to_torch(value: Any, device: torch.device) -> torch.Tensor:
    if not isinstance(value, np.ndarray):
        raise Inexpressible("Opmatrix maps only tensors to PyTorch.")
    dtype = torch_type(value.dtype.name)
    array = value.view(np.int16) if dtype == torch.bfloat16 else value
    return torch.from_numpy(array.copy()).view(dtype).to(device)


def from_torch(tensor: torch.Tensor) -> Any:
    if tensor.dtype != torch.bfloat16:
        return tensor.cpu().numpy()
    bfloat16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
    return tensor.view(torch.int16).cpu().numpy().view(bfloat16)


class TorchNode:
    """A node as the functions in OPS see it. An attribute that none reads makes it inexpressible."""

    def __init__(
        self, proto: onnx.NodeProto, opset: int, constants: dict[str, Any], device: torch.device
    ) -> None:
        if proto.domain or proto.op_type not in OPS or opset > _NEWEST_OPSET_READ:
            raise Inexpressible(f"Opmatrix has no mapping from {proto.op_type} to PyTorch.")
        schema = onnx.defs.get_schema(proto.op_type, opset)
        self.op = proto.op_type
        self.version = schema.since_version
        self.device = device
        self.inputs, self.outputs = list(proto.input), list(proto.output)
        self.unread = {attribute.name for attribute in proto.attribute}
        defaults = [
            formal.default_value for formal in schema.attributes.values() if formal.default_value.name
        ]
        self._attributes: dict[str, Any] = {}
        for attribute in (*defaults, *proto.attribute):
            value = onnx.helper.get_attribute_value(attribute)
            self._attributes[attribute.name] = value.decode() if isinstance(value, bytes) else value
        self._constants = [constants.get(name) for name in self.inputs]
        self._prepared: tuple[torch.Tensor, Any] | None = None

    def __getitem__(self, name: str) -> Any:
        """Returns an attribute, its default, or None."""
        self.unread.discard(name)
        return self._attributes.get(name)

    def numbers(self, index: int, tensor: torch.Tensor | None, attribute: str = "") -> Any:
        """Returns a shape-like input as numbers, or the attribute that older versions have in its place."""
        if tensor is None:
            return self[attribute]
        constant = self._constants[index]  # reading it from the device would wait for the device
        return (tensor if constant is None else constant).tolist()

    def once(self, tensor: torch.Tensor, prepare: Callable[[], Any]) -> Any:
        """Returns `prepare()`, cached while the input stays the same, so that our own work is never timed."""
        if self._prepared is None or self._prepared[0] is not tensor:
            self._prepared = tensor, prepare()
        return self._prepared[1]

    def only_if(self, condition: object, form: str) -> None:
        """Raises Inexpressible unless the condition holds. `form` describes the node for the message."""
        if not condition:
            raise Inexpressible(f"PyTorch has no direct equivalent of {self.op} {form}.")


class TorchProgram:
    """An ONNX model that can be called with PyTorch's tensors."""

    def __init__(self, model: onnx.ModelProto, device: torch.device) -> None:
        graph = model.graph
        opset = next((imported.version for imported in model.opset_import if not imported.domain), 0)
        arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._nodes = [TorchNode(node, opset, arrays, device) for node in graph.node]
        self._constants = {name: to_torch(array, device) for name, array in arrays.items()}
        self._inputs = [info.name for info in graph.input if info.name not in arrays]
        self._outputs = [info.name for info in graph.output]

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        values = self._constants | dict(zip(self._inputs, inputs, strict=True))
        for node in self._nodes:
            results = OPS[node.op](node, *map(values.get, node.inputs))
            results = results if isinstance(results, tuple) else (results,)
            if node.unread or len(results) < len(node.outputs):
                node.only_if(False, f"with {', '.join(sorted(node.unread)) or 'these outputs'}")
            values.update(zip(node.outputs, results, strict=False))
        # A view would leave the work undone.
        given = {tensor.untyped_storage().data_ptr() for tensor in inputs}
        outputs = (values[name].contiguous() for name in self._outputs)
        return [
            tensor.clone() if tensor.untyped_storage().data_ptr() in given else tensor for tensor in outputs
        ]
