"""Normalisations as exporters spell them out."""

from functools import partial

import numpy as np

from runners.sources.onnx.patterns.arithmetic import square
from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.elementwise_links import add, clipped, multiply, relu
from runners.sources.onnx.patterns.image_links import batch_norm, instance_norm
from runners.sources.onnx.patterns.registry import IMAGES, LAYER_NORM_OPSETS, in_turn, one_of, pattern
from runners.sources.onnx.patterns.summing_links import layer_norm, softmax

_EPSILONS = (0.125, 1e-5, 1e-12)  # the first is large, so that it shows where it went
_add_input = partial(add, source="input", along="same")


@pattern("standardize")
def standardize(graph: GraphBuilder, x: Tensor) -> Tensor:
    axes = graph.axes(x.rank)
    centred = graph.node("Sub", x, graph.node("ReduceMean", x, axes=axes))
    return _divided_by_root(graph, centred, graph.node("ReduceMean", square(graph, centred), axes=axes))


@pattern("layer-norm-spelt-out", variants=14)
def layer_norm_spelt_out(graph: GraphBuilder, x: Tensor) -> Tensor:
    return _scaled_and_shifted(graph, standardize(graph, x))


@pattern("layer-norm-by-moments")
def layer_norm_by_moments(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Turns the statistics into a scale and a shift, as models from TensorFlow do."""
    axes = graph.axes(x.rank)
    mean = graph.node("ReduceMean", x, axes=axes)
    centred = graph.node("Sub", x, mean)
    variance = graph.node("ReduceMean", graph.node("Mul", centred, centred), axes=axes)
    root = graph.node("Sqrt", graph.node("Add", variance, graph.choice("epsilon", _EPSILONS)))
    scale = graph.node("Mul", graph.node("Reciprocal", root), graph.weights("scale", x.shape[-1:]))
    shift = graph.node("Sub", graph.weights("shift", x.shape[-1:]), graph.node("Mul", mean, scale))
    return graph.node("Add", graph.node("Mul", x, scale), shift)


@pattern("rms-norm", variants=14)
def rms_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.part("scale", partial(multiply, along="last axis"), _unit_rms(graph, x))


@pattern("norm-in-float32", dtypes=("float16", "float32", "float64"))
def norm_in_float32(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a normalisation of which only the statistics are taken in float32."""
    wide = graph.node("Cast", x, to=np.dtype("float32"))
    is_centred = graph.flag("centred")
    normal = graph.node("Cast", graph.part("", standardize if is_centred else _unit_rms, wide), to=x.dtype)
    scaled = graph.node("Mul", normal, graph.weights("scale", x.shape[-1:]))
    return graph.node("Add", scaled, graph.weights("shift", x.shape[-1:])) if is_centred else scaled


@pattern("l2-normalize")
def l2_normalize(graph: GraphBuilder, x: Tensor) -> Tensor:
    axes = graph.axes(x.rank)
    if not graph.flag("by ReduceL2"):
        return _divided_by_root(graph, x, graph.node("ReduceSum", square(graph, x), axes=axes))
    norm = clipped(graph, graph.node("ReduceL2", x, axes=axes), graph.choice("epsilon", _EPSILONS), None)
    return graph.node("Div", x, graph.node("Expand", norm, graph.node("Shape", x)))


@pattern("group-norm", ranks=IMAGES, takes_image=True)
def group_norm(graph: GraphBuilder, x: Tensor) -> Tensor:
    groups = graph.choice("groups", [count for count in (2, 1, x.shape[1]) if x.shape[1] % count == 0])
    grouped = graph.node("Reshape", x, shape=[0, groups, -1])
    scale, shift = graph.constant("ones", [1] * groups), graph.constant("zeros", [0] * groups)
    if graph.flag("scaled by group"):
        scale = graph.weights("group scale", [groups])
    epsilon = graph.choice("epsilon", _EPSILONS)
    normal = graph.node("InstanceNormalization", grouped, scale, shift, epsilon=epsilon)
    shape = graph.node("Shape", x) if graph.flag("shape is read off") else x.shape
    return _scaled_and_shifted(graph, graph.node("Reshape", normal, shape=shape), "channels")


@pattern("softmax-spelt-out")
def softmax_spelt_out(graph: GraphBuilder, x: Tensor) -> Tensor:
    axes = graph.axes(x.rank)
    if graph.choice("shifted", [True, False]):
        x = graph.node("Sub", x, graph.node("ReduceMax", x, axes=axes))
    powers = graph.node("Exp", x)
    total = graph.node("ReduceSum", powers, axes=axes)
    if graph.flag("logarithm"):
        return graph.node("Sub", x, graph.node("Log", total))
    return graph.node("Div", powers, total)


@pattern("log-of-softmax")
def log_of_softmax(graph: GraphBuilder, x: Tensor) -> Tensor:
    return graph.node("Log", graph.node("Softmax", x, axis=graph.axis(x.rank)))


def _unit_rms(graph: GraphBuilder, x: Tensor) -> Tensor:
    return _divided_by_root(graph, x, graph.node("ReduceMean", square(graph, x), axes=graph.axes(x.rank)))


def _divided_by_root(graph: GraphBuilder, x: Tensor, squares: Tensor) -> Tensor:
    """Divides `x` by the root of `squares` and an epsilon, in one of the ways that exporters write."""
    epsilon = graph.choice("epsilon", _EPSILONS)
    form = graph.choice("division", ["Div", "Div", "Reciprocal", "one over", "Pow", "epsilon outside", "Max"])
    if form == "epsilon outside":
        return graph.node("Div", x, graph.node("Add", graph.node("Sqrt", squares), epsilon))
    safe = graph.node("Max" if form == "Max" else "Add", squares, epsilon)
    if form == "Pow":
        return graph.node("Mul", x, graph.node("Pow", safe, -0.5))
    root = graph.node("Sqrt", safe)
    if form == "Reciprocal":
        return graph.node("Mul", x, graph.node("Reciprocal", root))
    if form == "one over":
        return graph.node("Mul", x, graph.node("Div", 1, root))
    return graph.node("Div", x, root)


def _scaled_and_shifted(graph: GraphBuilder, x: Tensor, along: str = "last axis") -> Tensor:
    return in_turn(partial(multiply, along=along), partial(add, along=along))(graph, x)


_with_layer_norm = partial(pattern, opsets=LAYER_NORM_OPSETS, variants=14)
_with_layer_norm("skip-layer-norm")(in_turn(_add_input, layer_norm))
_with_layer_norm("bias-skip-layer-norm")(in_turn(add, _add_input, layer_norm))
pattern("skip-norm-spelt-out")(in_turn(_add_input, one_of(layer_norm_spelt_out, rms_norm)))
pattern("bias-softmax")(in_turn(_add_input, softmax))
pattern("norm-and-scale", ranks=IMAGES, takes_image=True)(
    in_turn(one_of(batch_norm, instance_norm), partial(_scaled_and_shifted, along="channels"), relu)
)
