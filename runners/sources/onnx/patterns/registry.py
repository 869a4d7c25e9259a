"""The tables of patterns and links, and the ways to combine them.

A pattern adds nodes to a value. With every first option, it is just what an optimiser hopes to find.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from runners.sources.onnx.patterns.builder import GraphBuilder, Tensor

# It gives its last value, or several outputs, of which the first is the one to build on.
PatternFunction: TypeAlias = Callable[[GraphBuilder, Tensor], Tensor | Sequence[Tensor]]
AddNodes: TypeAlias = Callable[[GraphBuilder, Tensor], Tensor]
Registered = TypeVar("Registered", bound=PatternFunction)

FLOATS = ("float32", "float16", "float64")
SIGNED = (*FLOATS, "int32", "int64", "int8")
NUMBERS = (*SIGNED, "uint8")
ALL_TYPES = (*NUMBERS, "bool")
OPSETS = (17, 13, 21, 11, 19, 23)
LAYER_NORM_OPSETS = tuple(opset for opset in OPSETS if opset >= 17)
WITH_OLD_OPSETS = (*OPSETS, 10)  # in which Clip and Pad take attributes
RANKS = (3, 2, 4, 1)
ANY_RANK = (*RANKS, 0, 5)
MATRICES = (3, 2, 4)
IMAGES = (4, 3, 5)
POSITIVE = (0.25, 4)
FEWEST_NODES, MOST_NODES = 2, 12


class Pattern(NamedTuple):
    """A function that adds nodes, with the inputs that it takes. The first rank, type and opset are usual."""

    add_nodes: PatternFunction
    ranks: Sequence[int]
    dtypes: Sequence[str]
    bounds: tuple[float, float] | None
    takes_image: bool  # a batch, channels and a few short sides
    opsets: Sequence[int]
    variants: int  # the most cases that its own choices get
    is_usually_inside: bool  # optimisers take it only where other nodes stand before and after it

    def takes(self, x: Tensor) -> bool:
        return x.rank in self.ranks and x.dtype.name in self.dtypes

    def first_output(self, graph: GraphBuilder, x: Tensor) -> Tensor:
        outputs = self.add_nodes(graph, x)
        return outputs if isinstance(outputs, Tensor) else outputs[0]


PATTERNS: dict[str, Pattern] = {}  # of several nodes; each is tried with its near misses
LINKS: dict[str, Pattern] = {}  # mostly of one node; each is tried after every other, and in chains


def pattern(
    name: str,
    *,
    ranks: Sequence[int] = RANKS,
    dtypes: Sequence[str] = FLOATS,
    bounds: tuple[float, float] | None = None,
    takes_image: bool = False,
    opsets: Sequence[int] = OPSETS,
    variants: int = 8,
    is_usually_inside: bool = False,
    registry: dict[str, Pattern] = PATTERNS,
) -> Callable[[Registered], Registered]:
    """Registers the decorated function. `name` has only lower-case letters, digits and hyphens."""

    def register(function: Registered) -> Registered:
        registry[name] = Pattern(
            function, ranks, dtypes, bounds, takes_image, opsets, variants, is_usually_inside
        )
        return function

    return register


def in_turn(*steps: AddNodes) -> AddNodes:
    """Returns a function that adds each step to the output of the one before, with choices of its own."""

    def add_nodes(graph: GraphBuilder, x: Tensor) -> Tensor:
        for number, step in enumerate(steps, 1):
            x = graph.part(f"step {number}", step, x)
        return x

    return add_nodes


def one_of(*steps: AddNodes) -> AddNodes:
    """Returns a function that adds one of the steps. The options are the names of their functions."""
    by_name = {step.__name__: step for step in steps}

    def add_nodes(graph: GraphBuilder, x: Tensor) -> Tensor:
        name = graph.choice("kind", by_name)
        return graph.part(name, by_name[name], x)

    return add_nodes


def any_link(graph: GraphBuilder, x: Tensor) -> Tensor:
    """Adds any link that takes the value."""
    name = graph.choice("link", [name for name, link in LINKS.items() if link.takes(x)])
    return graph.part(name, LINKS[name].first_output, x)
