"""The models of `model_verdicts`: real ones, and copies under other opsets and in other float types."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper, numpy_helper, version_converter

from runners.backends import silence_telemetry

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
OPSETS = (13, 17, 21, 25)


def light_models() -> dict[str, Path]:
    """Returns the files of the models that come with the onnx package, by name."""
    return {file.stem.removeprefix("light_"): file for file in sorted(LIGHT.glob("*.onnx"))}


def copies(model: ModelProto) -> Iterator[tuple[str, ModelProto]]:
    """Yields the model, and its copies under later opsets and in other float types, each with a label."""
    own_opset = next(imported.version for imported in model.opset_import if not imported.domain)
    yield "as it is", model
    for opset in OPSETS:
        if opset <= own_opset:
            continue
        with suppress(RuntimeError, onnx.checker.ValidationError):  # ONNX's converter lacks some steps
            yield f"opset {opset}", version_converter.convert_version(model, opset)
    for dtype in ("float16", "float64"):
        copy = retyped(model, dtype)
        with suppress(onnx.shape_inference.InferenceError):  # some ops take only float32
            yield dtype, onnx.shape_inference.infer_shapes(copy, check_type=True, strict_mode=True)


def retyped(model: ModelProto, dtype: str) -> ModelProto:
    """Returns a copy with `dtype` in place of float32."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    copy = ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    largest = np.finfo(np.float16 if dtype == "float16" else np.float32).max
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == TensorProto.FLOAT:
            values = np.clip(numpy_helper.to_array(tensor), -largest, largest).astype(dtype)
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(values), tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = element
    for info in (*graph.input, *graph.output, *graph.value_info):
        if info.type.tensor_type.elem_type == TensorProto.FLOAT:
            info.type.tensor_type.elem_type = element
    return copy


def fuse(source: Path, target: Path) -> None:
    """Writes a copy whose nodes ONNX Runtime's own optimiser has fused into com.microsoft ops."""
    silence_telemetry()
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    ort.InferenceSession(source, options)
