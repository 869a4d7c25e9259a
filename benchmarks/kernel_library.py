"""Twenty NumPy kernels in three types, for `benchmarks.kernel_speed`."""

from collections.abc import Callable
from typing import Any

import numpy as np

import opmatrix
from opmatrix import Draw

domain = opmatrix.Domain("benchmark.numpy")
fast = domain.backend("benchmark-numpy")


def one_matrix(draw: Draw) -> list[Any]:
    return [draw.tensor(draw.shape(2))]


def two_matrices(draw: Draw) -> list[Any]:
    shape = draw.shape(2)
    return [draw.tensor(shape), draw.tensor(shape)]


def factors(draw: Draw) -> list[Any]:
    rows, inner, columns = draw.shape(3)
    return [draw.tensor((rows, inner)), draw.tensor((inner, columns))]


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def in_float32(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a kernel that computes the formula in float32 or wider, and rounds to its inputs' type."""

    def kernel(*tensors: Any) -> Any:
        wide = [tensor.astype(np.promote_types(tensor.dtype, np.float32), copy=False) for tensor in tensors]
        return formula(*wide).astype(tensors[0].dtype, copy=False)

    return kernel


FORMULAS: dict[Callable[[Draw], list[Any]], dict[str, Callable[..., Any]]] = {
    one_matrix: {
        "relu": lambda x: np.maximum(x, 0),
        "exp": np.exp,
        "tanh": np.tanh,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "silu": lambda x: x / (1 + np.exp(-x)),
        "gelu": lambda x: 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))),
        "transpose": lambda x: x.T.copy(),
        "row_sum": lambda x: x.sum(-1),
        "row_mean": lambda x: x.mean(-1),
        "row_max": lambda x: x.max(-1),
        "cumsum": lambda x: x.cumsum(-1),
        "softmax": softmax,
        "logsumexp": lambda x: np.log(np.exp(x).sum(-1)),
        "rms_norm": lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5),
        "layer_norm": lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5),
    },
    two_matrices: {
        "add": np.add,
        "multiply": np.multiply,
        "row_dot": lambda x, y: (x * y).sum(-1),
        "squared_error": lambda x, y: ((x - y) ** 2).mean(-1),
    },
    factors: {"matmul": np.matmul},
}

for inputs, formulas in FORMULAS.items():
    for name, formula in formulas.items():
        domain.op(name=name, inputs=inputs, dtypes=["float32", "float16", "float64"])(formula)
        fast.kernel(name)(in_float32(formula))
