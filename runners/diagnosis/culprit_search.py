"""From the suspects to the culprits: nodes first, and then what goes wrong without them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from runners.cases.case import Verdict
from runners.diagnosis.confirming import failing_in_the_model, wrong_in_the_model
from runners.diagnosis.documents import Doubt
from runners.diagnosis.stretches import PieceRunner, Stretch
from runners.diagnosis.subgraphs import failing_subgraphs, without, wrong_subgraphs
from runners.diagnosis.suspect import Suspect, doubt_about
from runners.real_models.closeness import problem_with
from runners.real_models.trace import Trace
from runners.real_models.witnesses import run_piece

MOST_SUBGRAPHS = 12  # each takes a search


class CulpritSearch:
    """Collects the suspects that hold up, and doubts about those that cannot be judged."""

    def __init__(self, runner: PieceRunner, trace: Trace) -> None:
        self._runner = runner
        self._trace = trace
        self.suspects: list[Suspect] = []
        self.doubts: list[Doubt] = []
        self.subgraphs = 0  # that the searches have found

    def find_nodes(self, whole: Verdict | None) -> None:
        """Keeps the nodes that go wrong both alone and in the model.

        `whole` is how the whole model ends, if it does not run.
        """
        suspects = _innermost(self._runner.checks.suspects)
        if whole:
            self.suspects += failing_in_the_model(self._runner, self._trace, suspects, whole)
        self.suspects += wrong_in_the_model(self._runner, suspects)

    def find_subgraphs(self, whole: Verdict | None, *, is_known_right: bool) -> None:
        """Searches the other nodes for sets that go wrong only together."""
        searches = [self._wrong_subgraphs(self._trace, is_known_right=is_known_right)]
        if whole:
            rest = without(self._trace.steps, [*self.suspects, *self._runner.checks.excused])
            searches.insert(0, failing_subgraphs(self._runner, self._trace, rest, whole))
        for suspect in islice(chain(*searches), MOST_SUBGRAPHS):
            self.subgraphs += 1
            # Right outputs may mean that later nodes damp the fault, or that the model is not fused so.
            if not is_known_right or wrong_in_the_model(self._runner, [suspect]):
                self._weigh(suspect)

    def _wrong_subgraphs(self, trace: Trace, *, is_known_right: bool = False) -> Iterator[Suspect]:
        """Searches a graph, and the first body of each node that draws or holds a culprit."""
        rest = without(trace.compared_steps, self.suspects)
        left_out = set(trace.steps).difference(rest)
        yield from wrong_subgraphs(self._runner, trace, rest, is_known_right=is_known_right)
        for step in trace.steps:
            if step in left_out and step.bodies and step.bodies[0].is_taken:
                yield from self._wrong_subgraphs(step.bodies[0])

    def _weigh(self, suspect: Suspect) -> None:
        """Files a subgraph as a culprit or as a doubt, or blames the imprecise nodes in it."""
        checks = self._runner.checks
        steps = suspect.steps
        imprecise = [checks.imprecise[step] for step in steps if step in checks.imprecise]
        if suspect.failure:
            self.suspects.append(self._explained(suspect))
        elif imprecise and self._is_wrong_unfused(suspect):
            self.suspects += [
                replace(node, detail=f"{node.detail} Later nodes magnify that.") for node in imprecise
            ]
        elif checks.unspecified_steps.intersection(steps):
            why = "But nothing says which values one of them must give."
            self.doubts.append(doubt_about(steps, f"{suspect.detail} {why}"))
        elif witness := self._witness_for_the_backend(suspect):
            why = f"But {witness} gives the same, and no backend gives what is expected."
            self.doubts.append(doubt_about(steps, f"{suspect.detail} {why}"))
        else:
            self.suspects.append(self._explained(suspect))

    def _is_wrong_unfused(self, suspect: Suspect) -> bool:
        stretch = Stretch(self._runner, suspect.trace, suspect.steps, is_dynamic=suspect.is_dynamic)
        return stretch.unfused_values() is not None

    def _witness_for_the_backend(self, suspect: Suspect) -> str | None:
        piece = suspect.piece
        ran = self._runner.run(suspect.trace, piece)
        if isinstance(ran, Verdict):
            return None
        witnesses = self._runner.checks.witnesses
        return witnesses.sides(piece, suspect.trace.model.folder, suspect.expected, ran).with_backend

    def _explained(self, suspect: Suspect) -> Suspect:
        sentences = [suspect.detail]
        if suspect.is_dynamic:
            sentences.append("It takes dynamic shapes to show.")
        if len(suspect.steps) > 1 and self._passes_unoptimised(suspect):
            sentences.append("With optimisation off, it passes.")
        return replace(suspect, detail=" ".join(sentences))

    def _passes_unoptimised(self, suspect: Suspect) -> bool:
        sandbox = self._runner.pool.unoptimised
        if sandbox is None:
            return False
        ran = run_piece(sandbox, suspect.piece, suspect.trace.model.folder)
        return not isinstance(ran, Verdict) and not problem_with(suspect.outputs, suspect.expected, ran)


def _innermost(suspects: Sequence[Suspect]) -> list[Suspect]:
    """Drops each If, Loop or call that only inherits what goes wrong in its body."""
    traces = {suspect.trace for suspect in suspects}
    return [suspect for suspect in suspects if traces.isdisjoint(suspect.steps[0].traces_within)]


def without_repeats(suspects: Sequence[Suspect]) -> list[Suspect]:
    """Keeps the first of the suspects that name the same nodes, which a loop has in each trip."""
    first: dict[object, Suspect] = {}
    for suspect in suspects:
        first.setdefault(tuple(map(suspect.trace.key_of, suspect.steps)), suspect)
    return list(first.values())
