"""Comparisons, logic and Where."""

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import (
    add,
    as_condition,
    change_sign,
    compare,
    logic,
    multiply,
)
from runners.sources.onnx.patterns.operands import mask, operand_shape
from runners.sources.onnx.patterns.registry import NUMBERS, SIGNED, in_turn, one_of, pattern

pattern("not-where", dtypes=("bool",))(in_turn(logic, as_condition))
pattern("compare-not", dtypes=NUMBERS)(in_turn(compare, logic))
pattern("logic-chain", dtypes=("bool",))(in_turn(logic, logic, logic))
pattern("arithmetic-compare", dtypes=SIGNED)(in_turn(one_of(multiply, add, change_sign), compare))


@pattern("where-twice", dtypes=NUMBERS)
def where_twice(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds two Wheres on one condition, or on its negation."""
    condition = mask(graph, operand_shape(graph, x, "same"))
    negation = graph.node("Not", condition)
    first = graph.node("Where", negation, x, graph.data("y", x.shape))
    branches = [first, graph.weights("w", x.shape[-1:])]
    second = condition if graph.flag("second is not negated") else negation
    if graph.flag("comes second"):
        branches.reverse()
    return graph.node("Where", second, *branches)


@pattern("where-as-function", dtypes=SIGNED, variants=14)
def where_as_function(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds Relu, LeakyRelu, Abs, Max or Min, spelt with Where."""
    form = graph.choice("form", ["LeakyRelu", "Relu", "Abs", "Max"])
    limit = graph.data("y", x.shape) if form == "Max" else graph.constant("zero", 0)
    op = graph.choice("op", filter(graph.has_op, ["Greater", "Less", "GreaterOrEqual"]))
    if form == "LeakyRelu":
        other = graph.node("Mul", x, 0.25 if graph.is_float else 2)
    else:
        other = graph.node("Neg", x) if form == "Abs" else limit
    return graph.node("Where", graph.node(op, x, limit), x, other)


@pattern("mask-by-product", dtypes=NUMBERS)
def mask_by_product(graph: GraphBuilder, x: Tensor) -> Tensor:
    factor = graph.node("Cast", graph.part("condition", compare, x), to=x.dtype)
    if graph.flag("inverted"):
        factor = graph.node("Sub", 1, factor)
    return graph.node("Mul", x, factor)


@pattern("guard-against-nan")
def guard_against_nan(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a test that would be of no effect if every value were finite."""
    values = graph.tensor("y", x.shape, plain=True).copy()
    values.flat[::2] = graph.choice("planted", [np.nan, np.inf, -np.inf])
    y = graph.fed("y", values)
    return graph.node("Where", graph.node(graph.choice("test", ["IsNaN", "IsInf"]), y), x, y)
