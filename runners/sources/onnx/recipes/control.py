"""Ops with a subgraph. It only passes values on, so that no other op's gaps are held against these."""

import numpy as np
from onnx import GraphProto, helper, numpy_helper

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.graphs.subgraph import tensor_info
from runners.sources.onnx.recipes.registry import Samples, recipe


def _passing_on(inputs: dict[str, Array], sources: list[str]) -> GraphProto:
    """Returns a subgraph with these inputs, whose outputs are copies of the inputs named in `sources`."""
    nodes = [helper.make_node("Identity", [source], [f"out{index}"]) for index, source in enumerate(sources)]
    outputs = [tensor_info(f"out{index}", inputs[source]) for index, source in enumerate(sources)]
    return helper.make_graph(
        nodes, "body", [tensor_info(name, like) for name, like in inputs.items()], outputs
    )


def _giving(name: str, value: Array) -> GraphProto:
    """Returns a subgraph without inputs that gives this value."""
    node = helper.make_node("Identity", [f"{name}_value"], [name])
    return helper.make_graph(
        [node], name, [], [tensor_info(name, value)], [numpy_helper.from_array(value, node.input[0])]
    )


@recipe("If")
def branch(draw: RecipeDraw) -> Samples:
    for form, condition in (("then", True), ("else", False)):
        values = {name: draw.values((19,)) for name in ("then", "else")}
        branches = {f"{name}_branch": _giving(name, value) for name, value in values.items()}
        yield Sample(form, [np.asarray(condition)], **branches)


@recipe("Loop")
def loop(draw: RecipeDraw) -> Samples:
    a, b, going = draw.values((draw.batch, 7)), draw.values((draw.batch, 7)), np.asarray(True)
    count = np.asarray(3, np.int64)
    carried = {"step": count, "going": going, "a": a, "b": b}
    swapping = _passing_on(carried, ["going", "b", "a"])
    stacking = _passing_on(carried, ["going", "a", "b", "b"])
    yield Sample("swapping", [None, going, a, b], output_count=2, M=count, body=swapping)
    yield Sample("stacking", [None, going, a, b], output_count=3, M=count, body=stacking)


@recipe("Scan")
def scan(draw: RecipeDraw) -> Samples:
    first, steps = draw.values((draw.batch, 7)), draw.values((3, draw.batch, 7))
    is_batched = draw.version == 8  # there the first axis is a batch, and the second is scanned
    inputs = [None, first, steps.swapaxes(0, 1).copy()] if is_batched else [first, steps]
    like = first[0] if is_batched else first
    for form, source in (("copying", "step"), ("delaying", "state")):
        body = _passing_on({"state": like, "step": like}, ["step", source])
        yield Sample(form, inputs, output_count=2, body=body, num_scan_inputs=1)
