"""Functions of one element."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape, precise
from runners.sources.onnx.recipes.book import Samples, recipe
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Unspecified


def shapes(g: RecipeDraw) -> list[tuple[str, Shape]]:
    return [("vector", (g.batch, ROW)), ("scalar", ()), ("empty", (0, 3))]


def erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def gelu(x: Array, approximate: str = "none") -> Array:
    if approximate == "tanh":
        return np.asarray(x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * (1 + erf(np.asarray(x / math.sqrt(2)))))


_EXACT: Mapping[str, Callable[[Array], Array]] = {
    "Abs": np.abs,
    "BitwiseNot": np.invert,
    "Ceil": np.ceil,
    "Floor": np.floor,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Relu": lambda x: np.maximum(x, 0),
    "Round": np.rint,
    "Sign": np.sign,
}


@recipe(*_EXACT)
def exact(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        if g.is_float and x.ndim and x.size:
            x[0, :6] = [-2.5, -1.5, 0.5, 1.5, 2, 0]
        yield Sample(form, [x], g.array(_EXACT[g.op](precise(x))))


class _Function(NamedTuple):
    compute: Callable[..., Array]
    low: float = -4
    high: float = 4
    scale: float = 1
    single: bool = False
    attributes: Mapping[str, float | str] = {}  # other than the defaults, for one more sample


_APPROXIMATED = {
    "Acos": _Function(np.arccos, -0.9, 0.9),
    "Acosh": _Function(np.arccosh, 1.25, 9),
    "Asin": _Function(np.arcsin, -0.9, 0.9),
    "Asinh": _Function(np.arcsinh, -2, 4),
    "Atan": _Function(np.arctan),
    "Atanh": _Function(np.arctanh, -0.9, 0.9),
    "Celu": _Function(
        lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x / alpha)), attributes={"alpha": 2.0}
    ),
    "Cos": _Function(np.cos, -3, 3),
    "Cosh": _Function(np.cosh),
    "Elu": _Function(lambda x, alpha=1: np.where(x > 0, x, alpha * np.expm1(x)), attributes={"alpha": 0.5}),
    "Erf": _Function(erf, -3, 3),
    "Exp": _Function(np.exp, scale=0),
    "Expm1": _Function(np.expm1),
    "Gelu": _Function(gelu, single=True, attributes={"approximate": "tanh"}),
    "HardSigmoid": _Function(
        lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
        single=True,
        attributes={"alpha": 0.25, "beta": 0.375},
    ),
    "HardSwish": _Function(lambda x: x * np.clip(x / 6 + 0.5, 0, 1), single=True),
    "Log": _Function(np.log, 0.1, 9),
    "Log1p": _Function(np.log1p, -0.5, 9),
    "Mish": _Function(lambda x: x * np.tanh(np.log1p(np.exp(x)))),
    "Selu": _Function(
        lambda x, alpha=1.67326324, gamma=1.05070099: gamma * np.where(x > 0, x, alpha * np.expm1(x)),
        single=True,
        attributes={"alpha": 0.5, "gamma": 2.0},
    ),
    "Sigmoid": _Function(sigmoid),
    "Sin": _Function(np.sin, -3, 3),
    "Sinh": _Function(np.sinh),
    "Softplus": _Function(lambda x: np.log1p(np.exp(x))),
    "Swish": _Function(lambda x, alpha=1: x * sigmoid(alpha * x), attributes={"alpha": 0.5}),
    "Tan": _Function(np.tan, -1.2, 1.2),
    "Tanh": _Function(np.tanh),
}


@recipe(*_APPROXIMATED)
def approximated(g: RecipeDraw) -> Samples:
    if not g.is_float:
        raise Unspecified(NO_INTEGER_RESULT)
    function = _APPROXIMATED[g.op]
    extra = [("attributes", (ROW,))] if function.attributes else []
    for form, shape in (*shapes(g), *extra):
        x = g.between(shape, function.low, function.high)
        named = function.attributes if form == "attributes" else {}
        y = function.compute(precise(x), **named)
        angle = g.op in ("Sin", "Cos", "Tan", "Asin", "Acos", "Atan")
        yield Sample(
            form, [x], g.approximate(y, function.scale, single=function.single, angle=angle), **named
        )


_ROUNDED = {
    "LeakyRelu": _Function(lambda x: np.where(x < 0, x * 0.01, x), -400, 400, single=True),
    "Reciprocal": _Function(np.reciprocal),
    "Softsign": _Function(lambda x: x / (1 + np.abs(x))),
    "Sqrt": _Function(np.sqrt, 0.1, 99),
}


@recipe(*_ROUNDED)
def rounded(g: RecipeDraw) -> Samples:
    function = _ROUNDED[g.op]
    for form, shape in shapes(g):
        x = g.between(shape, function.low, function.high)
        yield Sample(form, [x], g.rounded(function.compute(precise(x)), 2, single=function.single))
    if g.op == "LeakyRelu":
        x = g.values((ROW,))
        yield Sample("attributes", [x], g.rounded(np.where(x < 0, precise(x) / 4, precise(x))), alpha=0.25)


@recipe("ThresholdedRelu")
def thresholded(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        yield Sample(form, [x], g.array(np.where(precise(x) > 1.5, x, 0)), alpha=1.5)


@recipe("Shrink")
def shrink(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = precise(given := g.between(shape, -9, 9)).astype(np.longdouble)
        y = np.where(x < -2, x + 1, np.where(x > 2, x - 1, 0))
        yield Sample(form, [given], g.rounded(y), lambd=2.0, bias=1.0)


@recipe("Clip")
def clip(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        # Until version 11 the limits are float32 attributes.
        low, high = np.sort(g.values((2,)) if g.version > 6 else g.array([-1.5, 2.25]))
        yield Sample(form, [x], g.array(np.clip(x, low, high)), min=g.array(low), max=g.array(high))
    x = g.values((ROW,))
    yield Sample("max-only", [x], np.minimum(x, g.array(2)), max=g.array(2))


@recipe("IsNaN", "IsInf")
def classify(g: RecipeDraw) -> Samples:
    x = g.array(g.rng.choice([np.nan, np.inf, -np.inf, 0, -1.5, 60_000], (g.batch, ROW)))
    test = np.isnan if g.op == "IsNaN" else np.isinf
    yield Sample("vector", [x], test(precise(x)))
    if g.op == "IsInf":
        yield Sample("positive", [x], precise(x) == np.inf, detect_negative=0)
