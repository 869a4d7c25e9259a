"""Transposes, which optimisers push through other ops until they meet and cancel."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import add, parametric_relu, variadic, where
from runners.sources.onnx.patterns.image_links import average_pool, max_pool, resize
from runners.sources.onnx.patterns.moving_links import (
    concat,
    expand,
    flatten,
    gather,
    pad,
    permutation,
    reshape,
    sliced,
    split,
    squeeze,
    tile,
    transpose,
    unsqueeze,
)
from runners.sources.onnx.patterns.quantising_links import QUANTIZED_OPSETS, snap_to_grid
from runners.sources.onnx.patterns.registry import (
    ALL_TYPES,
    AddNodes,
    any_link,
    in_turn,
    one_of,
    pattern,
)
from runners.sources.onnx.patterns.summing_links import arg_extreme, reduction, running_sum, softmax

_transposing = partial(
    pattern, ranks=(4, 3, 2, 5), dtypes=("float32", "float16", "int32", "uint8"), variants=14
)


def _between_transposes(step: AddNodes) -> AddNodes:
    """Returns a function that adds the step between two Transposes.

    Where the rank stays, the second usually undoes the first.
    """

    def add_nodes(graph: GraphBuilder, x: Tensor) -> Tensor:
        perm = permutation(graph, x.rank, "channels first")
        y = graph.part("op", step, graph.node("Transpose", x, perm=perm))
        if y.rank == x.rank and graph.choice("undone", [True, True, False]):
            return graph.node("Transpose", y, perm=np.argsort(perm))
        return graph.part("second", transpose, y) if y.rank else y

    return add_nodes


def first_part(graph: GraphBuilder, x: Tensor) -> Tensor:
    return split(graph, x)[0]


_transposing("transpose-twice", dtypes=ALL_TYPES)(in_turn(transpose, transpose))
_transposing("transpose-reshape")(in_turn(transpose, one_of(reshape, flatten)))
_transposing("reshape-transpose")(in_turn(reshape, transpose, reshape))
_transposing("transposed-elementwise")(_between_transposes(one_of(add, variadic, where, parametric_relu)))
_transposing("transposed-reduction", variants=24)(_between_transposes(one_of(reduction, arg_extreme)))
_transposing("transposed-softmax", dtypes=("float32", "float16"))(
    _between_transposes(one_of(softmax, running_sum))
)
_transposing("transposed-concat")(_between_transposes(one_of(concat, first_part, tile)))
_transposing("transposed-slice")(_between_transposes(one_of(sliced, gather)))
_transposing("transposed-pad", variants=8)(_between_transposes(pad))
_transposing("transposed-rank-change")(_between_transposes(one_of(unsqueeze, squeeze, expand, reshape)))
_transposing("transposed-pool", ranks=(4, 3), dtypes=("float32", "uint8", "int8"))(
    _between_transposes(one_of(max_pool, resize, average_pool))
)
_transposing("transposed-grid", dtypes=("float32",), opsets=QUANTIZED_OPSETS)(
    _between_transposes(snap_to_grid)
)
_transposing("transposed-any", variants=70)(_between_transposes(any_link))


@_transposing("two-transposed-inputs")
def two_transposed_inputs(graph: GraphBuilder, x: Tensor) -> Tensor:
    left = graph.part("left", transpose, x)
    perm = graph.part("right", lambda graph, x: permutation(graph, x.rank), x)
    other = graph.data("y", [left.shape[axis] for axis in np.argsort(perm)])
    op = graph.choice("op", ["Add", "Concat", "Mul", "Max"])
    axis = graph.axis(x.rank) if op == "Concat" else None
    joined = graph.node(op, left, graph.node("Transpose", other, perm=perm), axis=axis)
    return graph.node("Transpose", joined, perm=np.argsort(perm))


@_transposing("channel-shuffle", ranks=(4, 3), takes_image=True, variants=8)
def channel_shuffle(graph: GraphBuilder, x: Tensor) -> Tensor:
    batch, channels, *sides = x.shape
    groups = graph.choice("groups", [count for count in (2, 4, 3, 1) if channels % count == 0])
    rest = [-1] if graph.flag("flat") else sides
    grouped = graph.node("Reshape", x, shape=[batch, groups, channels // groups, *rest])
    swapped = graph.node("Transpose", grouped, perm=permutation(graph, grouped.rank, "second and third"))
    return graph.node("Reshape", swapped, shape=x.shape)


@_transposing("pixel-shuffle", ranks=(4,), takes_image=True, variants=8)
def pixel_shuffle(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Spells out DepthToSpace in its two modes, SpaceToDepth, and mixtures that are none of them."""
    batch, channels, height, width = x.shape
    wider, deeper = [batch, -1, 2 * height, 2 * width], [batch, 4 * channels, height // 2, width // 2]
    forms = {
        "depth first": ([batch, -1, 2, 2, height, width], [0, 1, 4, 2, 5, 3], wider),
        "blocks first": ([batch, 2, 2, -1, height, width], [0, 3, 4, 1, 5, 2], wider),
        "blocks swapped": ([batch, -1, 2, 2, height, width], [0, 1, 4, 3, 5, 2], wider),
        "oblong": ([batch, -1, 1, 4, height, width], [0, 1, 4, 2, 5, 3], wider),
        "to depth": ([batch, channels, -1, 2, width // 2, 2], [0, 3, 5, 1, 2, 4], deeper),
        "to depth, channels first": ([batch, channels, -1, 2, width // 2, 2], [0, 1, 3, 5, 2, 4], deeper),
    }
    divided, perm, merged = forms[graph.choice("form", forms)]
    moved = graph.node("Transpose", graph.node("Reshape", x, shape=divided), perm=perm)
    return graph.node("Reshape", moved, shape=merged)
