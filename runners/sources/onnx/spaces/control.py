"""If and Loop. Subgraphs compute only in float32, so that few other ops' gaps are held against these."""

import numpy as np
from onnx import GraphProto

from runners.cases.values import Array
from runners.sources.onnx.graphs.subgraph import Subgraph
from runners.sources.onnx.references.call import require
from runners.sources.onnx.spaces.moving import INT64_MAX, free_shape, noted_flag
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

OUTER = "outer"  # the name of a value that a subgraph reads from the graph around it


def small_shape(pick: OpPicker) -> Shape:
    shape = tuple(min(size, 9) for size in free_shape(pick, (1, 2, 0, 3)))
    if not shape or 0 in shape:
        pick.note("an empty tensor" if shape else "a scalar")
    return shape


def whole_numbers(pick: OpPicker, name: str, shape: Shape) -> Array:
    """Draws small whole numbers, which a subgraph can add without rounding."""
    numbers = pick.rng(name).integers(1, 10, shape)
    return pick.array(numbers % 2 if pick.dtype.kind == "b" else numbers)


def adds(pick: OpPicker) -> bool:
    """Picks whether the subgraph has an Add, which it may have only in float32."""
    return pick.dtype == np.float32 and noted_flag(pick, "a body that adds")


@space("If")
def branch(pick: OpPicker) -> Arguments:
    rank = 2 if noted_flag(pick, "a cond of rank 2", "rare") else pick.choice("rank of cond", [0, 1], "free")
    condition = np.full((1,) * rank, not noted_flag(pick, "a false cond"))
    outer = whole_numbers(pick, OUTER, small_shape(pick))
    is_captured = noted_flag(pick, "a value from outside")
    count = pick.choice("outputs", [1, 2, 3], "free")
    # The model may leave its outputs' shapes open only if it has an input whose shape is open.
    is_dynamic = is_captured and bool(outer.ndim) and pick.flag("dynamic dimensions", "rare")
    differs = is_dynamic and pick.version >= 11 and not pick.flag(f"{OUTER} constant", "rare")
    if differs:
        pick.note("branches of different shapes")
    branches = {}
    for name in ("then", "else"):
        shape = (outer.shape[0] + 1, *outer.shape[1:]) if differs and name == "else" else outer.shape
        values = [whole_numbers(pick, f"{name} {index}", shape) for index in range(count)]
        reads_outer = is_captured and shape == outer.shape
        branches[f"{name}_branch"] = _branch(pick, name, values, reads_outer=reads_outer, dynamic=is_dynamic)
    return Arguments(condition, outputs=count, captured={OUTER: outer} if is_captured else {}, **branches)


def _branch(
    pick: OpPicker, name: str, values: list[Array], *, reads_outer: bool, dynamic: bool
) -> GraphProto:
    """Builds a branch with an output for each value. With `reads_outer`, the first may read `OUTER`."""
    body = Subgraph(name)
    for index, value in enumerate(values):
        if index or not reads_outer:
            result = body.constant(value)
        elif adds(pick):
            result = body.node("Add", [OUTER, body.constant(value)])
        else:
            result = OUTER if name == "then" else body.constant(value)
        if not index and noted_flag(pick, "a nested If", "rare"):
            taken, passed_over = Subgraph(f"{name}_then"), Subgraph(f"{name}_else")
            taken.output(result, value, dynamic=dynamic)
            passed_over.output(passed_over.constant(np.zeros_like(value)), value, dynamic=dynamic)
            always = body.constant(np.asarray(True))
            result = body.node("If", [always], then_branch=taken.proto, else_branch=passed_over.proto)
        body.output(result, value, dynamic=dynamic)
    return body.proto


@space("Loop")
def loop(pick: OpPicker) -> Arguments:
    shape = small_shape(pick)
    states = [whole_numbers(pick, f"state {index}", shape) for index in range(pick.choice("states", [1, 2]))]
    limit, condition, conditions = _loop_ending(pick)
    body = Subgraph("body")
    trip, going = body.input(np.asarray(0, np.int64)), body.input(np.asarray(True))
    grows = bool(shape) and noted_flag(pick, "a state that grows", "rare")
    names = [body.input(state, dynamic=grows) for state in states]
    if conditions is not None:
        going = body.node("Gather", [body.constant(conditions), trip])
    body.output(going, np.asarray(True))
    captured = {OUTER: whole_numbers(pick, OUTER, shape)} if noted_flag(pick, "a value from outside") else {}
    term = OUTER if captured else body.constant(whole_numbers(pick, "term", shape))
    if grows:
        newest = body.node("Concat", [names[0], term], axis=0)
    else:
        newest = body.node("Add", [names[0], term]) if adds(pick) else term
    for name in (*names[1:], newest):  # the states move up by one place in each trip
        body.output(name, states[0], dynamic=grows)
    elements = {"trip number": (trip, np.asarray(0, np.int64))}
    if not grows:
        elements |= {"old state": (names[0], states[0]), "new state": (newest, states[0])}
    stacked = pick.choice("scan outputs", [(), ("old state",), ("trip number",), ("new state", "old state")])
    require(elements.keys() >= set(stacked), "A scan output must keep its shape.")
    for element in stacked:
        body.output(*elements[element])
        pick.note("a scan output")
    outputs = len(states) + len(stacked)
    return Arguments(None, condition, *states, outputs=outputs, captured=captured, M=limit, body=body.proto)


def _loop_ending(pick: OpPicker) -> tuple[int | None, Array | None, Array | None]:
    """Picks M, cond, and the condition that the body gives in each trip.

    The last is None if the body passes on the one it gets.
    """
    trips = pick.choice("trips", [2, 1, 3, 7], "free")
    true, false = np.asarray(True), np.asarray(False)
    ending = np.arange(trips + 2) < trips - 1
    never_ending = np.ones(trips + 2, bool)
    usual = {
        "": (trips, true, None),
        "no cond": (trips, None, never_ending),
        "an early exit": (trips + 2, true, ending),
        "no M": (None, true, ending),
    }
    unusual = {
        "an M of zero": (0, true, None),
        "an M below zero": (-1, true, ending),
        "a cond that is false at once": (trips, false, None),
        "an exit long before M": (INT64_MAX, true, ending),
        "a false condition to be ignored": (trips + 2, None, ending),
    }
    name = pick.choice("unusual ending", [None, *unusual], "rare") or pick.choice("ending", usual)
    if name:
        pick.note(name)
    if name == "a false condition to be ignored":
        pick.unconfirmed()  # the text is plain, but every implementation stops
    return (usual | unusual)[name]
