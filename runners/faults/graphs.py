"""Reads the features of a case that is a graph of several ops, and so has no op of its own."""

from collections.abc import Iterable

from runners.documents import GRAPH_INPUT, LINK, Result


def is_graph(result: Result) -> bool:
    return not result.op and any(LINK in feature for feature in result.features)


def linked_ops(features: Iterable[str]) -> list[str]:
    """Returns the ops that a graph's features link, in the graph's order."""
    ends = (op for feature in features if LINK in feature for op in feature.split(LINK))
    return [op for op in dict.fromkeys(ends) if op != GRAPH_INPUT]
