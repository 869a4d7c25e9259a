"""The parts of a transformer: attention, rotary positions and embeddings."""

import math

import numpy as np

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.operands import mask
from runners.sources.onnx.patterns.registry import LAYER_NORM_OPSETS, pattern
from runners.sources.onnx.patterns.summing_links import layer_norm

_HIDDEN = -10_000  # a score after which a key gets no weight


@pattern("attention", ranks=(4, 3), variants=16)
def attention(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds scaled dot-product attention, with `x` as the query."""
    *batch, length, width = x.shape
    keys = graph.choice("keys", [length, 1, 5], "free")
    if graph.flag("one head of keys"):
        batch[-1] = 1
    key, value = (graph.data(name, (*batch, keys, width), -1, 1) for name in ("key", "value"))
    flipped = graph.node("Transpose", key, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    scaling = graph.choice("scaling", ["Mul", "Div", "query", "both", "none"])
    scale = graph.choice("scale", [1 / math.sqrt(width), 0.25])
    if scaling in ("query", "both"):
        x = graph.node("Mul", x, scale)
    scores = graph.node("MatMul", x, graph.node("Mul", flipped, scale) if scaling == "both" else flipped)
    if scaling in ("Mul", "Div"):
        scores = graph.node(scaling, scores, scale if scaling == "Mul" else 1 / scale)
    return graph.node("MatMul", graph.node("Softmax", _masked(graph, scores), axis=-1), value)


def _masked(graph: GraphBuilder, scores: Tensor) -> Tensor:
    shapes = {
        "matrix": scores.shape[-2:],
        "by key": (*[1] * (scores.rank - 1), scores.shape[-1]),
        "full": scores.shape,
    }
    shape = shapes[graph.choice("mask's shape", shapes)]
    match graph.choice("masking", ["added", "causal", "Where", "none"]):
        case "added":
            return graph.node("Add", scores, graph.data("bias", shape))
        case "causal":
            future = np.triu(np.full(scores.shape[-2:], _HIDDEN), 1)
            return graph.node("Add", scores, graph.constant("bias", future, scores.dtype))
        case "Where":
            return graph.node("Where", mask(graph, shape), scores, _HIDDEN)
    return scores


@pattern("attention-heads", ranks=(3,))
def attention_heads(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds self-attention, with the heads split off and merged again."""
    heads = graph.choice("heads", [count for count in (2, 1, 3) if x.shape[-1] % count == 0])
    split = graph.node("Reshape", x, shape=[0, 0, heads, -1])
    query = graph.node("Transpose", split, perm=[0, 2, 1, 3])
    scores = graph.node("MatMul", query, graph.node("Transpose", split, perm=[0, 2, 3, 1]))
    shares = graph.node("Softmax", graph.node("Div", scores, 8), axis=-1)
    mixed = graph.node("Transpose", graph.node("MatMul", shares, query), perm=[0, 2, 1, 3])
    return graph.node("Reshape", mixed, shape=[0, 0, -1])


@pattern("rotary-positions", ranks=(4, 3))
def rotary_positions(graph: GraphBuilder, x: Tensor) -> Tensor:
    width = x.shape[-1]
    if graph.flag("by Split"):
        front, back = graph.node_with_outputs(2, "Split", x, axis=-1, split=[width // 2, width - width // 2])
    else:
        front = graph.node("Slice", x, starts=[0], ends=[width // 2], axes=[-1])
        back = graph.node("Slice", x, starts=[width // 2], ends=[width], axes=[-1])
    negated = graph.node("Mul", back, -1) if graph.flag("by Mul") else graph.node("Neg", back)
    turned = graph.node("Concat", negated, front, axis=-1)
    shape = (*[1] * (x.rank - 2), *x.shape[-2:])
    cosines, sines = graph.data("cos", shape, -1, 1), graph.data("sin", shape, -1, 1)
    return graph.node("Add", graph.node("Mul", x, cosines), graph.node("Mul", turned, sines))


@pattern("repeated-heads", ranks=(4, 3))
def repeated_heads(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Repeats each head of keys, so that it serves two heads of queries."""
    axis = graph.choice("axis", [2, 1])
    apart = graph.node("Unsqueeze", x, axes=[axis])
    wide = graph.node("Expand", apart, shape=[*x.shape[:axis], 2, *x.shape[axis:]])
    keys = graph.node("Reshape", wide, shape=[x.shape[0], 2 * x.shape[1], *x.shape[2:]])
    return graph.node("MatMul", graph.data("query", (*keys.shape[:-2], 2, keys.shape[-2])), keys)


@pattern("embeddings", ranks=(2,), dtypes=("int64", "int32"), bounds=(0, 4), opsets=LAYER_NORM_OPSETS)
def embeddings(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Looks up the words that `x` numbers, and adds the rows of their positions."""
    batch, length = x.shape
    words = graph.node("Sub", x, 2) if graph.flag("negative numbers") else x
    graph.take_type(np.dtype("float32"))
    width = graph.choice("width", [4, 3, 16], "free")
    total = graph.node("Gather", graph.weights("words", (5, width)), words)
    order = np.arange(length)[:: graph.choice("direction", [1, -1])]
    positions = graph.constant("positions", np.tile(order, (graph.choice("rows", [batch, 1]), 1)))
    places = graph.node("Gather", graph.weights("places", (length, width)), positions)
    total = graph.node("Add", total, places)
    if graph.choice("segments", [True, False]):
        segments = graph.fed("segments", graph.tensor("segments", x.shape, 0, 1, x.dtype, plain=True))
        total = graph.node("Add", total, graph.node("Gather", graph.weights("kinds", (2, width)), segments))
    return graph.part("norm", layer_norm, total)
