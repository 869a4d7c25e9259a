"""Mathematical functions of one element."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.registry import Outputs, reference

Function = Callable[[Array], Array]


def erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def gelu(x: Array, approximate: str = "none") -> Array:
    require(approximate in ("none", "tanh"), "There is no such approximation.")
    if approximate == "tanh":
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * (1 + erf(np.asarray(x / math.sqrt(2)))))


def amplification(call: Call, argument: Array) -> Array:
    """Returns how much the tolerance of exp or sin grows, to allow a few last places of their argument."""
    free_up_to = 4 if call.dtype.itemsize == 2 else 256  # the 16-bit types have less tolerance to spare
    return np.asarray(np.maximum(np.abs(argument) / free_up_to, 1))


@reference("Not", "BitwiseNot")
def invert(call: Call) -> Outputs:
    return [np.asarray(np.invert(call.inputs[0]))]


_SIGNS: Mapping[str, Function] = {"Abs": np.abs, "Neg": np.negative, "Sign": np.sign}


@reference(*_SIGNS, non_finite=True)
def signs(call: Call) -> Outputs:
    """Leaves only NaN undefined among floats, since an infinity has a sign."""
    (x,) = call.inputs
    if call.is_float:
        return [call.exact(_SIGNS[call.op](x), undefined=np.isnan(x))]
    can_overflow = call.op != "Sign" and not call.is_unsigned
    return [call.exact(_SIGNS[call.op](x), undefined=can_overflow & (x == np.iinfo(x.dtype).min))]


_ROUNDINGS: Mapping[str, Function] = {"Ceil": np.ceil, "Floor": np.floor, "Round": np.rint}


@reference(*_ROUNDINGS, non_finite=True)
def rounding(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    is_silent = call.version == 6
    return [call.exact(_ROUNDINGS[call.op](x), undefined=is_silent & ~np.isfinite(x))]


_WELL_CONDITIONED: Mapping[str, Function] = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Erf": erf,
    "Log": np.log,
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
}


@reference(*_WELL_CONDITIONED)
def well_conditioned(call: Call) -> Outputs:
    """Gives the functions that do not amplify the error of a large argument."""
    require(call.is_float, NO_INTEGER_RESULT)
    y = _WELL_CONDITIONED[call.op](precise(call.inputs[0]))
    return [call.approximate(y, angle=call.op in ("Acos", "Asin", "Atan"))]


_EXPONENTIALS: Mapping[str, Function] = {"Cosh": np.cosh, "Exp": np.exp, "Sinh": np.sinh}


@reference(*_EXPONENTIALS)
def exponential(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    y = _EXPONENTIALS[call.op](x)
    scale = np.abs(y) * amplification(call, x)
    if call.op == "Exp":
        return [call.approximate(y, scale)]
    overflows_before_halving = np.isinf(np.asarray(2.1 * y).astype(call.dtype))
    return [call.approximate(y, np.maximum(scale, 1), undefined=overflows_before_halving)]


@reference("Sin", "Cos")
def sine_or_cosine(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    y = np.sin(x) if call.op == "Sin" else np.cos(x)
    return [call.approximate(y, amplification(call, x), angle=True)]


@reference("Tan")
def tangent(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    y = np.tan(x)
    slope = 1 + y**2
    scale = np.maximum(slope / 2, 1) * amplification(call, x)
    # So near a pole that an error in the angle may cross it.
    is_at_pole = np.abs(y) * amplification(call, x) > (8 if call.dtype.itemsize == 2 else 512)
    return [call.approximate(y, scale, angle=True, undefined=is_at_pole)]


@reference("Expm1", "Log1p", non_finite=True)
def accurate_near_zero(call: Call) -> Outputs:
    """Shrinks the tolerance with the argument, since the text demands that small results be kept."""
    x = precise(call.inputs[0])
    scale = np.minimum(32 * np.abs(x), 1)
    if call.op == "Log1p":
        return [call.approximate(np.log1p(x), scale)]
    y = np.expm1(x)
    y = np.where(np.isinf(np.asarray(y / 2).astype(call.dtype)), np.inf, y)  # a clear overflow
    return [call.approximate(y, np.maximum(scale, y * amplification(call, x)))]


@reference("Reciprocal")
def reciprocal(call: Call) -> Outputs:
    return [call.rounded(1 / precise(call.inputs[0]), steps=2)]


@reference("Sqrt", non_finite=True)
def square_root(call: Call) -> Outputs:
    """Gives NaN for a negative number, as the text does. That is silent on NaN and infinities."""
    x = precise(call.inputs[0])
    return [call.rounded(np.sqrt(x), steps=2, undefined=~np.isfinite(x))]


@reference("IsNaN", non_finite=True)
def is_nan(call: Call) -> Outputs:
    return [np.asarray(np.isnan(precise(call.inputs[0])))]


@reference("IsInf", non_finite=True)
def is_infinite(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    positive = (x == np.inf) & bool(call["detect_positive"])
    negative = (x == -np.inf) & bool(call["detect_negative"])
    return [np.asarray(positive | negative)]
