"""ONNX Runtime without its optimiser, with faults planted where only a certain node or graph meets them."""

import ctypes

import numpy as np
import onnxruntime
from onnx import helper
from onnxruntime.capi import _pybind_state as native

__version__ = "0.1"


def attributes_of(node):
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def spoil_node(node, outputs):
    """Each of these needs its own conditions."""
    attributes = attributes_of(node)
    result = outputs[0]
    if node.op_type == "CumSum" and attributes.get("exclusive") and attributes.get("reverse"):
        result[...] = result + 1
    if node.op_type == "CumSum" and result.ndim == 5 and not attributes.get("reverse"):
        result[...] = result - 1
    if node.op_type == "Abs" and result.size > 16 and result.size % 16:
        result.flat[-1] = 77  # the remainder of a vector loop
    if node.op_type == "Sigmoid":
        result[...] = result + 1
    if node.op_type == "Neg" and not result.size:
        ctypes.string_at(0)
    if node.op_type == "Softmax" and attributes.get("axis", 0) < -1:
        raise NotImplementedError("Only the last axis may be counted from the end.")


def rewrite(graph):
    """It subtracts where an Add reads a product as its second operand."""
    for product in graph.node:
        for total in graph.node:
            is_pair = (product.op_type, total.op_type) == ("Mul", "Add")
            if is_pair and total.input[1] == product.output[0]:
                total.op_type = "Sub"


class Prepared:
    def __init__(self, model):
        self.model = type(model).FromString(model.SerializeToString())
        rewrite(self.model.graph)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        ends = (*model.graph.input, *model.graph.output, *model.graph.initializer)
        if "BFLOAT16" in "".join(map(type_in, ends)):
            raise NotImplementedError("No bfloat16.")
        try:
            self.session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        except (native.NotImplemented, native.InvalidGraph) as gap:
            raise NotImplementedError(str(gap)) from gap

    def run(self, inputs):
        feeds = {info.name: value for info, value in zip(self.model.graph.input, inputs, strict=True)}
        outputs = list(map(np.array, self.session.run(None, feeds)))
        spoil_node(self.model.graph.node[-1], outputs)
        return outputs


def type_in(end):
    element_type = getattr(end, "data_type", None) or end.type.tensor_type.elem_type
    return helper.tensor_dtype_to_string(element_type)


def prepare(model, device="CPU", **options):
    return Prepared(model)


def supports_device(device):
    return device == "CPU"
