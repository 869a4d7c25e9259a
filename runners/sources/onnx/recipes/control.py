"""Ops with a subgraph. It only passes values on, so that no other op's gaps are held against these."""

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

from runners.cases.values import Array
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.recipes.book import Samples, recipe


def _info(name: str, like: Array) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), like.shape)


def _passing_on(inputs: dict[str, Array], sources: list[str]) -> GraphProto:
    nodes = [helper.make_node("Identity", [source], [f"out{index}"]) for index, source in enumerate(sources)]
    outputs = [_info(f"out{index}", inputs[source]) for index, source in enumerate(sources)]
    return helper.make_graph(nodes, "body", [_info(*each) for each in inputs.items()], outputs)


def _giving(name: str, value: Array) -> GraphProto:
    node = helper.make_node("Identity", [f"{name}_value"], [name])
    return helper.make_graph(
        [node], name, [], [_info(name, value)], [numpy_helper.from_array(value, node.input[0])]
    )


@recipe("If")
def branch(g: RecipeDraw) -> Samples:
    for form, condition in (("then", True), ("else", False)):
        values = {name: g.values((19,)) for name in ("then", "else")}
        branches = {f"{name}_branch": _giving(name, value) for name, value in values.items()}
        yield Sample(form, [np.asarray(condition)], values[form], **branches)


@recipe("Loop")
def loop(g: RecipeDraw) -> Samples:
    a, b, going = g.values((g.batch, 7)), g.values((g.batch, 7)), np.asarray(True)
    count = np.asarray(3, np.int64)
    carried = {"step": count, "going": going, "a": a, "b": b}
    swapping, stacking = (_passing_on(carried, ["going", *each]) for each in ("ba", "abb"))
    yield Sample("swapping", [None, going, a, b], b, a, M=count, body=swapping)
    yield Sample("stacking", [None, going, a, b], a, b, np.stack([b] * 3), M=count, body=stacking)


@recipe("Scan")
def scan(g: RecipeDraw) -> Samples:
    first, steps = g.values((g.batch, 7)), g.values((3, g.batch, 7))
    delayed = np.concatenate([first[None], steps[:-1]])
    for form, source, y in (("copying", "step", steps), ("delaying", "state", delayed)):
        like = first[0] if g.version == 8 else first  # in version 8 the first axis is a batch
        named = {"body": _passing_on({"state": like, "step": like}, ["step", source]), "num_scan_inputs": 1}
        if g.version == 8:
            yield Sample(
                form, [None, first, steps.swapaxes(0, 1).copy()], steps[-1], y.swapaxes(0, 1), **named
            )
        else:
            yield Sample(form, [first, steps], steps[-1], y, **named)
