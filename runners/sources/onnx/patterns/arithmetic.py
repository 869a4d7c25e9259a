"""Arithmetic with constants, which optimisers fold, reorder or drop."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import (
    add,
    change_sign,
    divide,
    multiply,
    power,
    relu,
    subtract,
    variadic,
)
from runners.sources.onnx.patterns.operands import on_either_side, operand, operand_shape
from runners.sources.onnx.patterns.registry import (
    NUMBERS,
    POSITIVE,
    SIGNED,
    AddNodes,
    in_turn,
    one_of,
    pattern,
)

_LINEAR = one_of(multiply, add, subtract, divide)

pattern("scale-and-shift", dtypes=NUMBERS)(in_turn(multiply, add))
pattern("linear-sequence", dtypes=NUMBERS, variants=16)(in_turn(add, multiply, _LINEAR, _LINEAR))
pattern("elementwise-chain", variants=16)(in_turn(add, relu, one_of(variadic, change_sign, power), _LINEAR))
pattern("power-of-power")(in_turn(power, power))


@pattern("neutral-operand", dtypes=NUMBERS, ranks=(3, 2, 1, 0), variants=24)
def neutral_operand(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds zero, multiplies by one, or the like. That stands between nodes, where it can be dropped."""
    forms = (("Add", 0), ("Mul", 1), ("Sub", 0), ("Div", 1), ("Pow", 1), ("Mul", 0), ("Pow", 0), ("Mul", -1))
    op, number = graph.choice("form", forms)
    neutral = graph.constant("c", np.full(operand_shape(graph, x, "scalar"), number), x.dtype)
    return graph.node("Abs", on_either_side(graph, op, graph.node("Add", x, x), neutral))


@pattern("reciprocal-product", dtypes=NUMBERS, bounds=(1, 4))
def reciprocal_product(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Multiplies by a reciprocal, which is a division."""
    reciprocal = graph.node("Div", 1, x)
    return on_either_side(graph, "Mul", reciprocal, operand(graph, x, "input", "same"))


@pattern("undone-arithmetic", dtypes=NUMBERS, variants=14)
def undone_arithmetic(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds two steps with one operand. For integers, a division does not undo a product."""
    forms = (("Mul", "Div"), ("Div", "Mul"), ("Add", "Sub"), ("Sub", "Sub"), ("Div", "Div"), ("Max", "Min"))
    first, second = graph.choice("ops", forms)
    other = operand(graph, x, along="scalar", low=0.5)
    return graph.node(second, on_either_side(graph, first, x, other), other)


@pattern("undone-function", bounds=POSITIVE)
def undone_function(graph: GraphBuilder, x: Tensor) -> Tensor:
    forms = (
        "Exp Log",
        "Log Exp",
        "Neg Neg",
        "Reciprocal Reciprocal",
        "Sqrt Reciprocal",
        "Sqrt Log",
        "Sqrt Sqrt",
    )
    for op in graph.choice("ops", forms).split():
        x = graph.node(op, x)
    return x


@pattern("root-of-square")
def root_of_square(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds the root of the square, which is the absolute value, and not the value."""
    squares = square(graph, x)
    return graph.node("Pow", squares, 0.5) if graph.flag("by Pow") else graph.node("Sqrt", squares)


def square(graph: GraphBuilder, x: Tensor) -> Tensor:
    if graph.choice("square", ["Pow", "Pow", "Mul"]) == "Mul":
        return graph.node("Mul", x, x)
    return graph.node("Pow", x, 2)


@pattern("repeated-function", dtypes=SIGNED)
def repeated_function(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds two elementwise ops, of which one is often of no effect."""
    ops = ["Relu", "Abs", "Neg", "Sign"]
    if graph.is_float:
        ops += ["Floor", "Ceil", "Round", "LeakyRelu"]
    return graph.node(graph.choice("second", ops), graph.node(graph.choice("first", ops), x))


@pattern("negated-operand", dtypes=SIGNED)
def negated_operand(graph: GraphBuilder, x: Tensor) -> Tensor:
    negations: dict[str, AddNodes] = {
        "Neg": lambda graph, x: graph.node("Neg", x),
        "Mul": lambda graph, x: graph.node("Mul", x, -1),
        "Sub": lambda graph, x: graph.node("Sub", 0, x),
    }
    negated = negations[graph.choice("negation", negations)](graph, x)
    op = graph.choice("op", ["Add", "Sub", "Mul", "Max"])
    return on_either_side(graph, op, negated, operand(graph, x, "input", "same"))


@pattern("common-factor", dtypes=NUMBERS)
def common_factor(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["Mul", "Div"])
    factor = operand(graph, x, low=0.5)
    return graph.node("Add", graph.node(op, x, factor), graph.node(op, graph.data("z", x.shape), factor))


@pattern("squared-difference", dtypes=SIGNED)
def squared_difference(graph: GraphBuilder, x: Tensor) -> Tensor:
    difference = graph.node("Sub", x, operand(graph, x, "input", "same"))
    return square(graph, difference)


@pattern("remainder", dtypes=("float32", "int32", "int64", "float16"))
def remainder(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds Mod, spelt out as exporters do for an op that they lack."""
    divisor = graph.constant("divisor", graph.choice("divisor", [3, 4, -3, 1]))
    quotient = graph.node("Div", x, divisor)
    if graph.is_float:
        quotient = graph.node("Floor", quotient)
    return graph.node("Sub", x, graph.node("Mul", quotient, divisor))


@pattern("broadcast-operand", dtypes=NUMBERS)
def broadcast_operand(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Expands an operand, although the op that reads it may broadcast it anyway."""
    small = graph.part("small", partial(operand, source="input"), x)
    shapes = {"same": x.shape, "larger": (2, *x.shape), "last axis": x.shape[-1:], "read off": None}
    shape = shapes[graph.choice("shape", shapes)]
    expanded = graph.node("Expand", small, shape=graph.node("Shape", x) if shape is None else shape)
    return on_either_side(graph, graph.choice("op", ["Add", "Mul", "Sub", "Max"]), x, expanded)
