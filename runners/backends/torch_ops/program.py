"""A graph as calls of the functions in OPS. What one of them cannot express is never held against PyTorch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import torch

OPS: dict[str, Callable[..., Any]] = {}

_TYPES = (
    *("float32", "float16", "bfloat16", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_NEWEST_OPSET_READ = 29


class Inexpressible(Exception):
    """Our table has no direct equivalent."""


def op(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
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
    return (
        torch.from_numpy(value.view(np.int16).copy() if dtype == torch.bfloat16 else value.copy())
        .view(dtype)
        .to(device)
    )


def from_torch(tensor: torch.Tensor) -> Any:
    if tensor.dtype != torch.bfloat16:
        return tensor.cpu().numpy()
    return (
        tensor.view(torch.int16)
        .cpu()
        .numpy()
        .view(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16))
    )


class TorchNode:
    def __init__(
        self, proto: onnx.NodeProto, opset: int, constants: dict[str, Any], device: torch.device
    ) -> None:
        if proto.domain or proto.op_type not in OPS or opset > _NEWEST_OPSET_READ:
            raise Inexpressible(f"Opmatrix has no mapping from {proto.op_type} to PyTorch.")
        schema = onnx.defs.get_schema(proto.op_type, opset)
        self.op, self.version, self.device = proto.op_type, schema.since_version, device
        self.inputs, self.outputs = list(proto.input), list(proto.output)
        self.unread = {each.name for each in proto.attribute}
        defaults = (each.default_value for each in schema.attributes.values() if each.default_value.name)
        values = {each.name: onnx.helper.get_attribute_value(each) for each in (*defaults, *proto.attribute)}
        self._attributes = {
            name: each.decode() if isinstance(each, bytes) else each for name, each in values.items()
        }
        self._constants = [constants.get(name) for name in self.inputs]
        self._prepared: tuple[torch.Tensor, Any] | None = None

    def __getitem__(self, name: str) -> Any:
        """An attribute, its default, or None."""
        self.unread.discard(name)
        return self._attributes.get(name)

    def numbers(self, index: int, tensor: torch.Tensor | None, attribute: str = "") -> Any:
        """A shape-like input, or the attribute that older versions have in its place."""
        if tensor is None:
            return self[attribute]
        constant = self._constants[index]  # reading it from the device would wait for the device
        return (tensor if constant is None else constant).tolist()

    def once(self, tensor: torch.Tensor, prepare: Callable[[], Any]) -> Any:
        """Our own work on an input. It is kept while the input stays the same, and so is never timed."""
        if self._prepared is None or self._prepared[0] is not tensor:
            self._prepared = tensor, prepare()
        return self._prepared[1]

    def only_if(self, condition: object, form: str) -> None:
        if not condition:
            raise Inexpressible(f"PyTorch has no direct equivalent of {self.op} {form}.")


class TorchProgram:
    def __init__(self, model: onnx.ModelProto, device: torch.device) -> None:
        graph = model.graph
        opset = next((each.version for each in model.opset_import if not each.domain), 0)
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self._nodes = [TorchNode(each, opset, arrays, device) for each in graph.node]
        self._constants = {name: to_torch(each, device) for name, each in arrays.items()}
        self._inputs = [each.name for each in graph.input if each.name not in arrays]
        self._outputs = [each.name for each in graph.output]

    def __call__(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        values = self._constants | dict(zip(self._inputs, inputs, strict=True))
        for node in self._nodes:
            results = OPS[node.op](node, *map(values.get, node.inputs))
            results = results if isinstance(results, tuple) else (results,)
            if node.unread or len(results) < len(node.outputs):
                node.only_if(False, f"with {', '.join(sorted(node.unread)) or 'these outputs'}")
            values.update(zip(node.outputs, results, strict=False))
        # A view would leave the work undone.
        given = {each.untyped_storage().data_ptr() for each in inputs}
        outputs = (values[name].contiguous() for name in self._outputs)
        return [each.clone() if each.untyped_storage().data_ptr() in given else each for each in outputs]
