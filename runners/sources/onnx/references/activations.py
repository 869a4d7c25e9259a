"""Activations, and Clip. Where a function body passes NaN through a comparison, that gives its answer."""

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array, float_info
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.registry import Outputs, reference
from runners.sources.onnx.references.sizes import require_broadcast
from runners.sources.onnx.references.unary import gelu, sigmoid

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@reference("Relu", non_finite=True)
def relu(call: Call) -> Outputs:
    (x,) = call.inputs
    return [call.exact(np.maximum(x, np.zeros((), x.dtype)), undefined=np.isnan(x))]


@reference("LeakyRelu", non_finite=True)
def leaky_relu(call: Call) -> Outputs:
    alpha = call["alpha"]
    is_rounded = float(np.float16(alpha)) != alpha  # as 0.01 is, which a backend may hold with more digits
    return [_leaked(call, np.asarray(alpha), steps=2, single=is_rounded)]


@reference("PRelu", non_finite=True)
def parametric_relu(call: Call) -> Outputs:
    x, slope = call.inputs
    require_broadcast(slope, x.shape)
    require(np.isfinite(slope).all(), "A slope is not finite.")
    return [_leaked(call, precise(slope), steps=1, single=False)]


def _leaked(call: Call, slope: Array, *, steps: int, single: bool) -> Expected:
    """Expects the input with its negative elements multiplied by `slope`."""
    given = call.inputs[0]
    x = precise(given)
    y = np.where(x < 0, np.asarray(x * slope, x.dtype), x)
    has_body = call.version >= 16
    is_undefined = np.isinf(given) & (slope == 0)
    if not has_body:
        is_undefined = is_undefined | np.isnan(given)
    return call.rounded(y, steps, single=single, undefined=is_undefined)


@reference("Elu", "Selu", non_finite=True)
def exponential_unit(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    alpha = call["alpha"]
    gamma = call.get("gamma", 1)
    y = gamma * np.where(x < 0, alpha * np.expm1(x), x)
    is_undefined = np.isinf(x) & (alpha * gamma == 0)
    return [call.approximate(y, max(abs(alpha * gamma), 1), single=call.op == "Selu", undefined=is_undefined)]


@reference("Celu")
def continuous_unit(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    alpha = call["alpha"]
    require(alpha > 0, "The text and the function body disagree unless alpha is positive.")
    y = np.where(x < 0, alpha * np.expm1(x / alpha), x)
    # The function body divides by alpha first, which may overflow.
    scale = np.where(x > 0, np.maximum(x, 1) / min(alpha, 1), 0)
    return [call.approximate(y, np.maximum(scale, max(alpha, 1)))]


@reference("HardSigmoid")
def hard_sigmoid(call: Call) -> Outputs:
    y = np.clip(call["alpha"] * precise(call.inputs[0]) + call["beta"], 0, 1)
    return [call.approximate(y, max(abs(call["beta"]), 1), single=True)]


@reference("HardSwish")
def hard_swish(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    return [call.approximate(x * np.clip(x / 6 + 0.5, 0, 1), single=True)]


@reference("Softsign")
def softsign(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    return [call.rounded(x / (1 + np.abs(x)), steps=2)]


@reference("Softplus")
def softplus(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    # The first version has only a function body that overflows with exp(x).
    overflows = (call.version == 1) & (x > np.log(float(float_info(call.dtype).max)) - 0.1)
    return [call.approximate(np.logaddexp(x, 0), undefined=overflows)]


@reference("Gelu", "Mish", "Swish")
def self_gated(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    return [call.approximate(_self_gated(call, x), _gate_error(x), single=call.op == "Gelu")]


@reference("GeGLU", "SwiGLU")
def gated(call: Call) -> Outputs:
    gate, value = map(precise, call.inputs)
    require(gate.shape == value.shape, "A and B differ in shape.")
    scale = _gate_error(gate) * np.abs(value)
    return [call.approximate(_self_gated(call, gate) * value, scale, single=call.op == "GeGLU")]


def _self_gated(call: Call, x: Array) -> Array:
    if call.has("approximate"):
        return gelu(x, call["approximate"])
    gate = sigmoid(call["alpha"] * x) if call.has("alpha") else np.tanh(np.logaddexp(x, 0))
    return np.asarray(x * gate)


def _gate_error(x: Array) -> Array:
    """Returns the scale of a gate's error, which does not shrink near zero, and is multiplied by x."""
    return np.asarray(np.maximum(np.abs(x) / 4, 1))


@reference("ThresholdedRelu", non_finite=True)
def thresholded_relu(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    alpha = call["alpha"]
    return [call.exact(np.where(x > alpha, x, 0), undefined=_depends_on_rounding(call, x, alpha))]


@reference("Shrink", non_finite=True)
def shrink(call: Call) -> Outputs:
    x = precise(call.inputs[0])
    threshold = call["lambd"]
    bias = call["bias"]
    require(threshold >= 0, "Two of its rules apply where lambd is negative.")
    if not call.is_float:
        require(bias.is_integer(), NO_INTEGER_RESULT)
        require(bias >= 0 or not call.is_unsigned, "The bias does not fit the type.")
        bias = int(bias)
    raised, lowered = np.asarray(x + bias, x.dtype), np.asarray(x - bias, x.dtype)
    y = np.where(x < -threshold, raised, np.where(x > threshold, lowered, 0))
    is_undefined = call.is_float and _depends_on_rounding(call, np.abs(x), threshold)
    return [call.rounded(y, scale=abs(bias), undefined=is_undefined)]


def _depends_on_rounding(call: Call, x: Array, threshold: float) -> Array:
    """True where it matters whether the threshold is first rounded to the input's type, as in the body."""
    rounded = float(np.asarray(threshold).astype(call.dtype))
    return np.asarray((x > threshold) != (x > rounded))


@reference("Clip", non_finite=True)
def clip(call: Call) -> Outputs:
    x = call.inputs[0]
    low, high = _limit(call, "min"), _limit(call, "max")
    if low is not None and high is not None:
        require(low <= high or call.version >= 13, "It is not said what a min above the max does.")
    y = x if low is None else np.where(x < low, low, x)
    y = y if high is None else np.where(high < y, high, y)
    if not call.is_float:
        return [y]
    # By the text, a limit that is left out is the largest finite value. In the body it is no limit.
    largest = _LARGEST_FLOAT32 if call.version == 6 else float(float_info(call.dtype).max)
    is_undefined = ((low is None) & (precise(y) < -largest)) | ((high is None) & (precise(y) > largest))
    return [call.exact(y, undefined=is_undefined | np.isnan(x))]


def _limit(call: Call, name: str) -> Array | None:
    """Returns Clip's `min` or `max` in the input's type, or None if it has none."""
    given = call.get(name)
    if given is None or (call.version == 6 and abs(given) == _LARGEST_FLOAT32):
        return None
    limit = np.asarray(given).astype(call.dtype)
    require(not limit.ndim and not np.isnan(limit), "A limit must be a scalar, and a number.")
    return limit
