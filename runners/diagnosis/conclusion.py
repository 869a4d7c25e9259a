"""From what an examination has found to a verdict, in words."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runners.cases.case import Verdict
from runners.diagnosis.culprit_search import MOST_SUBGRAPHS
from runners.diagnosis.documents import Diagnosis, DiagnosisVerdict, Divergence, Doubt
from runners.diagnosis.growth import FIRST
from runners.diagnosis.node_checks import NodeChecks
from runners.diagnosis.suspect import Suspect, symptom_of
from runners.faults.wording import counted, listed
from runners.real_models.closeness import share_text
from runners.real_models.failures import cause_of
from runners.real_models.inputs import Inputs
from runners.real_models.trace import Trace

_HOW_IT_ENDS = {
    "unsupported": "The backend refuses the model",
    "fallback": "The backend hands part of the model to another device",
    "error": "The model ends in an error",
    "crash": "The model crashes the backend",
    "timeout": "The model does not end",
}


@dataclass(frozen=True)
class Observations:
    """All that a diagnosis has found, before it is put into words."""

    checks: NodeChecks
    failure: Verdict | None  # of the whole model
    is_for_any_model: bool = False  # the failure comes from the model's opsets or IR version
    trace: Trace | None = None
    suspects: list[Suspect] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    subgraphs: int = 0  # that the searches have found
    outputs: list[Divergence] = field(default_factory=list)
    agrees: bool = False  # its outputs, with the trusted ones
    agrees_with_against: bool = True
    failure_against: Verdict | None = None
    growth: list[Divergence] = field(default_factory=list)


def conclusion(seen: Observations, inputs: Inputs, backend: str, version: str) -> Diagnosis:
    verdict, summary = _of_a_failure(seen, seen.failure) if seen.failure else _of_a_run(seen)
    doubts = list({(tuple(doubt.nodes), tuple(doubt.ops)): doubt for doubt in seen.doubts}.values())
    return Diagnosis(
        verdict=verdict,
        culprits=[suspect.culprit for suspect in seen.suspects],
        summary=summary,
        backend=backend,
        version=version,
        expected_from={judge: len(nodes) for judge, nodes in seen.checks.judged_by.items()},
        undecided=doubts,
        growth=seen.growth,
        outputs=seen.outputs,
        notes=[*_notes_on_inputs(seen, inputs, verdict), *_notes(seen)],
    )


def _of_a_failure(seen: Observations, failure: Verdict) -> tuple[DiagnosisVerdict, str]:
    """Returns the verdict and the summary for a model that does not run."""
    ending = _HOW_IT_ENDS.get(failure.outcome, _HOW_IT_ENDS["error"])
    if any(suspect.failure for suspect in seen.suspects):
        return symptom_of(failure), f"{ending}."
    ending += f": {cause_of(failure)}"
    if seen.is_for_any_model:
        return symptom_of(failure), f"{ending} So does any model with its opsets and IR version."
    if seen.doubts:
        return "undecided", f"{ending} The model or its inputs may be the cause."
    where = "Its nodes run when they are put together anew, so look at the types and shapes that it declares."
    return symptom_of(failure), f"{ending} {where}"


def _of_a_run(seen: Observations) -> tuple[DiagnosisVerdict, str]:
    """Returns the verdict and the summary for a model that runs."""
    worst = max(seen.outputs, key=lambda output: output.share, default=None)
    off = f"The output {worst.value} {how_far(worst)}." if worst else ""
    if worst and not worst.share and not seen.checks.has_only_references:
        off = ""  # it may be exact only because it was held against itself
    if seen.suspects:
        if all(step.draws for suspect in seen.suspects for step in suspect.steps):
            return "wrong", "Its random numbers do not have the distribution that the model asks for."
        if seen.agrees and worst:
            return "wrong", f"{off or 'The outputs agree.'} Other inputs may show more of the fault."
        return "wrong", off
    if seen.doubts:
        return "undecided", f"No fault was found, but not everything could be judged. {off}".strip()
    if seen.agrees:
        return "right", f"{off} No node or fusion is at fault.".strip()
    start = next((f" It starts at {_start(row)}." for row in seen.growth if FIRST in row.marks), "")
    rounding = "No node or fusion is at fault: this is rounding that grows, and may on any backend."
    return "rounding", f"{off} {rounding}{start}"


def how_far(output: Divergence) -> str:
    if not output.share:
        return "is exact"
    if not output.elements:
        return "has another shape or type"
    if output.is_integer or output.largest == math.inf:
        return f"differs in {output.elements:,} of {counted(output.size, 'element')}"
    return f"is off by up to {output.largest:.2g}, which is {share_text(output.share)} of its largest value"


def _start(row: Divergence) -> str:
    where = f"{row.op} {row.node}"
    if not row.is_integer or not row.elements:
        return where
    return f"{where}, with {row.elements:,} of {counted(row.size, 'element')} off by {row.largest:g}"


def _notes_on_inputs(seen: Observations, inputs: Inputs, verdict: DiagnosisVerdict) -> Iterator[str]:
    if not inputs.made_up or seen.is_for_any_model:
        return
    # If something else computes a culprit from these inputs, they are valid.
    may_be_invalid = not seen.suspects or any(not suspect.expected_from for suspect in seen.suspects)
    if seen.failure and verdict != "refused" and may_be_invalid:
        yield inputs.hint
    else:
        yield f"Made-up inputs: {listed(inputs.made_up)}. A fault may need real ones to show: give --inputs."


def _notes(seen: Observations) -> Iterator[str]:
    checks = seen.checks
    traces = [trace for trace in seen.trace.with_bodies() if trace.is_taken] if seen.trace else []
    if unreached := sum(trace.unreached for trace in traces):
        yield f"Not tried, for want of values: {counted(unreached, 'later node')}."
    if random := {step.node.op_type for trace in traces for step in trace.steps if step.draws}:
        yield f"Random: {listed(sorted(random))}. The nodes after those got the same draws in every run."
    if checks.partly_judged:
        nodes = _nodes_and_ops(list(checks.partly_judged.values()))
        yield (
            f"Some elements were not judged in {nodes}: they nearly overflow, or the specification leaves "
            "them open. The backend's own outputs were trusted from there on, and another's may differ."
        )
    if imprecise := _cleared(seen, checks.imprecise.values()):
        yield f"Past their tolerance, by too little to matter: {imprecise}."
    leaves = [
        suspect for suspect in checks.suspects if suspect.trace.is_taken and not suspect.steps[0].bodies
    ]
    if only_alone := _cleared(seen, leaves):
        yield f"Wrong or refused alone, but not in this model: {only_alone}."
    if seen.subgraphs == MOST_SUBGRAPHS:
        yield f"The search stopped after {MOST_SUBGRAPHS} subgraphs. There may be more."
    if seen.agrees and not seen.agrees_with_against:
        how = "is the one that differs"
        if checks.partly_judged:
            how = "differs, perhaps only for those elements"
        yield f"The backend of --against {how}. Diagnose that one too."
    if seen.failure_against:
        yield f"The backend of --against does not run the model: {cause_of(seen.failure_against)}"


def _cleared(seen: Observations, suspects: Iterable[Suspect]) -> str:
    """Words the number and the ops of those lone nodes that are no culprits, or returns "" for none."""
    at_fault = {culprit.trace.key_of(step) for culprit in seen.suspects for step in culprit.steps}
    ops = {suspect.trace.key_of(suspect.steps[0]): suspect.steps[0].node.op_type for suspect in suspects}
    cleared = [op for key, op in ops.items() if key not in at_fault]
    return _nodes_and_ops(cleared) if cleared else ""


def _nodes_and_ops(ops: list[str]) -> str:
    """Words a list of nodes' ops, as in "3 nodes (Add and Mul)"."""
    return f"{counted(len(ops), 'node')} ({listed(sorted(set(ops)))})"
