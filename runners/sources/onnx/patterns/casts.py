"""Casts, which optimisers merge or drop. Each may round, so few of them can go."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import CAST_TYPES, cast, compare
from runners.sources.onnx.patterns.image_links import average_pool, conv
from runners.sources.onnx.patterns.moving_links import concat, gather, pad, reshape, transpose
from runners.sources.onnx.patterns.registry import ALL_TYPES, any_link, in_turn, one_of, pattern

_casting = partial(pattern, ranks=(2, 1, 0), dtypes=ALL_TYPES, variants=30, is_usually_inside=True)

_casting("cast-chain", variants=50)(in_turn(cast, cast, cast))
_casting("cast-move-cast", ranks=(2, 3), variants=14)(
    in_turn(cast, one_of(transpose, reshape, gather, concat), cast)
)
_casting("cast-compare", variants=16)(in_turn(cast, compare))
pattern("pad-cast-conv", ranks=(4,), dtypes=("float16", "float32", "uint8"), takes_image=True)(
    in_turn(pad, lambda graph, x: graph.node("Cast", x, to=np.dtype("float32")), one_of(conv, average_pool))
)


@_casting("cast-and-back")
def cast_and_back(graph: GraphBuilder, x: Tensor) -> Tensor:
    through = np.dtype(graph.choice("through", ["float64", *CAST_TYPES, "int16", "uint32"]))
    return graph.node("Cast", graph.node("Cast", x, to=through), to=x.dtype)


@_casting("cast-around-any", ranks=(4, 2, 3), dtypes=("float16", "float32", "int64", "uint8"), variants=50)
def cast_around_any(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Computes one op in another type, as models of mixed precision do."""
    through = np.dtype(graph.choice("through", ["float32", "float32", "float16", "float64", "int32"]))
    return graph.node("Cast", graph.part("op", any_link, graph.node("Cast", x, to=through)), to=x.dtype)
