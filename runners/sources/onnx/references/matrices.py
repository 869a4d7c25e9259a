"""Matrix products, and the determinant."""

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import WHOLE_IN_FLOAT32, precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.error_bounds import sum_error, with_room
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import require_broadcast


def _product(left: Array, right: Array) -> tuple[Array, Array]:
    """Returns the matrix product, and the product of the absolute values."""
    left, right = precise(left), precise(right)
    return np.asarray(left @ right, left.dtype), np.asarray(np.abs(left) @ np.abs(right), left.dtype)


@reference("MatMul")
def matmul(call: Call) -> Outputs:
    left, right = call.inputs
    require(left.ndim and right.ndim, "A scalar is no matrix.")
    return [call.summed(*_product(left, right), left.shape[-1])]


@reference("Gemm", non_finite=True)
def gemm(call: Call) -> Outputs:
    left, right, alpha, beta = call["A"], call["B"], call["alpha"], call["beta"]
    require(left.ndim == 2 or (left.ndim and call.version >= 29), "A must be a matrix.")
    require(right.ndim == 2, "B must be a matrix.")
    bias = call["C"] if call.version < 11 else call.get("C", np.zeros((), call.dtype))
    if call.version >= 29 and beta == 0:
        bias = np.zeros_like(bias)
    if call.is_float:
        require(all(np.isfinite(operand).all() for operand in (left, right, bias)), "A value is not finite.")
    else:
        require(alpha.is_integer() and beta.is_integer(), NO_INTEGER_RESULT)
        require(min(alpha, beta) >= 0 or not call.is_unsigned, NO_INTEGER_RESULT)
        alpha, beta = int(alpha), int(beta)
    if call["transA"] and left.ndim > 1:
        left = left.swapaxes(-1, -2)
    product, sizes = _product(left, right.T if call["transB"] else right)
    require_broadcast(bias, product.shape)
    values = alpha * product + beta * precise(bias)
    magnitudes = abs(alpha) * sizes + np.abs(beta * precise(bias))
    undefined: Array | bool = False
    if call.is_float and abs(alpha) < 1:  # the product may overflow before it is scaled
        undefined = np.isinf(sum_error(call.dtype, sizes, 1))
    elif not call.is_float and (alpha, beta) != (1, 1):  # the factors are floats, so the sum may be one
        undefined = np.asarray(magnitudes > WHOLE_IN_FLOAT32, bool)
    return [call.summed(values, magnitudes, left.shape[-1] + 1, undefined=undefined)]


@reference("GroupedMatMul")
def grouped_matmul(call: Call) -> Outputs:
    tokens, weights, groups, bias = call.padded_inputs(4)
    require((tokens.ndim, weights.ndim, groups.ndim) == (2, 3, 2), "An input has the wrong rank.")
    weights = weights.swapaxes(1, 2) if call["transB"] else weights
    group_count, terms, width = weights.shape
    require(tokens.shape == (len(groups), terms), "The tokens do not fit the weights or the indices.")
    require(((groups >= 0) & (groups < group_count)).all(), "A group is out of range.")
    require(bias is None or bias.shape == (group_count, width), "The bias has the wrong shape.")
    values, magnitudes = precise(np.zeros((2, *groups.shape, width), call.dtype))
    for group in np.unique(groups):
        rows, selections = np.nonzero(groups == group)
        values[rows, selections], magnitudes[rows, selections] = _product(tokens[rows], weights[group])
    if bias is not None:
        values += precise(bias)[groups]
        magnitudes += np.abs(precise(bias))[groups]
    return [call.summed(values, magnitudes, terms)]


@reference("Det")
def determinant(call: Call) -> Outputs:
    matrices = call["X"].astype(np.float64)
    require(matrices.ndim >= 2 and matrices.shape[-1] == matrices.shape[-2] > 0, "It needs square matrices.")
    # Hadamard's bound, by rows and by columns, is the size of the terms that cancel in a determinant.
    by_rows, by_columns = (np.linalg.norm(matrices, axis=axis).prod(-1) for axis in (-1, -2))
    bound = np.maximum(by_rows, by_columns)
    expected = call.approximate(np.linalg.det(matrices), np.minimum(by_rows, by_columns))
    return [with_room(expected, sum_error(call.dtype, bound, matrices.shape[-1]))]
