"""Functions of one element."""

from collections.abc import Mapping

import numpy as np

from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.registry import Samples, recipe


def shapes(draw: RecipeDraw) -> list[tuple[str, Shape]]:
    """Returns the name and the shape of each sample of an elementwise op."""
    return [("vector", (draw.batch, ROW)), ("scalar", ()), ("empty", (0, 3))]


@recipe("Abs", "BitwiseNot", "Ceil", "Floor", "Neg", "Not", "Relu", "Round", "Sign")
def exact(draw: RecipeDraw) -> Samples:
    for form, shape in shapes(draw):
        x = draw.values(shape)
        if draw.is_float and x.ndim and x.size:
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
def computed(draw: RecipeDraw) -> Samples:
    low, high = _RANGES.get(draw.op, (-4, 4))
    for form, shape in shapes(draw):
        yield Sample(form, [draw.between(shape, low, high)])
    if draw.op in _ATTRIBUTES:
        yield Sample("attributes", [draw.between((ROW,), -4, 4)], **_ATTRIBUTES[draw.op])


@recipe("ThresholdedRelu")
def thresholded(draw: RecipeDraw) -> Samples:
    for form, shape in shapes(draw):
        yield Sample(form, [draw.values(shape)], alpha=1.5)


@recipe("Shrink")
def shrink(draw: RecipeDraw) -> Samples:
    for form, shape in shapes(draw):
        yield Sample(form, [draw.between(shape, -9, 9)], lambd=2.0, bias=1.0)


@recipe("Clip")
def clip(draw: RecipeDraw) -> Samples:
    for form, shape in shapes(draw):
        x = draw.values(shape)
        # Until version 11 the limits are float32 attributes.
        low, high = np.sort(draw.values((2,)) if draw.version > 6 else draw.array([-1.5, 2.25]))
        yield Sample(form, [x], min=draw.array(low), max=draw.array(high))
    yield Sample("max-only", [draw.values((ROW,))], max=draw.array(2))


@recipe("IsNaN", "IsInf")
def classify(draw: RecipeDraw) -> Samples:
    x = draw.array(draw.rng.choice([np.nan, np.inf, -np.inf, 0, -1.5, 60_000], (draw.batch, ROW)))
    yield Sample("vector", [x])
    if draw.op == "IsInf":
        yield Sample("positive", [x], detect_negative=0)
