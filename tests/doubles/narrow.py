"""ONNX Runtime's CPU, made to compute float32 as a narrower type would. `bug` adds a real fault to that."""

import types

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

PRODUCTS = ("MatMul", "Gemm", "Conv", "ConvTranspose")


def rounded(array, dtype):
    if not isinstance(array, np.ndarray) or array.dtype != np.float32:
        return array
    if dtype == "tfloat32":
        return np.asarray((array.view(np.uint32) + 0x1000) & 0xFFFFE000, np.uint32).view(np.float32)
    with np.errstate(over="ignore"):
        return array.astype(getattr(ml_dtypes, dtype, dtype)).astype(np.float32)


class Prepared:
    def __init__(self, model, dtype, bug):
        model = onnx.ModelProto.FromString(model.SerializeToString())
        graph = model.graph
        node = model.graph.node[0]
        self.dtype, self.bug = dtype, bug
        self.rounded_names = {value.name for value in (*graph.input, *graph.initializer)}
        if dtype == "tfloat32":
            self.rounded_names = set(node.input[:2]) if node.op_type in PRODUCTS else set()
        for tensor in graph.initializer:
            array = self.taken(tensor.name, numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
        self.session = onnxruntime.InferenceSession(model.SerializeToString())

    def taken(self, name, value):
        return rounded(value, self.dtype) if name in self.rounded_names else value

    def run(self, inputs):
        names = [info.name for info in self.session.get_inputs()]
        feeds = {name: self.taken(name, value) for name, value in zip(names, inputs, strict=True)}
        outputs = self.session.run(None, feeds)
        if self.bug:
            outputs[0].flat[-1] = outputs[0].flat[0]
        return outputs if self.dtype == "tfloat32" else [rounded(output, self.dtype) for output in outputs]


def prepare(model, device="CPU", dtype="tfloat32", bug=""):
    return Prepared(model, dtype, bug)


def supports_device(device):
    return True


npu = types.SimpleNamespace(
    prepare=lambda model, device, bug="": Prepared(model, "float16", bug),
    supports_device=supports_device,
    narrow_floats=["float16"],
)
