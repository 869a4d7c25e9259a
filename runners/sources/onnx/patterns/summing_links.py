"""Links that combine the elements along an axis: products of matrices, reductions and their kin."""

from functools import partial

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.registry import FLOATS, LAYER_NORM_OPSETS, LINKS, NUMBERS, pattern
from runners.sources.onnx.references.call import require

link = partial(pattern, registry=LINKS)

WIDE_NUMBERS = (*FLOATS, "int32", "int64")
REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")

_RARER_REDUCTIONS = ("ReduceProd", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSumExp")


def columns(graph: GraphBuilder, depth: int) -> int:
    """Picks the length of a product's new axis.

    Where it equals the depth, a wrong transposition still fits.
    """
    counts = {"as many": min(depth, 17), "one": 1, "three": 3, "sixteen": 16}
    return counts[graph.choice("columns", ["as many", *counts], "free")]


@link("matmul", dtypes=WIDE_NUMBERS)
def matmul(graph: GraphBuilder, x: Tensor) -> Tensor:
    require(x.rank, "MatMul takes no scalar.")
    comes_second = graph.choice("comes second", [False, False, True])
    depth = x.shape[-2:][0] if comes_second else x.shape[-1]
    matrix = (columns(graph, depth), depth) if comes_second else (depth, columns(graph, depth))
    shapes = {
        "matrix": matrix,
        "batched": (*x.shape[:-2], *matrix),
        "vector": (depth,),
        "deeper": (2, *matrix),
    }
    shape = shapes[graph.choice("other", ["matrix", "matrix", *shapes])]
    is_fed = graph.choice("is fed", [False, False, True])
    other = graph.data("y", shape) if is_fed else graph.weights("w", shape)
    return graph.node("MatMul", other, x) if comes_second else graph.node("MatMul", x, other)


@link("gemm", ranks=(2,))
def gemm(graph: GraphBuilder, x: Tensor, usual_bias: str = "row") -> Tensor:
    require(x.rank == 2, "Gemm takes only matrices.")
    place = graph.choice("place", ["A", "A", "B", "C"])
    flips_a, flips_b = graph.flag("transA"), graph.flag("transB")
    if place == "A":
        rows, depth = x.shape[::-1] if flips_a else x.shape
        width = columns(graph, depth)
    elif place == "B":
        depth, width = x.shape[::-1] if flips_b else x.shape
        rows = columns(graph, depth)
    else:
        rows, width = x.shape
        depth = 3
    left_shape = (depth, rows) if flips_a else (rows, depth)
    right_shape = (width, depth) if flips_b else (depth, width)
    left = x if place == "A" else graph.data("y", left_shape)
    right = x if place == "B" else graph.weights("w", right_shape)
    biases = {"row": (width,), "none": None, "scalar": (), "column": (rows, 1), "matrix": (rows, width)}
    shape = biases[graph.choice("bias", [usual_bias, *biases])]
    bias = None
    if place == "C":
        bias = x
    elif shape is not None:
        bias = graph.weights("bias", shape)
    alpha, beta = graph.choice("alpha", [None, 0.5]), graph.choice("beta", [None, None, 2, 0])
    flips = {"transA": flips_a or None, "transB": flips_b or None}
    return graph.node("Gemm", left, right, bias, alpha=alpha, beta=beta, **flips)


@link("reduce", dtypes=WIDE_NUMBERS)
def reduction(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", [*REDUCTIONS, *REDUCTIONS, *_RARER_REDUCTIONS])
    keepdims = graph.choice("keepdims", [None, 0])
    if graph.choice("has axes", [True, True, True, False]):
        return graph.node(op, x, axes=graph.axes(x.rank), keepdims=keepdims)
    may_do_nothing = graph.has(op, "noop_with_empty_axes")
    does_nothing = graph.choice("noop_with_empty_axes", [None, 1]) if may_do_nothing else None
    return graph.node(op, x, keepdims=keepdims, noop_with_empty_axes=does_nothing)


@link("arg-extreme", dtypes=NUMBERS)
def arg_extreme(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["ArgMax", "ArgMin"])
    takes_last = graph.choice("select_last_index", [None, 1]) if graph.has(op, "select_last_index") else None
    keepdims = graph.choice("keepdims", [None, 0])
    return graph.node(op, x, axis=graph.axis(x.rank), keepdims=keepdims, select_last_index=takes_last)


@link("softmax")
def softmax(graph: GraphBuilder, x: Tensor) -> Tensor:
    op = graph.choice("op", ["Softmax", "Softmax", "LogSoftmax"])
    return graph.node(op, x, axis=None if graph.flag("default axis") else graph.axis(x.rank))


@link("cumsum", dtypes=WIDE_NUMBERS)
def running_sum(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("CumSum", x, axis=graph.axis(x.rank), reverse=graph.choice("reverse", [None, 1]))


@link("layer-norm", opsets=LAYER_NORM_OPSETS)
def layer_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    axis = graph.axis(x.rank)
    scale = graph.weights("scale", x.shape[axis:])
    shift = graph.weights("shift", x.shape[axis:]) if graph.choice("shift", [True, False]) else None
    epsilon = graph.choice("epsilon", [None, 0.5])
    return graph.node("LayerNormalization", x, scale, shift, axis=axis, epsilon=epsilon)
