"""Links that work element by element."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.operands import mask, on_either_side, operand, operand_shape
from runners.sources.onnx.patterns.registry import (
    ALL_TYPES,
    ANY_RANK,
    LINKS,
    NUMBERS,
    POSITIVE,
    SIGNED,
    WITH_OLD_OPSETS,
    pattern,
)

link = partial(pattern, ranks=ANY_RANK, opsets=WITH_OLD_OPSETS, registry=LINKS)

CAST_TYPES = ("float16", "float32", "float64", "int32", "int64", "int8", "uint8", "bool")

_BOUNDS = ((0, 6), (-1, 1), (1, 3), (-3, -1), (0, None), (None, 2), (-2, None), (None, None), (2, 1))
_CURVES = ("HardSigmoid", "Elu", "Selu", "Softplus", "HardSwish", "Erf", "Softsign", "Gelu", "Mish", "Celu")


@link("add", dtypes=NUMBERS)
def add(graph: GraphBuilder, x: Tensor, source: str = "weights", along: str = "last axis") -> Tensor:
    return on_either_side(graph, "Add", x, operand(graph, x, source, along))


@link("sub", dtypes=NUMBERS)
def subtract(graph: GraphBuilder, x: Tensor) -> Tensor:
    return on_either_side(graph, "Sub", x, operand(graph, x))


@link("mul", dtypes=NUMBERS)
def multiply(graph: GraphBuilder, x: Tensor, along: str = "scalar") -> Tensor:
    return on_either_side(graph, "Mul", x, operand(graph, x, along=along))


@link("div", dtypes=NUMBERS)
def divide(graph: GraphBuilder, x: Tensor) -> Tensor:
    return on_either_side(graph, "Div", x, operand(graph, x, along="scalar", low=0.5))


@link("pow")
def power(graph: GraphBuilder, x: Tensor) -> Tensor:
    exponents: list[float] = [2, 1, 3, -1, 0, -2]
    if np.all(x.values > 0):
        exponents += [0.5, -0.5, 1.5]
    return graph.node("Pow", x, graph.choice("exponent", exponents))


@link("variadic", dtypes=NUMBERS)
def variadic(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["Max", "Min", "Sum", "Mean"] if graph.is_float else ["Max", "Min"])
    count = graph.choice("other inputs", [1, 1, 2, 0])
    inputs = [graph.part(f"input {number}", operand, x) for number in range(count)]
    inputs.insert(graph.choice("place", range(count + 1)), x)
    return graph.node(op, *inputs)


@link("neg-or-abs", dtypes=SIGNED)
def change_sign(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["Neg", "Abs"]), x)


@link("root-or-log", bounds=POSITIVE)
def root_or_log(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["Sqrt", "Log"]), x)


@link("reciprocal")
def reciprocal(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Reciprocal", x)


@link("exp")
def exponential(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Exp", x)


@link("round")
def rounding(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["Floor", "Ceil", "Round", "Sign"]), x)


@link("relu", dtypes=SIGNED)
def relu(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Relu", x)


@link("leaky-relu")
def leaky_relu(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("LeakyRelu", x, alpha=graph.choice("alpha", [0.25, None, 2, -0.5, 0]))


@link("prelu")
def parametric_relu(graph: GraphBuilder, x: Tensor) -> Tensor:
    return on_either_side(graph, "PRelu", x, operand(graph, x, along="channels"))


@link("sigmoid-or-tanh")
def s_curve(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["Sigmoid", "Tanh"]), x)


@link("curve")
def curve(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", [op for op in _CURVES if graph.has_op(op)])
    alpha = graph.choice("alpha", [None, 0.5]) if graph.has(op, "alpha") else None
    beta = graph.choice("beta", [None, 0.25]) if graph.has(op, "beta") else None
    return graph.node(op, x, alpha=alpha, beta=beta)


@link("clip", dtypes=NUMBERS)
def clip(graph: GraphBuilder, x: Tensor) -> Tensor:
    return clipped(graph, x, *graph.choice("bounds", _BOUNDS))


def clipped(graph: GraphBuilder, x: Tensor, low: float | None, high: float | None) -> Tensor:
    if graph.opset < 11:
        return graph.node("Clip", x, min=low, max=high)
    return graph.node("Clip", x, low, high)


@link("clip-bound", dtypes=NUMBERS, ranks=(0,))
def as_clip_bound(graph: GraphBuilder, x: Tensor) -> Tensor:
    data = graph.data("y", (6,), -4, 4)
    bounds: dict[str, tuple[Tensor | float | None, ...]] = {
        "min": (x, 3),
        "max": (-3, x),
        "only min": (x,),
        "only max": (None, x),
    }
    return graph.node("Clip", data, *bounds[graph.choice("bound", bounds)])


@link("compare", dtypes=NUMBERS)
def compare(graph: GraphBuilder, x: Tensor) -> Tensor:
    ops = ["Less", "Greater", "LessOrEqual", "GreaterOrEqual"]
    if not graph.is_float:
        ops.append("Equal")
    op = graph.choice("op", filter(graph.has_op, ops))
    return on_either_side(graph, op, x, operand(graph, x))


@link("logic", dtypes=("bool",))
def logic(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["Not", "Not", "And", "Or", "Xor"])
    if op == "Not":
        return graph.node(op, x)
    return on_either_side(graph, op, x, mask(graph, operand_shape(graph, x, "same")))


@link("where-condition", dtypes=("bool",))
def as_condition(graph: GraphBuilder, x: Tensor) -> Tensor:
    graph.take_type(np.dtype(graph.choice("values' type", ["float32", "float32", "int64", "float16"])))
    return graph.node("Where", x, graph.data("y", x.shape), graph.weights("w", operand_shape(graph, x)))


@link("where", dtypes=NUMBERS)
def where(graph: GraphBuilder, x: Tensor) -> Tensor:
    condition = mask(graph, graph.part("condition", partial(operand_shape, usual="same"), x))
    other = operand(graph, x, along="scalar")
    if graph.flag("comes second"):
        return graph.node("Where", condition, other, x)
    return graph.node("Where", condition, x, other)


@link("cast", dtypes=ALL_TYPES)
def cast(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Cast", x, to=np.dtype(graph.choice("to", [*CAST_TYPES, "float32", "float32"])))


@link("identity", dtypes=ALL_TYPES)
def identity(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node(graph.choice("op", ["Identity", "Dropout"] if graph.is_float else ["Identity"]), x)
