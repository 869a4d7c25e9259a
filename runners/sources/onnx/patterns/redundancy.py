"""Nodes that optimisers need not run: no-ops, repeated nodes, and nodes that read only constants."""

import numpy as np
from onnx import GraphProto, helper

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor
from runners.sources.onnx.patterns.moving_links import TO_THE_END
from runners.sources.onnx.patterns.operands import on_either_side
from runners.sources.onnx.patterns.registry import LINKS, NUMBERS, AddNodes, any_link, pattern

_NO_OPS: dict[str, AddNodes] = {
    "Identity": lambda graph, x: graph.node("Identity", x),
    "Dropout": lambda graph, x: graph.node("Dropout", x),
    "Cast": lambda graph, x: graph.node("Cast", x, to=x.dtype),
    "CastLike": lambda graph, x: graph.node("CastLike", x, x),
    "Reshape": lambda graph, x: graph.node("Reshape", x, shape=x.shape),
    "Expand": lambda graph, x: graph.node("Expand", x, shape=x.shape),
    "Transpose": lambda graph, x: graph.node("Transpose", x, perm=range(x.rank)),
    "Slice": lambda graph, x: graph.node("Slice", x, starts=[0], ends=[TO_THE_END]),
    "Pad": lambda graph, x: graph.node("Pad", x, pads=[0] * 2 * x.rank),
    "Tile": lambda graph, x: graph.node("Tile", x, repeats=[1] * x.rank),
    "Concat": lambda graph, x: graph.node("Concat", x, axis=0),
    "Split": lambda graph, x: graph.node("Split", x, split=x.shape[:1]),
    "Gather": lambda graph, x: graph.node("Gather", x, indices=np.arange(x.shape[0])),
    "Sum": lambda graph, x: graph.node("Sum", x),
    "Max": lambda graph, x: graph.node("Max", x),
    "Clip": lambda graph, x: graph.node("Clip", x),
    "ReduceSum": lambda graph, x: graph.node("ReduceSum", x, noop_with_empty_axes=1),
    "MaxPool": lambda graph, x: graph.node("MaxPool", x, kernel_shape=[1] * (x.rank - 2)),
}


@pattern("no-op", dtypes=NUMBERS, variants=50)
def no_op(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds a node that changes nothing.

    At the graph's ends it cannot simply go, since the names of inputs and outputs must stay.
    """
    add_no_op = _NO_OPS[graph.choice("op", _NO_OPS)]
    place = graph.choice("place", ["between", "first", "last", "twice", "both outputs", "two outputs"])
    source = x if place in ("first", "twice") else graph.node("Abs", x)
    copy = add_no_op(graph, source)
    match place:
        case "last":
            return [copy]
        case "twice":
            return [add_no_op(graph, copy)]
        case "both outputs":
            return [copy, source]
        case "two outputs":
            return [copy, add_no_op(graph, source)]
    return [graph.node("Add", copy, x)]


@pattern("branch", dtypes=("float32", "int32", "float16"), variants=30)
def branch(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds an If.

    A constant condition lets a branch take the If's place. What a branch reads must not be dropped.
    """
    source = graph.node("Abs", x)
    op = graph.choice("op", _NO_OPS)
    branches = {
        "then_branch": _reading("Neg", _NO_OPS[op](graph, source)),
        "else_branch": _reading("Identity", x),
    }
    is_true = np.array(graph.choice("condition", [True, False]))
    give = graph.fed if graph.flag("is fed") else graph.constant
    condition = give("condition", is_true)
    return graph.node("Add", graph.node("If", condition, **branches), source)


def _reading(op: str, x: Tensor) -> GraphProto:
    """Returns a subgraph of one node, which reads a value of the graph around it."""
    name = f"{op.lower()}_of_{x.name}"
    output = helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
    return helper.make_graph([helper.make_node(op, [x.name], [name])], name, [], [output])


@pattern("dropout", opsets=(17, 13, 21, 23), variants=8)
def dropout(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds a Dropout that drops nothing, but whose mask may be wanted."""
    ratio, is_training = graph.choice("ratio and training", [(0.5, False), (0, True), (0, False)])
    inputs = graph.constant("ratio", ratio), graph.constant("training", is_training, bool)
    count = graph.choice("outputs", [2, 1])
    kept, *masks = graph.node_with_outputs(count, "Dropout", graph.node("Abs", x), *inputs)
    return [
        graph.node("Neg", kept),
        *(graph.node("Not", mask) for mask in masks if graph.flag("mask is read")),
    ]


@pattern("twins", ranks=(3, 4, 2), dtypes=("float32", "int32", "float16"), variants=70)
def twins(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds one link twice to one value: alike, or with other choices and constants."""
    name = graph.choice("link", [name for name, link in LINKS.items() if link.takes(x)])
    scopes = (name, name) if graph.choice("alike", [True, False, False]) else (name, f"second {name}")
    first, second = (graph.part(scope, LINKS[name].first_output, x) for scope in scopes)
    # Outputs of the graph are seldom merged, so each is read by another node.
    return [graph.node("Unsqueeze", first, axes=[0]), graph.node("Unsqueeze", second, axes=[-1])]


@pattern("common-subexpression", dtypes=NUMBERS)
def common_subexpression(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds two nodes that are equal, or that differ only in the order of their operands."""
    op = graph.choice("op", ["Sub", "Add", "Mul", "Max", "MatMul"])
    y = graph.data("y", x.shape)
    return graph.node("Concat", graph.node(op, x, y), on_either_side(graph, op, x, y), axis=0)


@pattern("like-constants", dtypes=NUMBERS)
def like_constants(graph: GraphBuilder, x: Tensor) -> list[Tensor]:
    """Adds constants that may be shared, unless they differ in shape, type or a late element."""
    values = graph.tensor("c", x.shape[-1:] if graph.flag("vectors") else (), 1, 3, plain=True)
    changed = values.copy()
    changed.flat[-1] += 1
    others = {"equal": values.copy(), "higher rank": values[..., None, None], "last differs": changed}
    others["another type"] = values.astype(np.int32 if graph.is_float else np.float32)
    other = graph.constant("d", others[graph.choice("other", others)])
    second = x if other.dtype == x.dtype else graph.node("Cast", x, to=other.dtype)
    return [graph.node("Add", x, graph.constant("c", values)), graph.node("Mul", second, other)]


@pattern("constant-folding", ranks=(3, 4, 2), dtypes=("float32", "int32", "float16", "int64"), variants=70)
def constant_folding(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds a link to a constant.

    It is computed while the model loads, often by other code than the kernel's.
    """
    folded = graph.part("op", any_link, graph.constant("held", graph.tensor("held", x.shape)))
    flat = [graph.node("Reshape", value, shape=[-1]) for value in (folded, x)]
    if folded.dtype != x.dtype:
        flat[1] = graph.node("Cast", flat[1], to=folded.dtype)
    return graph.node("Concat", *flat, axis=0)
