"""Convolutions and pools, with the neighbours that optimisers fold into them or lay out with them."""

from functools import partial

from runners.sources.onnx.patterns.activations import hard_swish, plain_swish
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import (
    add,
    clip,
    curve,
    divide,
    leaky_relu,
    multiply,
    parametric_relu,
    relu,
    s_curve,
    subtract,
)
from runners.sources.onnx.patterns.image_links import (
    average_pool,
    batch_norm,
    conv,
    conv_transpose,
    global_pool,
    max_pool,
    pool_window,
    resize,
)
from runners.sources.onnx.patterns.moving_links import pad, transpose
from runners.sources.onnx.patterns.registry import IMAGES, WITH_OLD_OPSETS, any_link, in_turn, one_of, pattern

image_pattern = partial(pattern, ranks=IMAGES, takes_image=True, opsets=WITH_OLD_OPSETS, variants=14)

activation = one_of(relu, clip, leaky_relu, s_curve, curve, parametric_relu, plain_swish, hard_swish)
_shift_channels = partial(add, along="channels")
_scale_channels = partial(multiply, along="channels")
_any_conv = one_of(conv, conv, conv_transpose)

image_pattern("conv-add")(in_turn(conv, _shift_channels))
image_pattern("conv-mul")(in_turn(conv, _scale_channels))
image_pattern("conv-batch-norm")(in_turn(conv, batch_norm))
image_pattern("conv-activation", variants=24)(in_turn(conv, activation))
image_pattern("conv-add-activation")(in_turn(conv, partial(add, source="input", along="same"), activation))
image_pattern("conv-transpose-scale")(
    in_turn(conv_transpose, one_of(batch_norm, add, multiply), _shift_channels)
)
image_pattern("scale-conv")(in_turn(_scale_channels, _any_conv))
image_pattern("shift-conv")(in_turn(one_of(batch_norm, add, subtract, divide), conv))
image_pattern("pad-conv", variants=24)(in_turn(pad, _any_conv))
image_pattern("pad-max-pool", dtypes=("float32", "float16", "float64", "int8", "uint8"))(
    in_turn(pad, max_pool)
)
image_pattern("pad-average-pool")(in_turn(pad, average_pool))
image_pattern("conv-pool")(in_turn(conv, one_of(max_pool, average_pool, global_pool)))
image_pattern("conv-resize", ranks=(4,), opsets=(17, 13, 11, 19))(in_turn(conv, resize))
image_pattern("conv-conv")(in_turn(conv, relu, conv))
image_pattern("conv-and-any", ranks=(4,), variants=70)(in_turn(conv, any_link))
image_pattern("conv-channels-last")(
    in_turn(partial(transpose, usual="channels first"), conv, partial(transpose, usual="channels last"))
)


@image_pattern("residual-block")
def residual_block(graph: GraphBuilder, x: Tensor) -> Tensor:
    branch = graph.part("branch", conv, x)
    shortcut = graph.part("shortcut", conv, x) if graph.choice("shortcut", ["Conv", "none"]) == "Conv" else x
    return graph.node("Relu", graph.node(graph.choice("op", ["Add", "Sum", "Mul"]), branch, shortcut))


@image_pattern("conv-concat")
def conv_concat(graph: GraphBuilder, x: Tensor) -> Tensor:
    left = graph.part("left", conv, x)
    count = graph.choice("filters", [16, 8, 3])
    filters = graph.weights("filters", (count, left.shape[1], *[1] * (x.rank - 2)))
    return graph.node("Concat", left, graph.node("Conv", left, filters), axis=graph.axis(x.rank, usual=1))


@image_pattern("squeeze-and-excite")
def squeeze_and_excite(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Gates a Conv's output by its own average, so that a blocked tensor is broadcast against another."""
    features = graph.part("conv", conv, x)
    gate = graph.node("Sigmoid", graph.node("GlobalAveragePool", features))
    return graph.node(graph.choice("op", ["Mul", "Add"]), features, gate)


@image_pattern("pool-with-indices", opsets=(17, 13, 21, 11))
def pool_with_indices(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds a MaxPool with both outputs.

    The indices count the places of a padded tensor, and tell which of two zeros a Relu made.
    """
    before = graph.part("before", one_of(pad, relu, transpose), x)
    return graph.node_with_outputs(2, "MaxPool", before, **pool_window(graph, before))


@image_pattern("scale-through-pool")
def scale_through_pool(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a scale, a shift or a Relu before a pool.

    A negative scale turns a maximum into a minimum, and a shift must not reach the padding.
    """
    return in_turn(one_of(multiply, add, relu), one_of(max_pool, average_pool, global_pool))(graph, x)
