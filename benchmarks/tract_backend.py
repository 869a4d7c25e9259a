"""tract, from the PyPI package of that name, behind ONNX's backend API: `module:benchmarks.tract_backend`."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tract  # type: ignore[import-not-found, import-untyped, unused-ignore]

os.environ["RUST_BACKTRACE"] = "0"  # else each error is slow, and its message long

__version__ = tract.version()


class TractModel:
    """A prepared model. It is compiled for the shapes of its inputs, as tract's users do."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._compiled: dict[object, Any] = {}

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        if not all(isinstance(value, np.ndarray | np.generic) for value in inputs):
            raise NotImplementedError("tract takes only tensors.")
        arrays = [np.array(value, order="C") for value in inputs]
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._compiled:
            self._compiled[shapes] = self._compile(arrays)
        return [_as_array(output) for output in self._compiled[shapes].run(arrays)]

    def _compile(self, arrays: Sequence[Any]) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.onnx")
            onnx.save(_with_shapes(self._model, arrays), file)
            try:
                return tract.onnx().load(file).into_model().into_runnable()
            except tract.TractError as error:
                if "Unimplemented(" in str(error):
                    raise NotImplementedError(str(error)) from error
                raise


def _as_array(tensor: Any) -> Any:
    try:
        return tensor.to_numpy()
    except tract.TractError as error:
        if "TDim" not in str(error):
            raise
    # tract keeps sizes in a type of its own, which its API does not hand out.
    return tensor.convert_to(tract.DatumType.I64).to_numpy()


def _with_shapes(model: onnx.ModelProto, arrays: Sequence[Any]) -> onnx.ModelProto:
    """Returns a copy that states only its inputs' shapes, since tract cannot unify a size with a name."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    held = {tensor.name for tensor in graph.initializer}
    for info, array in zip((info for info in graph.input if info.name not in held), arrays, strict=True):
        info.type.CopyFrom(onnx.helper.make_tensor_type_proto(info.type.tensor_type.elem_type, array.shape))
    graph.ClearField("value_info")
    for info in graph.output:
        if any(not size.HasField("dim_value") for size in info.type.tensor_type.shape.dim):
            info.type.tensor_type.ClearField("shape")
    return copy


def prepare(model: onnx.ModelProto, device: str = "CPU") -> TractModel:
    return TractModel(model)


def supports_device(device: str) -> bool:
    return device == "CPU"
