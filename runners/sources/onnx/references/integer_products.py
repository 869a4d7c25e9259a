"""Matrix products and convolutions of quantised tensors."""

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.references.binary import is_power_of_two
from runners.sources.onnx.references.call import Call, require, require_reference
from runners.sources.onnx.references.quantisation import is_held_by, quantised, quotient_slack
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.windows import convolve

_ROWS, _COLUMNS = -2, -1


def _whole_tensor(parameter: Array | None) -> Array:
    """Returns a scalar scale or zero point as float64, which holds every sum here and multiplies fast."""
    if parameter is None:
        return np.zeros(())
    require(not parameter.ndim, "A scale or a zero point must be a scalar here.")
    return parameter.astype(np.float64)


def _per_line(parameter: Array | None, matrix: Array, lines: int) -> Array:
    """Shapes a scale or a zero point, which may have a value for each row or column, to fit the matrix."""
    if parameter is None or not parameter.ndim:
        return _whole_tensor(parameter)
    require(matrix.ndim >= 2, "A vector has one scale and one zero point.")
    shape = list(matrix.shape)
    shape[_COLUMNS if lines == _ROWS else _ROWS] = 1
    is_vector = matrix.ndim == 2 and parameter.shape == (shape[lines],)
    require(is_vector or parameter.shape == tuple(shape), "A scale or a zero point does not fit its matrix.")
    return parameter.astype(np.float64).reshape(shape)


def _per_feature_map(parameter: Array | None, w: Array) -> Array:
    """Shapes a parameter, which may have a value for each feature map, to fit one image of the output."""
    if parameter is None or not parameter.ndim:
        return _whole_tensor(parameter)
    require(parameter.shape == w.shape[:1], "There must be one value for each feature map.")
    return parameter.astype(np.float64).reshape(-1, *[1] * (w.ndim - 2))


def _matrix_totals(call: Call, a: Array, b: Array) -> Array:
    require_reference(a.dtype.kind in "iu" and b.dtype.kind in "iu", "8-bit floats here")
    left = a - _per_line(call.get("a_zero_point"), a, _ROWS)
    right = b - _per_line(call.get("b_zero_point"), b, _COLUMNS)
    return np.asarray(left @ right)


def _convolution_totals(call: Call) -> Array:
    """Returns the convolution's sums. The padding is of real zeros, so the zero point is subtracted first."""
    x, w = call["x"], call["w"]
    w_zero = _per_feature_map(call.get("w_zero_point"), w)[..., None]
    return convolve(call, x - _whole_tensor(call.get("x_zero_point")), w - w_zero)


def _as_int32(totals: Array) -> Array:
    require(np.all(np.abs(totals) < 2**31), "A sum overflows.")
    return totals.astype(np.int32)


def _requantised(call: Call, totals: Array, left_scale: Array, right_scale: Array) -> Expected:
    """Expects the sums, scaled and quantised to the output's type."""
    y_scale, y_zero = _whole_tensor(call["y_scale"]), _whole_tensor(call["y_zero_point"])
    target, precision = call["y_zero_point"].dtype, call["y_scale"].dtype
    require_reference(target.kind in "iu", "8-bit floats here")
    require(y_scale != 0, "It divides by zero.")
    quotient = np.asarray(_as_int32(totals) * left_scale * right_scale / y_scale)
    is_exact = is_power_of_two(left_scale) & is_power_of_two(right_scale) & is_power_of_two(y_scale)
    slack = quotient_slack(quotient, y_zero, precision, is_exact & is_held_by(totals, precision))
    if call.op == "QLinearConv":  # whose text names no rule for ties
        slack = np.maximum(slack, 1e-6)
    return quantised(quotient, slack, y_zero, target)


def _require_pairs(call: Call, *operands: str) -> None:
    """Requires each operand's scale and zero point to have the same shape."""
    for name in operands:
        is_alike = call[f"{name}_scale"].shape == call[f"{name}_zero_point"].shape
        require(is_alike, "A scale and its zero point differ in shape.")


@reference("MatMulInteger")
def integer_matrix_product(call: Call) -> Outputs:
    return [_as_int32(_matrix_totals(call, call["A"], call["B"]))]


@reference("QLinearMatMul")
def quantised_matrix_product(call: Call) -> Outputs:
    a, b = call["a"], call["b"]
    _require_pairs(call, "a", "b")
    a_scale, b_scale = _per_line(call["a_scale"], a, _ROWS), _per_line(call["b_scale"], b, _COLUMNS)
    is_per_tensor = not a_scale.ndim and not b_scale.ndim
    require(is_per_tensor or min(a.ndim, b.ndim) >= 2, "A product with a vector has one scale.")
    return [_requantised(call, _matrix_totals(call, a, b), a_scale, b_scale)]


@reference("ConvInteger")
def integer_convolution(call: Call) -> Outputs:
    return [_as_int32(_convolution_totals(call))]


@reference("QLinearConv")
def quantised_convolution(call: Call) -> Outputs:
    w = call["w"]
    bias = call.get("B")
    _require_pairs(call, "x", "w")
    require(bias is None or bias.ndim == 1, "The bias must be a vector.")
    totals = _convolution_totals(call) + _per_feature_map(bias, w)
    return [_requantised(call, totals, _whole_tensor(call["x_scale"]), _per_feature_map(call["w_scale"], w))]
