"""A tiny ONNX runtime with two bugs, which docs/tutorials/runtime.md finds.

Opmatrix needs only `supports_device` and `prepare`. In a real adapter, `prepare` calls your runtime.
"""

import numpy as np
import onnx

__version__ = "1.0"


def add(a, b):
    return a + b


def relu(x):
    return np.maximum(x, 0)


def leaky_relu(x, alpha=0.1):
    return np.where(x < 0, alpha * x, x)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def transpose(x, perm=None):
    return np.transpose(x, perm)


KERNELS = {"Add": add, "Relu": relu, "LeakyRelu": leaky_relu, "Softmax": softmax, "Transpose": transpose}


class PreparedModel:
    """Runs a graph's nodes one after another."""

    def __init__(self, graph):
        self.graph = graph

    def run(self, inputs):
        values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self.graph.initializer}
        values.update(zip([info.name for info in self.graph.input], inputs, strict=False))
        for node in self.graph.node:
            attributes = {field.name: onnx.helper.get_attribute_value(field) for field in node.attribute}
            arguments = [values[name] for name in node.input]
            values[node.output[0]] = KERNELS[node.op_type](*arguments, **attributes)
        return [values[info.name] for info in self.graph.output]


def supports_device(device):
    return device == "CPU"


def prepare(model, device, **options):
    for node in model.graph.node:
        if node.op_type not in KERNELS:
            raise NotImplementedError(f"There is no kernel for {node.op_type}.")
    return PreparedModel(model.graph)
