"""Activations, and Clip."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from runners.cases.values import Array, float_info
from runners.sources.onnx.spaces.operands import elementwise_shape, operand
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space

# Corners of the functions, and where exp(x) or its square overflows or stops mattering.
_CORNERS = (0, 0.5, 1, 1.5, 2, 2.5, 3, 6, 10, 12, 20, 45, 88, 89, 104, 710)
_APPROXIMATIONS = ("none", "tanh")
_SWISH_ALPHAS = (1, 0.5, 1.702, 0, -1)
_ATTRIBUTES: Mapping[str, Mapping[str, Sequence[float | str]]] = {
    "Celu": {"alpha": (1, 2, 0.5, 0.1, 30)},
    "Elu": {"alpha": (1, 2, 0.1, 0, -1)},
    "GeGLU": {"approximate": _APPROXIMATIONS},
    "Gelu": {"approximate": _APPROXIMATIONS},
    "HardSigmoid": {"alpha": (1, 1 / 6, 0, -0.5), "beta": (0, 0.6, 2, -1)},
    "LeakyRelu": {"alpha": (0.5, 0.2, 0, 1, 3, -1)},
    "Selu": {"alpha": (2, 0.3, 0, -1), "gamma": (1, 3, -0.5)},
    "SwiGLU": {"alpha": _SWISH_ALPHAS},
    "Swish": {"alpha": _SWISH_ALPHAS},
    "ThresholdedRelu": {"alpha": (2, 0.5, 0.1, 0, -1)},
}


def _attributes(pick: OpPicker) -> dict[str, Any]:
    picked = {name: pick.optional(name, options) for name, options in _ATTRIBUTES.get(pick.op, {}).items()}
    for name, value in picked.items():
        if isinstance(value, int | float) and value <= 0:
            pick.note(f"negative {name}" if value else f"{name} of zero")
    return picked


@space("Celu", "Gelu", "HardSwish", "Mish", "Swish", specials=("large values",))
@space("HardSigmoid", "Softplus", "Softsign", specials=("large values", "the type's limits"))
@space("Elu", "LeakyRelu", "Selu", "ThresholdedRelu", specials=("NaN", "infinities"))
@space("Relu", specials=("zeros", "negative values", "the type's limits", "infinities"))
def activation(pick: OpPicker) -> Arguments:
    return Arguments(operand(pick, "X", elementwise_shape(pick), landmarks=_CORNERS), **_attributes(pick))


@space("GeGLU", "SwiGLU", specials=("zeros", "large values"))
def gated(pick: OpPicker) -> Arguments:
    shape = elementwise_shape(pick)
    gate = operand(pick, "A", shape, landmarks=_CORNERS)
    return Arguments(gate, pick.tensor("B", shape, plain=True), **_attributes(pick))


@space("PRelu", specials=("zeros", "large values", "NaN", "infinities"))
def parametric_relu(pick: OpPicker) -> Arguments:
    shape = pick.shape("X")
    layout = pick.choice("slope layout", ["broadcast", "by channel", "last axis as long as the channels"])
    if layout == "broadcast" or len(shape) < 3:
        slope_shape = pick.broadcast("slope", shape)
    elif layout == "by channel":
        slope_shape = (shape[1], *[1] * (len(shape) - 2))
        pick.note("a slope for each channel")
    else:  # other frameworks would apply such a slope to the channels
        size = pick.choice("channels", [2, 3, 8], "free")
        shape, slope_shape = (shape[0], size, *shape[2:-1], size), (size,)
        pick.note("a last axis as long as the channels")
    return Arguments(pick.tensor("X", shape), slope=pick.tensor("slope", slope_shape, plain=True))


@space("Shrink", specials=MOVED)
def shrink(pick: OpPicker) -> Arguments:
    x = operand(pick, "X", elementwise_shape(pick), landmarks=_CORNERS)
    biases: list[float] = [1, 3]
    if pick.is_float:
        biases.append(0.25)
    if not pick.is_unsigned:
        biases.append(-1)
    return Arguments(x, lambd=pick.optional("lambd", [1, 1.5, 0]), bias=pick.optional("bias", biases))


@space("Clip", specials=MOVED)
def clip(pick: OpPicker) -> Arguments:
    x = operand(pick, "X", elementwise_shape(pick))
    low = _limit(pick, "min", [0, 1, -1, -2.7, 3])
    high = _limit(pick, "max", [2, 6, 1, 0, 0.3, -1])
    if low is not None and high is not None and low >= high:
        pick.note("min above max" if low > high else "min equal to max")
    return Arguments(x, min=low, max=high)


def _limit(pick: OpPicker, name: str, numbers: Sequence[float]) -> Array | None:
    """Picks Clip's `min` or `max`.

    It is left out, one of the numbers that the type has, or as far out as the type allows.
    """
    if not pick.is_float:
        numbers = [number for number in numbers if number % 1 == 0 and (number >= 0 or not pick.is_unsigned)]
    options: list[float | str] = [*numbers, "the type's limit"]
    if pick.is_float:
        options.append("infinite")
    picked = pick.optional(name, options)
    if not isinstance(picked, str):
        return None if picked is None else pick.array(picked)
    pick.note("an infinite limit" if picked == "infinite" else "a limit at the end of the type")
    if picked == "infinite":
        return pick.array(-np.inf if name == "min" else np.inf)
    limits = float_info(pick.dtype) if pick.is_float else np.iinfo(pick.dtype)
    return pick.array(limits.min if name == "min" else limits.max)
