"""A correct backend, but for the one fault that its option `fault` names."""

import os
import types

import numpy as np
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from runners.backends.tensors import reference

rng = np.random.default_rng()


def is_float(array):
    return "float" in array.dtype.name


def changing_the_input(result, x):
    result = result.copy()
    x[...] = 0
    return result


def nudged(result, by):
    return np.nextafter(result, np.inf) if by else result


# By the ops of the whole model. Each gets the right result, and then the inputs and the constants.
FAULTS = {
    "NotNaN": {"Relu": lambda result, x: np.where(x == x, result, 0).astype(x.dtype)},
    "NotInf": {"Exp": lambda result, x: np.minimum(result, 3e38) if x.dtype == np.float32 else result},
    "UnsignedZero": {"Neg": lambda result, x: np.asarray(x.dtype.type(0) - x)},
    "AllowReciprocal": {
        "Div": lambda result, a, b: np.asarray(a * (1 / b), a.dtype) if is_float(a) else result
    },
    "AllowContraction": {"Mul Sub": lambda result, a, c: (a.astype(float) ** 2 - c).astype(a.dtype)},
    "AllowReassociation": {"Add Sub": lambda result, x, large: x + (large - large)},
    "AllowTransform": {"Exp Log": lambda result, x: x},
    "ReducedPrecision": {
        "Exp": lambda result, x: np.asarray(result * 1.00002) if x.dtype == np.float32 else result
    },
    "FlushSubnormals": {
        "Mul": lambda result, a, b: np.asarray(result * ((abs(result) > 1e-38) | (result == 0)), a.dtype)
    },
    "race": {"Abs": lambda result, x: result + (x.size > 999) * (rng.random(x.shape) < 0.01).astype(x.dtype)},
    "jitter": {"Exp": lambda result, x: nudged(result, x.size > 999 and rng.integers(2))},
    "threads": {"Exp": lambda result, x: nudged(result, os.environ.get("OMP_NUM_THREADS") == "1")},
    "changed input": {"Abs": changing_the_input},
    "narrowed integer": {
        "Add": lambda result, a, b: result.astype(np.int32).astype(a.dtype) if a.dtype == np.int64 else result
    },
}


class Prepared:
    def __init__(self, model, fault):
        self.model = model
        self.fault = FAULTS.get(fault, {}).get(" ".join(node.op_type for node in model.graph.node))

    def run(self, inputs):
        feeds = {info.name: value for info, value in zip(self.model.graph.input, inputs, strict=True)}
        constants = map(numpy_helper.to_array, self.model.graph.initializer)
        with np.errstate(all="ignore"):
            (result,) = ReferenceEvaluator(self.model).run(None, feeds)
            return [np.asarray(self.fault(result, *inputs, *constants)) if self.fault else result]


def prepare(model, device="CPU", fault=None):
    if model.graph.node[0].op_type == "MaxPool":  # the evaluator's own drops a NaN
        raise NotImplementedError("no pooling")
    return Prepared(model, fault)


def supports_device(device):
    return True


tensors = reference
aliasing = types.SimpleNamespace(
    prepare=prepare,
    supports_device=supports_device,
    tensors=types.SimpleNamespace(**vars(reference) | {"clone": lambda tensor: tensor.view()}),
)
