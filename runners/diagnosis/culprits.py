"""From the suspects to the culprits: nodes first, and then what goes wrong without them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from runners.cases.case import Verdict
from runners.diagnosis.bench import Bench
from runners.diagnosis.documents import Doubt
from runners.diagnosis.findings import Finding, doubt_about
from runners.diagnosis.subgraphs import failing_subgraphs, without, wrong_subgraphs
from runners.diagnosis.suspects import failing_in_the_model, wrong_in_the_model
from runners.real_models.closeness import problem_with
from runners.real_models.trace import Trace
from runners.real_models.witnesses import run_piece

MOST_SUBGRAPHS = 12  # each takes a search


class Culprits:
    def __init__(self, bench: Bench, trace: Trace) -> None:
        self._bench, self._trace = bench, trace
        self.findings: list[Finding] = []
        self.doubts: list[Doubt] = []
        self.subgraphs = 0  # that the searches have found

    def find_nodes(self, whole: Verdict | None) -> None:
        """`whole` is how the whole model ends, if it does not run."""
        suspects = _innermost(self._bench.checks.suspects)
        if whole:
            self.findings += failing_in_the_model(self._bench, self._trace, suspects, whole)
        self.findings += wrong_in_the_model(self._bench, suspects)

    def find_subgraphs(self, whole: Verdict | None, *, is_known_right: bool) -> None:
        searches = [self._wrong_subgraphs(self._trace, is_known_right=is_known_right)]
        if whole:
            rest = without(self._trace.steps, self.findings)
            searches.insert(0, failing_subgraphs(self._bench, self._trace, rest, whole))
        for finding in islice(chain(*searches), MOST_SUBGRAPHS):
            self.subgraphs += 1
            # Right outputs may mean that later nodes damp the fault, or that the model is not fused so.
            if not is_known_right or wrong_in_the_model(self._bench, [finding]):
                self._weigh(finding)

    def _wrong_subgraphs(self, trace: Trace, *, is_known_right: bool = False) -> Iterator[Finding]:
        """Also in the first body of each node that is left out for a culprit within it."""
        rest = without(trace.steps, self.findings)
        left_out = set(trace.steps).difference(rest)
        yield from wrong_subgraphs(self._bench, trace, rest, is_known_right=is_known_right)
        for step in trace.steps:
            if step in left_out and step.bodies:
                yield from self._wrong_subgraphs(step.bodies[0])

    def _weigh(self, finding: Finding) -> None:
        checks, steps = self._bench.checks, finding.steps
        if finding.failure:
            self.findings.append(self._explained(finding))
        elif imprecise := [checks.imprecise[step] for step in steps if step in checks.imprecise]:
            self.findings += [
                replace(one, detail=f"{one.detail} Later nodes magnify that.") for one in imprecise
            ]
        elif checks.open_steps.intersection(steps):
            why = "But nothing says which values one of them must give."
            self.doubts.append(doubt_about(steps, f"{finding.detail} {why}"))
        elif witness := self._witness_for_the_backend(finding):
            why = f"But {witness} gives the same, and no backend gives what is expected."
            self.doubts.append(doubt_about(steps, f"{finding.detail} {why}"))
        else:
            self.findings.append(self._explained(finding))

    def _witness_for_the_backend(self, finding: Finding) -> str | None:
        piece = finding.piece
        ran = self._bench.run(finding.trace, piece)
        if isinstance(ran, Verdict):
            return None
        witnesses = self._bench.checks.witnesses
        return witnesses.side_with(piece, finding.trace.model.folder, finding.expected, ran)[1]

    def _explained(self, finding: Finding) -> Finding:
        sentences = [finding.detail]
        if finding.open_sizes:
            sentences.append("It takes dynamic shapes to show.")
        if len(finding.steps) > 1 and self._passes_unoptimised(finding):
            sentences.append("With optimisation off, it passes.")
        return replace(finding, detail=" ".join(sentences))

    def _passes_unoptimised(self, finding: Finding) -> bool:
        sandbox = self._bench.pool.unoptimised
        if sandbox is None:
            return False
        ran = run_piece(sandbox, finding.piece, finding.trace.model.folder)
        return not isinstance(ran, Verdict) and not problem_with(finding.outputs, finding.expected, ran)


def _innermost(suspects: Sequence[Finding]) -> list[Finding]:
    """Without an If, a Loop or a call that only inherits what goes wrong in its body."""
    traces = {suspect.trace for suspect in suspects}
    return [suspect for suspect in suspects if traces.isdisjoint(suspect.steps[0].traces_within)]


def each_once(findings: Sequence[Finding]) -> list[Finding]:
    """A loop's nodes are found again in each trip."""
    first: dict[object, Finding] = {}
    for finding in findings:
        outputs = tuple(name for step in finding.steps for name in step.outputs)
        first.setdefault((finding.trace.place, outputs), finding)
    return list(first.values())
