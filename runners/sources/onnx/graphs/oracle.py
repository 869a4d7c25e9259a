"""What a graph must give: the references' outputs, node by node, and the nodes' tolerances carried along."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from runners.cases.comparison import distance
from runners.cases.expected import (
    Draws,
    Expected,
    Near,
    Tolerance,
    Within,
    allowed_error,
    specimen,
    undefined_elements,
)
from runners.cases.values import Array, Value, is_float
from runners.sources.onnx.graphs.graph import Graph, Node, signature_under
from runners.sources.onnx.references.call import Call, RunSubgraph, require
from runners.sources.onnx.references.error_bounds import with_room
from runners.sources.onnx.references.registry import outputs_of

Settle = Callable[[str, Expected], Value]  # takes one of the values that the named output may have
Shares = Callable[[str, tuple[int, ...]], Array]  # of its allowed error, from -1 to 1, for a named output

_RANDOM_WAYS = 8
_SMALL_SHARE = 1 / 16
_MARGIN = 1.5  # since those runs only sample the ways in which errors may add up
_RANKING = ("ArgMax", "ArgMin", "Hardmax", "TopK")
_ADDITIONS = ("Add", "Sub")


def node_outputs(
    node: Node, opset: int, values: Mapping[str, Value], run_subgraph: RunSubgraph | None = None
) -> dict[str, Expected]:
    """Returns what the node's outputs must be, by name. Raises Unspecified if it has no answer."""
    require(all(name in values for name in node.inputs if name), "A node reads a value that nothing gives.")
    inputs = [values[name] if name else None for name in node.inputs]
    signature = signature_under(node.op, opset)
    types = {index: value.dtype for index, value in enumerate(inputs) if isinstance(value, np.ndarray)}
    require(all(map(signature.takes, types, types.values())), "An input has an illegal type.")
    call = Call(signature, inputs, node.attributes, len(node.outputs), opset, values, run_subgraph)
    return {name: output for name, output in zip(node.outputs, outputs_of(call), strict=True) if name}


def evaluate(graph: Graph) -> dict[str, Expected]:
    """Returns what each node's outputs must be, if those before it gave the nearest values.

    May raise Unspecified.
    """
    return _evaluate(graph, _nearest, is_for_rewrites=False)


def all_values(graph: Graph) -> dict[str, Any]:
    """Returns the inputs, the constants, and the nearest value of each node's outputs."""
    return graph.given | {name: specimen(output) for name, output in evaluate(graph).items()}


def carried_tolerances(graph: Graph, *, quick: bool = False) -> list[Expected]:
    """Returns the graph's outputs, with room for each node to be off by all that its own tolerance allows.

    Raises Unspecified if that could take a later node out of its domain, or change a shape.
    `quick` tries only one way for them to be off, and so gives less room.
    """
    exact = evaluate(graph)
    _require_no_rounded_ties(graph, exact)
    ways = islice(_ways_to_be_off(graph), 1 if quick else None)
    runs = [_evaluate(graph, partial(_nudged, shares), is_for_rewrites=True) for shares in ways]
    return [_spanning(exact[name], [run[name] for run in runs]) for name in graph.outputs]


def _evaluate(graph: Graph, settle: Settle, *, is_for_rewrites: bool) -> dict[str, Expected]:
    """Runs the references node by node. `settle` chooses the value that later nodes read."""
    read = {name for node in graph.nodes for name in node.reads}
    values: dict[str, Value] = {**graph.given}
    expected: dict[str, Expected] = {}
    for node in graph.nodes:
        outputs = node_outputs(node, graph.opset, values)
        if is_for_rewrites and node.op in _ADDITIONS:
            outputs = {name: _in_any_order(output, node, values) for name, output in outputs.items()}
        for name, output in outputs.items():
            expected[name] = output
            if name in read:
                is_undefined = isinstance(output, Draws) or np.any(undefined_elements(output))
                require(not is_undefined, "A node reads values that the specification leaves open.")
                values[name] = settle(name, output)
    return expected


def _in_any_order(output: Expected, addition: Node, values: Mapping[str, Value]) -> Expected:
    """Widens a sum's tolerance. Terms may be added in another order, so the largest sets the last place."""
    if not isinstance(output, Near):
        return output
    left, right = (np.abs(np.asarray(values[term], np.float64)) for term in addition.inputs)
    return replace(output, scale=np.maximum(left, right))


def _require_no_rounded_ties(graph: Graph, exact: Mapping[str, Expected]) -> None:
    """Raises Unspecified if a node ranks rounded values that tie.

    A rounding may break a tie in any way, which a few runs cannot show.
    """
    rounded = {name for name, output in exact.items() if isinstance(output, Near)}
    for node in graph.nodes:
        if rounded.isdisjoint(node.reads):
            continue
        rounded.update(node.outputs)
        if node.op in _RANKING and node.inputs[0] in exact:
            values = np.asarray(specimen(exact[node.inputs[0]]), np.float64)
            values = values[values != 0]  # which no rounding moves
            require(np.unique(values).size == values.size, f"{node.op} reads rounded values that tie.")


def _ways_to_be_off(graph: Graph) -> Iterator[Shares]:
    """Yields ways to share out the errors: all values one way, each alone, and at random.

    Near a pole, less of an error may do more, so a small share is tried too.
    """
    read = {name for node in graph.nodes for name in node.reads} - graph.given.keys()
    for direction in (1, -1):
        yield partial(_even_shares, direction, None)
        yield partial(_even_shares, direction * _SMALL_SHARE, None)
        for name in sorted(filter(None, read)):
            yield partial(_even_shares, direction, name)
        for seed in range(_RANDOM_WAYS):
            yield partial(_random_shares, direction, np.random.default_rng(seed), seed % 2 == 1)


def _even_shares(share: float, only: str | None, name: str, shape: tuple[int, ...]) -> Array:
    return np.asarray(share if only in (None, name) else 0)


def _random_shares(
    direction: int, rng: np.random.Generator, by_element: bool, name: str, shape: tuple[int, ...]
) -> Array:
    return np.asarray(direction * rng.choice([-1, 1], shape if by_element else ()))


def _nudged(shares: Shares, name: str, output: Expected) -> Value:
    """Returns the output moved by its share of the error that it is allowed."""
    if isinstance(output, Near):
        moved = output.values + shares(name, output.values.shape) * allowed_error(output)
        return np.asarray(moved).astype(output.dtype)
    if isinstance(output, Within) and output.tolerance.bounds:
        share = shares(name, output.values.shape)
        low, high = output.tolerance.bounds
        moved = np.where(share < 0, low, high).astype(output.values.dtype)
        return np.where(share == 0, output.values, moved)
    return specimen(output)


def _nearest(name: str, output: Expected) -> Value:
    return specimen(output)


def _spanning(exact: Expected, others: Sequence[Expected]) -> Expected:
    """Returns an expectation that holds the exact output and all the others."""
    nearest = specimen(exact)
    if not isinstance(nearest, np.ndarray) or isinstance(exact, Draws):
        return exact
    moved = [np.asarray(specimen(other)) for other in others]
    require(all(values.shape == nearest.shape for values in moved), "A rounding can change a shape.")
    undefined = np.zeros(nearest.shape, bool)
    for output in (exact, *others):
        undefined = undefined | undefined_elements(output)
    if not is_float(nearest.dtype):
        ends = [end for output in (exact, *others) for end in _ends(output)]
        low, high = (np.asarray(extreme(ends, axis=0)) for extreme in (np.min, np.max))
        if nearest.dtype.kind == "b":
            return Within(nearest, Tolerance(undefined=undefined | (low != high)))
        limits = np.iinfo(nearest.dtype)
        bounds = np.where(undefined, limits.min, low), np.where(undefined, limits.max, high)
        return Within(nearest, Tolerance(bounds=bounds))
    near = exact if isinstance(exact, Near) else Near(nearest.astype(np.float64), nearest.dtype, ulps=1)
    errors = [
        distance(near.values, values) + allowed_error(other)
        for values, other in zip(moved, others, strict=True)
    ]
    return with_room(replace(near, undefined=undefined), _MARGIN * np.max(errors, axis=0))


def _ends(output: Expected) -> Sequence[Array]:
    """Returns the lowest and the highest values that an integer output may have."""
    if isinstance(output, Within) and output.tolerance.bounds:
        return [np.asarray(end).astype(output.values.dtype) for end in output.tolerance.bounds]
    return [np.asarray(specimen(output))]
