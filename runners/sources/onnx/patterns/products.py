"""Products of matrices, with the neighbours that optimisers fold into them."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.convolutions import activation
from runners.sources.onnx.patterns.elementwise_links import add, cast, divide, multiply
from runners.sources.onnx.patterns.image_links import batch_norm
from runners.sources.onnx.patterns.moving_links import reshape, transpose
from runners.sources.onnx.patterns.operands import on_either_side, operand
from runners.sources.onnx.patterns.registry import FLOATS, MATRICES, in_turn, one_of, pattern
from runners.sources.onnx.patterns.summing_links import WIDE_NUMBERS, columns, gemm, matmul

_of_matrices = partial(pattern, ranks=(2,), variants=14)
_of_batches = partial(pattern, ranks=(2, 3, 4, 1), dtypes=WIDE_NUMBERS, variants=14)
_scale = one_of(multiply, divide)

_of_batches("matmul-add", variants=24)(in_turn(matmul, add))
_of_batches("matmul-scale")(in_turn(matmul, _scale))
_of_batches("scale-matmul")(in_turn(_scale, matmul))
_of_batches("matmul-add-activation", ranks=MATRICES, dtypes=("float32", "float16"))(
    in_turn(matmul, add, activation)
)
_of_batches("transpose-matmul", ranks=(*MATRICES, 5), variants=24)(in_turn(transpose, matmul))
_of_batches("transpose-cast-matmul", ranks=MATRICES, variants=8)(in_turn(transpose, cast, matmul))
_of_batches("matmul-transpose")(in_turn(matmul, transpose))
_of_batches("matmul-matmul")(in_turn(matmul, matmul))
_of_batches("reshape-matmul-reshape", ranks=(3, 4))(in_turn(reshape, one_of(matmul, gemm), reshape))
_of_matrices("matmul-batch-norm", ranks=(2, 3))(in_turn(matmul, batch_norm))
_of_matrices("gemm-activation")(in_turn(gemm, activation))
_of_matrices("gemm-scale")(in_turn(gemm, one_of(multiply, add, batch_norm)))
_of_matrices("transpose-gemm")(in_turn(transpose, gemm))
_of_matrices("gemm-transpose")(in_turn(partial(gemm, usual_bias="none"), transpose))


@_of_batches("matmul-reshape-batch-norm", ranks=(2, 3), dtypes=FLOATS, variants=8)
def matmul_reshape_batch_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a move between a product and a BatchNormalization.

    The channels are the product's columns only if the move between leaves them second.
    """
    return in_turn(matmul, one_of(reshape, transpose), batch_norm)(graph, x)


@_of_matrices("gemm-sum")
def gemm_sum(graph: GraphBuilder, x: Tensor) -> Tensor:
    product = graph.part("product", partial(gemm, usual_bias="none"), x)
    return on_either_side(
        graph, graph.choice("op", ["Sum", "Add"]), product, operand(graph, product, "input")
    )


@_of_batches("both-transposed", ranks=MATRICES)
def both_transposed(graph: GraphBuilder, x: Tensor) -> Tensor:
    left = graph.part("left", transpose, x)
    other = x if graph.flag("of itself") else graph.data("y", left.shape)
    return graph.node("MatMul", left, graph.part("right", transpose, other))


@_of_batches("parallel-matmuls", ranks=MATRICES, variants=8)
def parallel_matmuls(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds three products of `x`, as for queries, keys and values.

    They may become one product and a Split.
    """
    outputs = []
    for name in ("query", "key", "value"):
        width = graph.part(name, lambda graph, x: columns(graph, x.shape[-1]), x)
        product = graph.node("MatMul", x, graph.weights(name, (x.shape[-1], width)))
        if graph.choice(f"{name} bias", [True, False]):
            product = graph.node("Add", product, graph.weights(f"{name} bias", (width,)))
        outputs.append(product)
    return outputs


@_of_batches("product-and-sum", ranks=MATRICES, variants=8)
def product_and_sum(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a dot product, spelt out."""
    product = graph.node("Mul", x, operand(graph, x))
    keepdims = graph.choice("keepdims", [0, 1])
    return graph.node("ReduceSum", product, axes=graph.axes(x.rank), keepdims=keepdims)


@_of_batches("special-matrix", ranks=MATRICES, variants=8)
def special_matrix(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a product that is no more than a copy, a scale or a sum."""
    depth = x.shape[-1]
    matrices = {
        "identity": np.eye(depth),
        "diagonal": np.diag(np.arange(depth) - 1),
        "permutation": np.eye(depth)[::-1],
        "ones": np.ones((depth, 1)),
        "zeros": np.zeros((depth, depth)),
    }
    matrix = graph.constant("w", matrices[graph.choice("matrix", matrices)], x.dtype)
    return graph.node("Add", graph.node("MatMul", x, matrix), 1)
