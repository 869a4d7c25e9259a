"""Activations as exporters spell them out, which optimisers put together again."""

import math

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import add, clip, clipped, leaky_relu, relu
from runners.sources.onnx.patterns.operands import on_either_side, operand
from runners.sources.onnx.patterns.registry import NUMBERS, SIGNED, WITH_OLD_OPSETS, in_turn, one_of, pattern

_CUBIC_FACTOR = 0.044715  # of the approximation of Gelu by Tanh

pattern("relu-clip", dtypes=SIGNED, opsets=WITH_OLD_OPSETS, variants=20)(in_turn(relu, clip))
pattern("clip-twice", dtypes=NUMBERS, opsets=WITH_OLD_OPSETS)(in_turn(clip, one_of(clip, relu, leaky_relu)))


@pattern("gelu")
def gelu(graph: GraphBuilder, x: Tensor) -> Tensor:
    if graph.flag("by Mul"):
        scaled = graph.node("Mul", x, math.sqrt(0.5))
    else:
        scaled = graph.node("Div", x, math.sqrt(2))
    return _half_product(graph, x, graph.node("Add", graph.node("Erf", scaled), 1))


@pattern("gelu-by-tanh", is_usually_inside=True)
def gelu_by_tanh(graph: GraphBuilder, x: Tensor) -> Tensor:
    factor = math.sqrt(2 / math.pi)
    form = graph.choice("form", ["Pow", "factored", "Mul"])
    if form == "factored":
        square = graph.node("Mul", graph.node("Mul", x, _CUBIC_FACTOR), x)
        inner = graph.node("Mul", graph.node("Mul", x, factor), graph.node("Add", square, 1))
    else:
        cube = graph.node("Pow", x, 3) if form == "Pow" else graph.node("Mul", x, graph.node("Mul", x, x))
        inner = graph.node("Mul", graph.node("Add", x, graph.node("Mul", cube, _CUBIC_FACTOR)), factor)
    return _half_product(graph, x, graph.node("Add", graph.node("Tanh", inner), 1))


def _half_product(graph: GraphBuilder, x: Tensor, gate: Tensor) -> Tensor:
    """Adds x * gate / 2, with the halving in one of three places."""
    match graph.choice("halved", ["input", "product", "gate"]):
        case "input":
            return graph.node("Mul", graph.node("Mul", x, 0.5), gate)
        case "product":
            return graph.node("Mul", graph.node("Mul", x, gate), 0.5)
    return graph.node("Mul", x, graph.node("Mul", gate, 0.5))


def gelu_op(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Gelu", x, approximate=graph.choice("approximate", [None, "tanh"]))


pattern("bias-gelu")(in_turn(add, one_of(gelu, gelu_by_tanh)))
pattern("bias-gelu-op", opsets=(21, 23))(in_turn(add, gelu_op))


@pattern("swish")
def swish(graph: GraphBuilder, x: Tensor) -> Tensor:
    factor = graph.choice("factor", [1.702, None, -1])
    scaled = x if factor is None else graph.node("Mul", x, factor)
    return on_either_side(graph, "Mul", x, graph.node("Sigmoid", scaled))


@pattern("swish-by-exp")
def swish_by_exp(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds x / (1 + exp(-x)). With one as the dividend, that is Sigmoid."""
    scaled = graph.node("Mul", x, 1.5) if graph.flag("scaled") else x
    divisor = graph.node("Add", graph.node("Exp", graph.node("Neg", scaled)), 1)
    return graph.node("Div", 1 if graph.flag("of one") else x, divisor)


@pattern("hard-sigmoid")
def hard_sigmoid(graph: GraphBuilder, x: Tensor) -> Tensor:
    return _sixth(graph, _ramp(graph, x))


@pattern("hard-swish")
def hard_swish(graph: GraphBuilder, x: Tensor) -> Tensor:
    match graph.choice("form", ["divided last", "divided first", "HardSigmoid"]):
        case "divided last":
            return _sixth(graph, graph.node("Mul", x, _ramp(graph, x)))
        case "divided first":
            return graph.node("Mul", x, hard_sigmoid(graph, x))
    return graph.node("Mul", x, graph.node("HardSigmoid", x, alpha=graph.choice("alpha", [1 / 6, None])))


def _ramp(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds x + 3, clipped to the range from 0 to 6."""
    shifted = graph.node("Add", x, 3)
    match graph.choice("ramp", ["Clip", "Relu", "Max"]):
        case "Clip":
            return clipped(graph, shifted, 0, 6)
        case "Relu":
            return graph.node("Min", graph.node("Relu", shifted), 6)
    return graph.node("Min", graph.node("Max", shifted, 0), 6)


def _sixth(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Mul", x, 1 / 6) if graph.flag("by Mul") else graph.node("Div", x, 6)


@pattern("softplus")
def softplus(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Log", graph.node("Add", graph.node("Exp", x), 1))


@pattern("mish")
def mish(graph: GraphBuilder, x: Tensor) -> Tensor:
    soft = graph.node("Softplus", x) if graph.flag("by Softplus") else softplus(graph, x)
    return graph.node("Mul", x, graph.node("Tanh", soft))


@pattern("leaky-relu-by-max")
def leaky_relu_by_max(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds max(x, slope * x), which is LeakyRelu only for a slope of at most one."""
    return graph.node("Max", x, graph.node("Mul", x, graph.choice("slope", [0.25, 2, -0.5, 1])))


@pattern("prelu-by-parts")
def prelu_by_parts(graph: GraphBuilder, x: Tensor) -> Tensor:
    slope = operand(graph, x, along="channels")
    positive = graph.node("Relu", x)
    match graph.choice("negative part", ["subtracted", "negated", "Abs", "Min"]):
        case "subtracted":
            flipped = graph.node("Relu", graph.node("Neg", x))
            return graph.node("Sub", positive, graph.node("Mul", flipped, slope))
        case "negated":
            negative = graph.node("Neg", graph.node("Relu", graph.node("Neg", x)))
        case "Abs":
            doubled = graph.node("Mul", graph.node("Sub", x, graph.node("Abs", x)), slope)
            return graph.node("Add", positive, graph.node("Mul", doubled, 0.5))
        case _:
            negative = graph.node("Min", x, 0)
    return graph.node("Add", positive, graph.node("Mul", negative, slope))


@pattern("clamp", dtypes=NUMBERS, variants=14)
def clamp(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a Max and a Min. Where the bounds cross, their order matters."""
    low, high = graph.choice("bounds", [(0, 2), (-1, 1), (2, 1), (0.5, 2.5)])
    steps = [("Max", low), ("Min", high)]
    if graph.flag("Min first"):
        steps.reverse()
    for op, bound in steps:
        x = on_either_side(graph, op, x, bound)
    return x


@pattern("gated-unit")
def gated_unit(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Splits the tensor, and lets one half gate the other."""
    axis = graph.axis(x.rank)
    halves = graph.node_with_outputs(2, "Split", x, axis=axis, split=[x.shape[axis] // 2] * 2)
    gate, value = halves[::-1] if graph.flag("second half gates") else halves
    return graph.node("Mul", graph.part("gate", one_of(plain_swish, gelu, relu), gate), value)


def plain_swish(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Mul", x, graph.node("Sigmoid", x))
