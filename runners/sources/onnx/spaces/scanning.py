"""Scan, whose subgraph computes as little as those of If and Loop."""

from typing import Any

import numpy as np
from onnx import GraphProto

from runners.cases.values import Array
from runners.sources.onnx.graphs.subgraph import Subgraph
from runners.sources.onnx.spaces.control import OUTER, adds, small_shape, whole_numbers
from runners.sources.onnx.spaces.moving import noted_flag
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space


@space("Scan")
def scan(pick: OpPicker) -> Arguments:
    shape = small_shape(pick)
    state_count, sequence_count = pick.choice("states", [1, 0, 2]), pick.choice("scan inputs", [1, 2])
    stack_count = pick.choice("scan outputs", [1, 0, 2] if state_count else [1, 2])
    length = 0 if pick.flag("no steps", "rare") else pick.choice("length", [2, 1, 3, 7], "free")
    if not length:
        pick.note("a sequence of length 0")
        pick.unconfirmed()
    batch = (pick.size("batch", most=3),) if pick.version == 8 else ()
    states = [whole_numbers(pick, f"state {index}", (*batch, *shape)) for index in range(state_count)]
    sequences = [
        whole_numbers(pick, f"sequence {index}", (*batch, length, *shape)) for index in range(sequence_count)
    ]
    captured = {}
    if stack_count and noted_flag(pick, "a value from outside", "rare"):
        captured[OUTER] = whole_numbers(pick, OUTER, shape)
    body = _body(pick, pick.array(np.zeros(shape)), state_count, sequence_count, stack_count)
    named: dict[str, Any] = {
        "body": body,
        "num_scan_inputs": sequence_count,
        "outputs": state_count + stack_count,
    }
    if batch:
        lengths = None
        if pick.flag("lengths"):
            lengths = pick.rng("lengths").integers(min(length, 1), length + 1, batch)
        directions = _directions(pick, "directions", sequence_count)
        return Arguments(lengths, *states, *sequences, captured=captured, directions=directions, **named)
    for side, count in (("input", sequence_count), ("output", stack_count)):
        if count:
            named[f"scan_{side}_directions"] = _directions(pick, f"scan_{side}_directions", count)
            named[f"scan_{side}_axes"] = _axes(pick, f"scan_{side}_axes", count, len(shape) + 1)
    axes = named["scan_input_axes"] or [0] * sequence_count
    sequences = [
        np.moveaxis(sequence, 0, axis).copy() for sequence, axis in zip(sequences, axes, strict=True)
    ]
    return Arguments(*states, *sequences, captured=captured, **named)


def _body(pick: OpPicker, like: Array, state_count: int, sequence_count: int, stack_count: int) -> GraphProto:
    body = Subgraph("body")
    states = [body.input(like) for _ in range(state_count)]
    elements = [body.input(like) for _ in range(sequence_count)]
    if states:
        newest = body.node("Add", [states[0], elements[0]]) if adds(pick) else elements[0]
        for name in (*states[1:], newest):  # the states move up by one place in each step
            body.output(name, like)
    stacked = [elements[-1], elements[0]][:stack_count]
    if states and stacked and noted_flag(pick, "a state as a scan output"):
        stacked[0] = states[0]
    if stacked and noted_flag(pick, "a value from outside", "rare"):
        stacked[-1] = OUTER
    for name in stacked:
        body.output(name, like)
    return body.proto


def _directions(pick: OpPicker, name: str, count: int) -> list[int] | None:
    flags = pick.optional(name, [(1, 0), (0, 1)])
    return list(flags[:count]) if flags else None


def _axes(pick: OpPicker, name: str, count: int, rank: int) -> list[int] | None:
    pairs = {"second": (min(1, rank - 1), 0), "last": (rank - 1, rank - 1)}
    if pick.version >= 11:
        pairs["from the end"] = (-1, -rank)
    picked = pick.optional(name, pairs)
    return list(pairs[picked][:count]) if picked else None
