"""Reductions, which optimisers merge, move across their neighbours, or turn into pools."""

from functools import partial

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import (
    add,
    change_sign,
    multiply,
    power,
    relu,
    s_curve,
)
from runners.sources.onnx.patterns.moving_links import (
    concat,
    expand,
    pad,
    reshape,
    squeeze,
    unsqueeze,
)
from runners.sources.onnx.patterns.registry import IMAGES, MATRICES, in_turn, one_of, pattern
from runners.sources.onnx.patterns.summing_links import (
    REDUCTIONS,
    WIDE_NUMBERS,
    arg_extreme,
    reduction,
    softmax,
)

_reducing = partial(pattern, ranks=MATRICES, dtypes=WIDE_NUMBERS, variants=16)

_reducing("move-then-reduce", variants=24)(
    in_turn(one_of(unsqueeze, reshape, expand, concat, pad), reduction)
)
_reducing("reduce-then-reshape")(in_turn(reduction, one_of(squeeze, unsqueeze, reshape, expand)))
_reducing("elementwise-then-reduce")(in_turn(one_of(multiply, add, change_sign, power), reduction))
_reducing("monotonic-then-arg")(in_turn(one_of(multiply, change_sign, relu, s_curve, softmax), arg_extreme))


@_reducing("reduce-twice")
def reduce_twice(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds one reduction twice. The second one's axes count those that the first has left."""
    op = graph.choice("op", [*REDUCTIONS, "ReduceProd", "ReduceL1", "ReduceL2", "ReduceSumSquare"])

    def reduce_once(graph: GraphBuilder, x: Tensor) -> Tensor:
        return graph.node(op, x, axes=graph.axes(x.rank), keepdims=graph.choice("keepdims", [0, 1]))

    return in_turn(reduce_once, reduce_once)(graph, x)


@_reducing("reduce-as-pool", ranks=IMAGES, takes_image=True, variants=8)
def reduce_as_pool(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["ReduceMean", "ReduceMax", "ReduceSum"])
    sides = graph.choice("sides", [list(range(2, x.rank)), [-1], [2], list(range(1, x.rank - 1))])
    pooled = graph.node(op, graph.node("Relu", x), axes=sides, keepdims=graph.choice("keepdims", [1, 0]))
    return graph.node("Flatten", pooled)


@_reducing("mean-by-sum", variants=8)
def mean_by_sum(graph: GraphBuilder, x: Tensor) -> Tensor:
    total = graph.node("ReduceSum", x, axes=graph.axes(x.rank))
    return graph.node("Div", total, x.values.size // total.values.size)


@_reducing("top-values", variants=8)
def top_values(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    before = graph.part("before", one_of(change_sign, multiply, softmax), x)
    count, largest = graph.choice("k", [1, 2]), graph.choice("largest", [None, 0])
    axis = graph.axis(before.rank)
    outputs = graph.node_with_outputs(2, "TopK", before, K=[count], axis=axis, largest=largest)
    return outputs[: graph.choice("outputs", [2, 1])]
