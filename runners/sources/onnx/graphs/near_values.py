"""The near misses that change a graph's constants and inputs, and leave its nodes as they are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from runners.cases.values import Array, is_float
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.near_miss import ELEMENTWISE, NearMiss

_OTHER_NUMBERS: Mapping[str, Callable[[Array], Array]] = {
    "another value": lambda values: values * 2 + 1,
    "a close value": lambda values: values * 1.03125,
    "the other sign": np.negative,
    "zero": np.zeros_like,
    "one": np.ones_like,
}


def of_constant(graph: Graph, name: str, values: Mapping[str, Any], rank: int) -> Iterator[NearMiss]:
    """Yields the changes to a constant: fed instead, with another value, or with another shape."""
    constant = graph.constants[name]
    yield NearMiss(f"{name} is fed", "an input in place of a constant", partial(_as_input, graph, name))
    reader = next(node for node in graph.nodes if name in node.reads)
    is_operand = reader.op in ELEMENTWISE
    if constant.size == 1 and (is_float(constant.dtype) or is_operand) and constant.dtype != bool:
        for words, change in _OTHER_NUMBERS.items():
            other = np.asarray(change(constant.astype(np.float64))).astype(constant.dtype)
            if other != constant:
                yield NearMiss(
                    f"{name} has {words}", "another constant", partial(graph.with_value, name, other)
                )
    if is_operand and constant.size:
        for words, shape in _other_shapes(constant.shape, values[reader.outputs[0]].shape, rank).items():
            if shape != constant.shape:
                change_shape = partial(graph.with_value, name, _varied(constant, shape))
                yield NearMiss(f"{name} is {words}", "another broadcast", change_shape)


def _other_shapes(own: Sequence[int], result: tuple[int, ...], rank: int) -> dict[str, tuple[int, ...]]:
    """Returns other shapes for an operand that broadcasts, by their descriptions."""

    def along(axis: int) -> tuple[int, ...]:
        return tuple(size if number == axis else 1 for number, size in enumerate(result))

    return {
        "a scalar": (),
        "one element": (1,),
        "of a higher rank": (1,) * (rank + 1 - len(own)) + tuple(own),
        "along the last axis": result[-1:],
        "along the first axis": along(0),
        "along the second axis": along(1),
        "along the axis before the last": along(len(result) - 2)[-2:],
        "as large as the result": result,
        "larger than the result": (2, *(1,) * len(result)),
    }


def _varied(constant: Array, shape: tuple[int, ...]) -> Array:
    """Returns the constant in another shape.

    It begins as before, since an optimiser may read only the first element.
    """
    values = np.resize(constant, shape)
    if values.size > constant.size and constant.dtype != bool:
        values.flat[constant.size :: 2] += np.ones((), constant.dtype)
    return values


def _as_input(graph: Graph, name: str) -> Graph:
    constants = {other: value for other, value in graph.constants.items() if other != name}
    return replace(graph, fed={**graph.fed, name: graph.constants[name]}, constants=constants)


def of_input(graph: Graph, name: str) -> Iterator[NearMiss]:
    """Yields the changes to a fed input: constant instead, or with another shape."""
    value = graph.fed[name]
    fed = {other: values for other, values in graph.fed.items() if other != name}
    held = partial(replace, graph, fed=fed, constants={**graph.constants, name: value})
    yield NearMiss(f"{name} is constant", "a constant in place of an input", held)
    if name not in graph.data or not value.ndim:
        return
    smaller = {
        "one along its first axis": value[:1],
        "one along its last axis": value[..., :1],
        "without its first axis": np.asarray(value[0]) if len(value) else value,
        "with another axis in front": value[None],
        "empty": value[:0],
    }
    for words, other in smaller.items():
        if other.shape != value.shape:
            yield NearMiss(
                f"{name} is {words}", "another shape", partial(graph.with_value, name, other.copy())
            )
