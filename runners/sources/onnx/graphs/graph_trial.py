"""A graph as a trial, which is judged with room for the roundings of all its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from runners.cases.case import Verdict
from runners.cases.comparison import compare, wrong_form, zeros_would_pass
from runners.cases.expected import Expected, Near, specimen, undefined_elements
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.values import is_float
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.models import graph_of, model_of
from runners.sources.onnx.graphs.oracle import carried_tolerances, evaluate
from runners.sources.onnx.model_trial import ModelTrial
from runners.sources.onnx.references.call import Unspecified, require


@dataclass(frozen=True)
class GraphTrial(ModelTrial):
    """The trial of a graph.

    `expected` has only the last nodes' tolerances. The others' are slow to carry, and seldom needed.
    """

    origin: bytes = b""  # the choices that made it, or else its graph, pickled

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.program, self.inputs)

    def with_carried_tolerances(self) -> "GraphTrial":
        if len(self.program.graph.node) == 1:
            return self
        return replace(self, expected=carried_tolerances(self.graph))

    def expected_if_narrowed(self) -> Sequence[Expected]:
        """Returns the expected outputs with their scales capped.

        A reference may give room by a scale far above any value, which in 16 bits excuses anything.
        """
        given = [
            np.abs(value.astype(np.float64)) for value in self.graph.given.values() if is_float(value.dtype)
        ]
        largest = max((value.max(initial=0) for value in given), default=0)
        return [
            replace(output, scale=np.minimum(output.scale, 2 * np.abs(output.values).max(initial=largest)))
            if isinstance(output, Near)
            else output
            for output in self.expected
        ]

    def reproduction(self) -> Reproduction:
        try:
            return reproduction_of(self.with_carried_tolerances())
        except Unspecified:  # then only a wrong shape or an error has counted
            return reproduction_of(self)

    def verdict(self, outputs: Sequence[Any], change: str | None) -> Verdict:
        """Judges the outputs by the last nodes' tolerances, and only if they fail by the carried ones."""
        if len(self.program.graph.node) == 1:
            return super().verdict(outputs, change)
        problem = compare(self.expected, outputs).problem
        if not problem or change:
            return self.verdict_of(problem, change)
        try:
            expected = carried_tolerances(self.graph, quick=True)
            if compare(expected, outputs).problem:
                expected = carried_tolerances(self.graph)
        except Unspecified as doubt:
            if _may_be_rounding(self, outputs):
                return Verdict("skipped", f"Not counted, because the nodes' roundings may matter. {doubt}")
            return self.verdict_of(problem, change)
        problem = compare(expected, outputs).problem
        if not problem and _is_too_wide(expected) and not _is_too_wide(self.expected):
            return Verdict("skipped", "Not counted, because the nodes' tolerances add up to too much here.")
        return self.verdict_of(problem, change)


def graph_trial(graph: Graph) -> GraphTrial:
    """Returns the graph's trial. Raises Unspecified if the graph is illegal, or has no answer."""
    answers = evaluate(graph)
    require(graph.outputs and answers.keys() >= set(graph.outputs), "An output comes from no node.")
    expected = [answers[name] for name in graph.outputs]
    nearest = list(map(specimen, expected))
    is_empty = isinstance(nearest[0], np.ndarray) and not nearest[0].size
    require(is_empty or not np.all(undefined_elements(expected[0])), "No element of its output is defined.")
    return GraphTrial(model_of(graph, nearest), list(graph.fed.values()), expected, graph.confirmed)


def _is_too_wide(expected: Sequence[Expected]) -> bool:
    """True if an output could be all zeros, or off by a quarter throughout."""
    floats = [output for output in expected if isinstance(output, Near) and output.values.size]
    when_far_off = [
        compare([output], [np.asarray(output.values * 0.75).astype(output.dtype)]) for output in floats
    ]
    return zeros_would_pass(expected) or not all(found.problem for found in when_far_off)


def _may_be_rounding(trial: GraphTrial, outputs: Sequence[Any]) -> bool:
    """True unless an output has a wrong type, or a wrong shape that the values do not decide."""
    if {"NonZero", "Compress", "Unique", "Range"}.intersection(trial.graph.ops):
        return True
    return not wrong_form(list(map(specimen, trial.expected)), outputs)
