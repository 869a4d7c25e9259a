"""A correct backend, but for the one fault that its option `fault` names."""

import os
import types

import numpy as np
import psutil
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


def raced(result):
    """Adds one to a random hundredth of the elements."""
    return result + (rng.random(result.shape) < 0.01).astype(result.dtype)


def nudged(result, by):
    return np.nextafter(result, np.inf) if by else result


def is_started_by_its_like():
    """True in a reproduction's second process, and not in its first."""
    return any(word.endswith("reproduce.py") for word in psutil.Process().parent().cmdline())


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
    "race": {"Abs": lambda result, x: raced(result) if x.size > 999 else result},
    "jitter": {"Exp": lambda result, x: nudged(result, x.size > 999 and rng.integers(2))},
    "process": {"Exp": lambda result, x: nudged(result, is_started_by_its_like())},
    "threads": {"Exp": lambda result, x: nudged(result, os.environ.get("OMP_NUM_THREADS") == "1")},
    "dropped remainder": {
        "ReduceMax": lambda result, x, *axes: (
            x[:, :64].max(1, keepdims=True) if x.shape[-1:] == (67,) else result
        )
    },
    "cast through int8": {
        "Cast": lambda result, x: (
            x.astype(np.int8).astype(result.dtype) if result.dtype.kind in "iu" else result
        )
    },
    "uint8 as int8": {
        "MatMulInteger": lambda result, a, b, *zeros: (
            (a.view(np.int8).astype(np.int32) - 2) @ (b.astype(np.int32) - 1)
        )
    },
    "sequential sum": {
        "ReduceSumSquare": lambda result, x, *axes: (
            result if axes else np.cumsum(x * x)[-1].reshape(result.shape)
        )
    },
    "changed input": {"Abs": changing_the_input},
    "narrowed integer": {
        "Add": lambda result, a, b: result.astype(np.int32).astype(a.dtype) if a.dtype == np.int64 else result
    },
}


class Prepared:
    def __init__(self, model, fault):
        self.model = model
        self.is_stale = fault == "stale"
        self.first = None
        self.fault = FAULTS.get(fault, {}).get(" ".join(node.op_type for node in model.graph.node))

    def run(self, inputs):
        feeds = {info.name: value for info, value in zip(self.model.graph.input, inputs, strict=True)}
        constants = map(numpy_helper.to_array, self.model.graph.initializer)
        with np.errstate(all="ignore"):
            (result,) = ReferenceEvaluator(self.model).run(None, feeds)
            outputs = [np.asarray(self.fault(result, *inputs, *constants)) if self.fault else result]
        self.first = self.first or outputs
        return self.first if self.is_stale else outputs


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
