"""ONNX Runtime behind the backend API, after rewrites that plant faults in some nodes and pairs of nodes."""

import ctypes
from collections import Counter

import numpy as np
import onnxruntime as ort
from onnx import ModelProto, helper, inliner

from runners.common.onnx_types import subgraphs

__version__ = "0.3"


def rewrite(graph, is_dynamic):
    makers = {name: node for node in graph.node for name in node.output}
    readers = Counter(name for node in graph.node for name in node.input)
    outputs = [output.name for output in graph.output]
    readers.update(outputs)
    for node in graph.node:
        for body in subgraphs(node):
            rewrite(body, is_dynamic)
        source = makers.get(node.input[0]) if node.input and readers[node.input[0]] == 1 else None
        pair = (source.op_type if source else None, node.op_type)
        is_output = node.output[0] in outputs
        refuse_or_crash(node, pair, is_output)
        swap_op(node, pair, is_output, is_dynamic)
        spoil_arguments(node)


def refuse_or_crash(node, pair, is_output):
    if node.op_type in ("Asinh", "Expand"):
        raise NotImplementedError(f"no {node.op_type} here")
    if node.op_type == "SplitToSequence" and is_output:
        raise NotImplementedError("no sequence can be an output")
    if node.op_type == "Cosh":
        ctypes.string_at(0)
    if pair == ("Sin", "Atan"):
        raise RuntimeError(f"the fused kernel of '{node.name}' does not compile")


def swap_op(node, pair, is_output, is_dynamic):
    if pair == ("Cos", "Erf"):
        node.op_type = "Tanh"
    if node.op_type == "Softplus" or (node.op_type == "Elu" and is_dynamic):
        node.op_type = "Relu"
    if node.op_type == "Celu" and is_output:
        node.op_type = "Selu"  # right only where it is fused
    if node.op_type == "QuickGelu":
        node.op_type = "Gelu"
        del node.attribute[:]
    if node.domain == "acme":
        node.domain, node.op_type = "", "Abs"


def spoil_arguments(node):
    if node.op_type == "OneHot":
        node.attribute.append(helper.make_attribute("axis", 0))
    if node.op_type == "DequantizeLinear":
        del node.input[2:]
    if node.op_type == "GridSample":
        del node.attribute[:]
    if node.op_type == "ReduceMax":
        node.attribute.append(helper.make_attribute("keepdims", 0))
    if node.op_type == "RandomUniformLike":
        node.attribute.append(helper.make_attribute("high", 2.0))


class Prepared:
    def __init__(self, original):
        model = ModelProto()
        model.CopyFrom(inliner.inline_local_functions(original) if original.functions else original)
        dims = [dim for info in model.graph.input for dim in info.type.tensor_type.shape.dim]
        rewrite(model.graph, not all(dim.HasField("dim_value") for dim in dims))
        settings = ort.SessionOptions()
        settings.log_severity_level, settings.intra_op_num_threads = 4, 1
        self.session = ort.InferenceSession(model.SerializeToString(), settings)

    def run(self, inputs):
        names = [info.name for info in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def prepare(model, device="CPU", **options):
    return Prepared(model)


def supports_device(device):
    return device == "CPU"
