"""Five NumPy kernels.

opmatrix run kernels:examples/numpy_kernels.py:fast --strict
"""

import numpy as np

import opmatrix

acme = opmatrix.Domain("com.acme.numpy")
FLOATS = ["float32", "float16"]


def one_matrix(draw):
    return [draw.tensor(draw.shape(2))]


def logits_and_axis(draw):
    return [draw.tensor(draw.shape(2), low=-8, high=8), draw.choice([0, 1])]


def two_matrices(draw):
    rows, inner, columns = draw.shape(3)
    return [draw.tensor((rows, inner)), draw.tensor((inner, columns))]


def weights_and_gradient(draw):
    shape = draw.shape(1)
    return [draw.tensor(shape), draw.tensor(shape), 0.125]


@acme.op(inputs=one_matrix, dtypes=FLOATS, determinism="Deterministic", side_effect="Pure", empty=True)
def row_sum(x):
    """The sum of each row."""
    return x.sum(-1)


@acme.op(inputs=one_matrix, determinism="Deterministic", side_effect="Pure")
def row_max(x):
    """The largest element of each row, and where it is."""
    return x.max(-1), x.argmax(-1)


@acme.op(inputs=logits_and_axis, dtypes=FLOATS, side_effect="Pure", cost_hint="Medium")
def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


@acme.op(inputs=two_matrices, determinism="DeterministicModuloRounding", cost_hint="Expensive")
def matmul(a, b):
    return a @ b


@acme.op(inputs=weights_and_gradient, side_effect="WritesMemory", writes="weights", cost_hint="Cheap")
def descend(weights, gradient, rate):
    """One step of gradient descent, in place."""
    weights -= rate * gradient


fast = acme.backend("acme-numpy", version="1.0")


@fast.kernel("row_sum")
def fast_row_sum(x):
    return x.sum(-1, dtype=np.float32).astype(x.dtype)


@fast.kernel("row_max")
def fast_row_max(x):
    places = x.argmax(-1)
    return np.take_along_axis(x, places[:, None], -1)[:, 0], places.astype(np.int32)


@fast.kernel("softmax")
def fast_softmax(x, axis):
    powers = np.exp(x.astype(np.float32) - x.max(axis, keepdims=True))
    return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)


@fast.kernel("matmul")
def fast_matmul(a, b):
    return a @ b


@fast.kernel("descend")
def fast_descend(weights, gradient, rate):
    weights -= np.float32(rate) * gradient
