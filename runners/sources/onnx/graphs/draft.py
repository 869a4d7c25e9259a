"""A legal graph with the choices that made it: what becomes a case, and what gets shrunk."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias, cast

from msgspec import structs

from runners.cases.case import Case
from runners.cases.choices import Choice, Picker, Point, point_of, simpler_points
from runners.cases.shrinking import Step
from runners.cases.trial import trial_of
from runners.common.onnx_types import bound_types
from runners.sources.onnx.graphs.features import graph_features, node_features
from runners.sources.onnx.graphs.graph import Graph, signature_under
from runners.sources.onnx.graphs.graph_trial import GraphTrial, graph_trial
from runners.sources.onnx.graphs.smaller import with_fewer_nodes, with_plainer_values, with_smaller_tensors
from runners.sources.onnx.graphs.text import graph_text
from runners.sources.onnx.references.call import Unspecified

Build: TypeAlias = Callable[[Picker], Graph]  # it must be picklable, and may raise Unspecified


class DraftOrigin(NamedTuple):
    """All that it takes to build a draft again."""

    build: Build
    seed: str
    point: Point


@dataclass(frozen=True)
class Draft:
    """A legal graph with its trial, and with the choices that made it."""

    graph: Graph
    trial: GraphTrial
    origin: DraftOrigin | None = None  # None once the graph itself has been changed
    choices: Sequence[Choice] = ()
    is_final: bool = False  # it was shrunk before, in another run

    def case(self, name: str) -> Case:
        """Returns the draft as a case. One of a single node counts toward that node's op."""
        graph, model = self.graph, self.trial.program
        payload = pickle.dumps(replace(self.trial, origin=pickle.dumps(self.origin or graph)))
        case = Case(name=name, op=None, opset=graph.opset, payload=payload)
        if len(graph.nodes) > 1:
            dtype = next(iter(graph.given.values())).dtype.name
            return structs.replace(case, dtype=dtype, needs=graph.ops, features=graph_features(graph))
        signature = signature_under(graph.nodes[0].op, graph.opset)
        dtype, types = bound_types(signature.schema, model.graph)
        return structs.replace(
            case,
            op=signature.op,
            version=signature.version,
            dtype=dtype,
            types=types,
            constants=list(graph.constants),
            features=node_features(graph, model),
        )

    def as_case(self, original: Case) -> Case:
        """Returns the draft as a case that takes the original's place."""
        return structs.replace(self.case(original.name), needs=original.needs)

    def describe(self) -> str:
        return graph_text(self.graph)

    def steps(self) -> list[Step]:
        """Returns the ways to shrink it.

        Choices come first, since a changed graph no longer follows from them.
        """
        if self.is_final:
            return []
        graph = self.graph
        changes = [*with_fewer_nodes(graph), *with_smaller_tensors(graph), *with_plainer_values(graph)]
        return [
            *self._to_simpler_points(),
            *(Step(name, partial(self._changed, make)) for name, make in changes),
        ]

    def _to_simpler_points(self) -> Iterator[Step]:
        origin = self.origin
        if origin:
            for name, point in simpler_points(self.choices):
                yield Step(name, partial(try_draft, origin.build, Picker(origin.seed, point)))

    def _changed(self, make: Callable[[], Graph]) -> "Draft | None":
        """Returns a draft of the changed graph. None if that is illegal, or has shrunk to a single node."""
        try:
            graph = make()
            is_still_a_graph = len(graph.nodes) >= min(len(self.graph.nodes), 2)
            return Draft(graph, graph_trial(graph)) if is_still_a_graph else None
        except Unspecified:
            return None


def draft_of(graph: Graph, build: Build, picker: Picker) -> Draft:
    """Returns a draft of the graph that `build` has made.

    Raises Unspecified if it is illegal, or has no answer.
    """
    choices = list(picker.choices.values())
    return Draft(graph, graph_trial(graph), DraftOrigin(build, picker.seed, point_of(choices)), choices)


def try_draft(build: Build, picker: Picker) -> Draft | None:
    """Builds a graph and returns its draft, or None if it is illegal or has no answer."""
    try:
        return draft_of(build(picker), build, picker)
    except Unspecified:
        return None


def draft_in(case: Case) -> Draft:
    """Returns the draft from which a case was made."""
    trial = cast(GraphTrial, trial_of(case))
    origin: DraftOrigin | Graph = pickle.loads(trial.origin)
    if isinstance(origin, Graph):
        return Draft(origin, trial, is_final=True)
    picker = Picker(origin.seed, origin.point)
    return draft_of(origin.build(picker), origin.build, picker)
