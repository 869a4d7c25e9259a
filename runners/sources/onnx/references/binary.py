"""Functions of several tensors, element by element."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, float_info, is_float
from runners.sources.onnx.references.accuracy import WHOLE_IN_FLOAT32, precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import epsilon_of
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.unary import amplification

Binary = Callable[[Array, Array], Array]

_DIVIDES_BY_ZERO = "It divides by zero."


def is_power_of_two(values: Array) -> Array:
    """True for each power of two. Dividing by one, or multiplying by its reciprocal, rounds nothing."""
    return np.asarray(np.abs(np.frexp(values)[0]) == 0.5)


_ARITHMETIC: Mapping[str, Binary] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}


@reference(*_ARITHMETIC)
def arithmetic(call: Call) -> Outputs:
    left, right = map(precise, call.inputs)
    return [call.rounded(_ARITHMETIC[call.op](left, right))]


@reference("Div")
def divide(call: Call) -> Outputs:
    dividend, divisor = call.inputs
    require(np.all(divisor != 0), _DIVIDES_BY_ZERO)
    if call.is_float:
        # It may multiply by the reciprocal, which is then subnormal.
        is_huge = np.abs(precise(divisor)) > 1 / float(float_info(call.dtype).tiny)
        return [call.rounded(precise(dividend) / precise(divisor), undefined=is_huge)]
    if not call.is_unsigned:  # processors trap on it, so it is worse than one element without an answer
        require(not np.any((dividend == np.iinfo(call.dtype).min) & (divisor == -1)), "A quotient overflows.")
    return [np.asarray((dividend - np.fmod(dividend, divisor)) // divisor)]


@reference("Mod", non_finite=True)
def modulo(call: Call) -> Outputs:
    dividend, divisor = call.inputs
    truncates = call["fmod"]
    require(truncates in (0, 1), "fmod must be 0 or 1.")
    if call.version < 28:
        is_allowed = truncates == call.is_float or (call.version == 10 and truncates)
        require(is_allowed, "This version does not allow that fmod for the type.")
    if call.version == 10 or not call.is_float:
        require(np.all(divisor != 0), _DIVIDES_BY_ZERO)
        require(np.isfinite(dividend).all() and np.isfinite(divisor).all(), "An operand is not finite.")
    remainder: Binary = np.fmod if truncates else np.mod
    if not call.is_float:
        return [np.asarray(remainder(dividend, divisor))]
    return [_float_remainder(call, np.asarray(remainder(precise(dividend), precise(divisor))))]


def _float_remainder(call: Call, remainder: Array) -> Expected:
    """Expects the remainder, with room for subtracting a rounded product, unless nothing is rounded."""
    dividend, divisor = (np.abs(precise(operand)) for operand in call.inputs)
    if np.all(is_power_of_two(divisor) & (precise(remainder.astype(call.dtype)) == remainder)):
        return call.exact(remainder)
    # The versions before 28 name C's fmod, whose error does not grow with the quotient.
    cancelled = dividend if call.version >= 28 else np.minimum(dividend, 256 * divisor)
    margin = 4 * epsilon_of(call.dtype) * cancelled
    from_multiple = np.minimum(np.abs(remainder), divisor - np.abs(remainder))
    may_tip = (from_multiple > 0) & (from_multiple < margin)
    return call.rounded(remainder, scale=np.where(np.isfinite(cancelled), cancelled, 0), undefined=may_tip)


@reference("Pow")
def power(call: Call) -> Outputs:
    base, exponent = np.broadcast_arrays(*call.inputs)
    exponent = exponent.astype(np.float64)
    require(not np.any((base == 0) & (exponent < 0)), _DIVIDES_BY_ZERO)
    is_undefined = (base == 0) & (exponent == 0)
    if not call.is_float:
        return [_integer_power(call, base, exponent)]
    y = precise(base) ** exponent
    logarithm = np.log(np.where(y == 0, 1, np.abs(y)))  # it may be computed as the exponential of this
    return [call.approximate(y, np.abs(y) * amplification(call, logarithm), undefined=is_undefined)]


def _integer_power(call: Call, base: Array, exponent: Array) -> Expected:
    """Expects an integer's power. Zero to the power of zero is one here, as an empty product."""
    is_fraction = (exponent % 1 != 0) | ((exponent < 0) & (np.abs(base) != 1))
    is_too_high = np.abs(exponent) > 64
    is_undefined = is_fraction | is_too_high
    times = np.where(is_undefined, 0, np.abs(exponent)).astype(np.int64)
    y = np.asarray(precise(base) ** precise(times), object)
    if is_float(call.inputs[1].dtype):  # which may make it a floating operation
        is_undefined |= np.abs(y) > WHOLE_IN_FLOAT32
    return call.exact(y, undefined=is_undefined)


_BITWISE: Mapping[str, Binary] = {
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
}


@reference(*_BITWISE)
def bitwise(call: Call) -> Outputs:
    return [np.asarray(_BITWISE[call.op](*call.inputs))]


@reference("BitShift")
def shift(call: Call) -> Outputs:
    x, amount = call.inputs
    require(call["direction"] in ("LEFT", "RIGHT"), "There is no such direction.")
    is_beyond = (amount < 0) | (amount >= 8 * call.dtype.itemsize)
    amount = np.where(is_beyond, 0, amount)
    if call["direction"] == "LEFT":
        y = np.where(is_beyond, 0, x << amount)
        is_undefined = is_beyond | (y >> amount != x)
    else:
        sign_bits = np.where(x < 0, -1, 0).astype(call.dtype)
        y = np.where(is_beyond, sign_bits, x >> amount)
        is_undefined = is_beyond
    return [call.exact(y, undefined=is_undefined & (call.version < 28))]


_COMPARISONS: Mapping[str, Binary] = {
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
}


@reference(*_COMPARISONS, non_finite=True)
def comparison(call: Call) -> Outputs:
    """Compares any numbers but NaN, which the text gives no place in the order. Infinities have theirs."""
    require(not any(np.isnan(operand).any() for operand in call.inputs), "It compares NaN.")
    return [np.asarray(_COMPARISONS[call.op](*call.inputs))]


@reference("Max", "Min", non_finite=True)
def extreme(call: Call) -> Outputs:
    _require_shapes_to_fit(call)
    y = reduce(np.maximum if call.op == "Max" else np.minimum, call.inputs)
    return [call.exact(y, undefined=np.isnan(y))]


@reference("Sum", "Mean")
def total(call: Call) -> Outputs:
    _require_shapes_to_fit(call)
    terms = list(map(precise, call.inputs))
    magnitudes = reduce(np.add, map(np.abs, terms))
    count = len(terms) if call.op == "Mean" else 1
    overflows = magnitudes > float(float_info(call.dtype).max)
    return [call.summed(reduce(np.add, terms) / count, magnitudes / count, len(terms), undefined=overflows)]


def _require_shapes_to_fit(call: Call) -> None:
    shapes = {operand.shape for operand in call.inputs}
    require(len(shapes) == 1 or call.version >= 8, "Broadcasting came with version 8.")


@reference("Where", non_finite=True)
def where(call: Call) -> Outputs:
    condition, x, y = call.inputs
    return [np.where(condition, x, y)]
