"""Mathematical functions of one element."""

import math
from collections.abc import Mapping

import numpy as np

from runners.cases.values import float_info
from runners.sources.onnx.references.casts import FLOAT8_TYPES
from runners.sources.onnx.spaces.operands import elementwise_shape, operand
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space

_ALMOST_ONE = 1 - 2**-8  # which bfloat16 holds
_DOMAINS: Mapping[str, tuple[float, float]] = {
    "Acos": (-1, 1),
    "Acosh": (1, math.inf),
    "Asin": (-1, 1),
    "Atanh": (-_ALMOST_ONE, _ALMOST_ONE),
    "Log": (2**-40, math.inf),
}
# Where approximations change from one formula to another, or are cut off.
_SEAMS = (0, 0.5, 0.625, _ALMOST_ONE, 1, 2, 4, 9, 10, 17, 20, 45, 80, 87, 88, 89, 104)


@space("Not", "BitwiseNot", specials=("the type's limits",))
@space("Abs", "Neg", "Sign", specials=("zeros", "tiny values", "the type's limits", "infinities"))
def exact(pick: OpPicker) -> Arguments:
    return Arguments(operand(pick, "X", elementwise_shape(pick)))


@space("Ceil", "Floor", "Round", specials=("ties", *MOVED))
def rounding(pick: OpPicker) -> Arguments:
    """Tries the landmarks at which adding a half, or passing through an integer type, goes wrong."""
    epsilon = max(float(float_info(pick.dtype).eps), 2**-23)
    landmarks = (0, 0.5 - epsilon / 4, 0.5 + epsilon / 2, 1 - epsilon / 2, 1 + epsilon)
    large = (1 / epsilon - 0.5, 1 / epsilon + 1, 2**31, 2**32, 2**63)
    return Arguments(operand(pick, "X", elementwise_shape(pick), landmarks=(*landmarks, *large)))


@space(*_DOMAINS)
def within_domain(pick: OpPicker) -> Arguments:
    return Arguments(operand(pick, "X", elementwise_shape(pick), *_DOMAINS[pick.op], landmarks=_SEAMS))


@space("Asinh", "Atan", "Erf", "Sigmoid", "Tanh", specials=("large values", "the type's limits"))
def levelling(pick: OpPicker) -> Arguments:
    return Arguments(operand(pick, "X", elementwise_shape(pick), landmarks=_SEAMS))


@space("Cosh", "Exp", "Sinh", specials=("large values",))
@space("Expm1", specials=("large values", "NaN", "infinities"))
def exponential(pick: OpPicker) -> Arguments:
    low = -math.inf if pick.op.startswith("Exp") else -700
    return Arguments(operand(pick, "X", elementwise_shape(pick), low, 700, _SEAMS))


@space("Cos", "Sin", "Tan", specials=("large values", "values far from zero"))
def trigonometric(pick: OpPicker) -> Arguments:
    eighths = [count * math.pi / 4 for count in range(17)]
    return Arguments(operand(pick, "X", elementwise_shape(pick), landmarks=eighths))


@space("Log1p", specials=MOVED)
@space("Sqrt", specials=("zeros", "negative values", "the type's limits"))
def with_defined_nan(pick: OpPicker) -> Arguments:
    """Lets special values leave the domain, since these ops say what happens outside it."""
    low = -math.inf if pick.special != "plain" else {"Log1p": -1, "Sqrt": 0}[pick.op]
    return Arguments(operand(pick, "X", elementwise_shape(pick), low, landmarks=_SEAMS))


@space("Reciprocal", specials=("tiny values", "large values"))
def reciprocal(pick: OpPicker) -> Arguments:
    return Arguments(operand(pick, "X", elementwise_shape(pick)))


@space("IsNaN", "IsInf")
def classify(pick: OpPicker) -> Arguments:
    x = pick.tensor("X", elementwise_shape(pick))
    float8 = pick.choice("8-bit type", [None, *FLOAT8_TYPES] if pick.version >= 20 else [None], "rare")
    if float8 is not None:
        x = x.astype(float8)
    largest = float(float_info(x.dtype).max) if x.dtype != np.float64 else 2**100
    kinds = np.array([np.nan, -np.nan, np.inf, -np.inf, largest, -largest, -0.0, 1]).astype(x.dtype)
    x[...] = pick.rng("kinds").choice(kinds, x.shape)
    detections = {name: pick.optional(name, [0, 1]) for name in ("detect_negative", "detect_positive")}
    return Arguments(x, **detections)
