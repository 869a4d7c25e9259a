"""Functions of one element."""

from collections.abc import Mapping

import numpy as np

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.book import Samples, recipe


def shapes(g: RecipeDraw) -> list[tuple[str, Shape]]:
    return [("vector", (g.batch, ROW)), ("scalar", ()), ("empty", (0, 3))]


@recipe("Abs", "BitwiseNot", "Ceil", "Floor", "Neg", "Not", "Relu", "Round", "Sign")
def exact(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        if g.is_float and x.ndim and x.size:
            x[0, :6] = [-2.5, -1.5, 0.5, 1.5, 2, 0]
        yield Sample(form, [x])


_RANGES: Mapping[str, tuple[float, float]] = {
    "Acos": (-0.9, 0.9),
    "Acosh": (1.25, 9),
    "Asin": (-0.9, 0.9),
    "Asinh": (-2, 4),
    "Atanh": (-0.9, 0.9),
    "Cos": (-3, 3),
    "Erf": (-3, 3),
    "LeakyRelu": (-400, 400),
    "Log": (0.1, 9),
    "Log1p": (-0.5, 9),
    "Sin": (-3, 3),
    "Sqrt": (0.1, 99),
    "Tan": (-1.2, 1.2),
}

# Other than the defaults, for one more sample.
_ATTRIBUTES: Mapping[str, Mapping[str, float | str]] = {
    "Celu": {"alpha": 2.0},
    "Elu": {"alpha": 0.5},
    "Gelu": {"approximate": "tanh"},
    "HardSigmoid": {"alpha": 0.25, "beta": 0.375},
    "LeakyRelu": {"alpha": 0.25},
    "Selu": {"alpha": 0.5, "gamma": 2.0},
    "Swish": {"alpha": 0.5},
}


@recipe(*_RANGES, *_ATTRIBUTES)
@recipe("Atan", "Cosh", "Exp", "Expm1", "Reciprocal", "Sinh", "Tanh")
@recipe("HardSwish", "Mish", "Sigmoid", "Softplus", "Softsign")
def computed(g: RecipeDraw) -> Samples:
    low, high = _RANGES.get(g.op, (-4, 4))
    for form, shape in shapes(g):
        yield Sample(form, [g.between(shape, low, high)])
    if g.op in _ATTRIBUTES:
        yield Sample("attributes", [g.between((ROW,), -4, 4)], **_ATTRIBUTES[g.op])


@recipe("ThresholdedRelu")
def thresholded(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        yield Sample(form, [g.values(shape)], alpha=1.5)


@recipe("Shrink")
def shrink(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        yield Sample(form, [g.between(shape, -9, 9)], lambd=2.0, bias=1.0)


@recipe("Clip")
def clip(g: RecipeDraw) -> Samples:
    for form, shape in shapes(g):
        x = g.values(shape)
        # Until version 11 the limits are float32 attributes.
        low, high = np.sort(g.values((2,)) if g.version > 6 else g.array([-1.5, 2.25]))
        yield Sample(form, [x], min=g.array(low), max=g.array(high))
    yield Sample("max-only", [g.values((ROW,))], max=g.array(2))


@recipe("IsNaN", "IsInf")
def classify(g: RecipeDraw) -> Samples:
    x = g.array(g.rng.choice([np.nan, np.inf, -np.inf, 0, -1.5, 60_000], (g.batch, ROW)))
    yield Sample("vector", [x])
    if g.op == "IsInf":
        yield Sample("positive", [x], detect_negative=0)
