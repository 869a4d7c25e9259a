"""A pattern adds nodes to a value. With every first option, it is just what an optimiser hopes to find."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor

# It gives its last value, or several outputs, of which the first is the one to build on.
PatternFunction: TypeAlias = Callable[[GraphBuilder, Tensor], Tensor | Sequence[Tensor]]

FLOATS = ("float32", "float16", "float64")
NUMBERS = (*FLOATS, "int32", "int64", "int8", "uint8")
OPSETS = (17, 13, 21, 11, 19, 23)


class Pattern(NamedTuple):
    """The first of its ranks, types and opsets are the usual ones. The first three describe its input."""

    add_nodes: PatternFunction
    ranks: Sequence[int]
    dtypes: Sequence[str]
    bounds: tuple[float, float] | tuple[None, None]
    opsets: Sequence[int]


PATTERNS: dict[str, Pattern] = {}  # of several nodes; each is tried with its near misses
LINKS: dict[str, Pattern] = {}  # mostly of one node; each is tried after every other, and in chains


def pattern(
    name: str,
    *,
    ranks: Sequence[int] = (3, 2, 4, 1),
    dtypes: Sequence[str] = FLOATS,
    bounds: tuple[float, float] | tuple[None, None] = (None, None),
    opsets: Sequence[int] = OPSETS,
    book: dict[str, Pattern] = PATTERNS,
) -> Callable[[PatternFunction], PatternFunction]:
    """`name` has only lower-case letters, digits and hyphens."""

    def register(function: PatternFunction) -> PatternFunction:
        book[name] = Pattern(function, ranks, dtypes, bounds, opsets)
        return function

    return register
