"""Decides who is to blame when a graph goes wrong: one of its nodes, or what joins them."""

from functools import partial

from msgspec import structs

from runners.cases.case import Case, Verdict
from runners.checks.shrinking import shrunk_verdict
from runners.documents import FAILURES, ONLY_AS_ACCURATE, RIGHT_ALONE, SHRUNK_TO
from runners.sandbox.pool import SandboxPool
from runners.sources.onnx.graphs.draft import Draft, draft_in
from runners.sources.onnx.graphs.graph_trial import graph_trial
from runners.sources.onnx.graphs.oracle import all_values
from runners.sources.onnx.graphs.smaller import node_alone
from runners.sources.onnx.graphs.text import node_text
from runners.sources.onnx.references.call import Unspecified

_CURED = "With optimisation off, it passes."
_NOT_CURED = "Turning optimisation off does not cure it."
_NO_SWITCH = "Opmatrix has no switch for this backend's optimisation."


def final_verdict(pool: SandboxPool, case: Case, verdict: Verdict) -> Verdict:
    """Settles a graph that was refused or failed: skipped for a node's own fault, and else shrunk."""
    verdict = _as_a_graph(pool, case, verdict)
    if verdict.outcome not in FAILURES:
        return verdict

    def judge(smaller: Case) -> Verdict:
        return _as_a_graph(pool, smaller, pool.main.judge(smaller))

    verdict = shrunk_verdict(pool, case, verdict, partial(draft_in, case), judge)
    if pool.unoptimised is None:
        cure = _NO_SWITCH
    elif _is_cured(pool, verdict.as_tried or case):
        cure = _CURED
    else:
        cure = _NOT_CURED
    problem, mark, model = verdict.message.partition(SHRUNK_TO)
    return structs.replace(verdict, message=f"{problem}{RIGHT_ALONE} {cure}{mark}{model}")


def _as_a_graph(pool: SandboxPool, case: Case, verdict: Verdict) -> Verdict:
    """Returns the verdict of the graph itself. A failure stays one only if each node is right alone."""
    if verdict.outcome in ("pass", "skipped", "fallback"):
        return verdict
    if verdict.outcome == "unsupported":
        # A refusal that the optimiser brings about is a fault: the same backend runs this very model.
        if not _is_cured(pool, case):
            return verdict
        verdict = Verdict("error", verdict.message)
    # Rounding to a narrower type adds up along a graph, even where no node alone shows it.
    if ONLY_AS_ACCURATE in verdict.message and not _is_cured(pool, case):
        return Verdict("skipped", f"Not counted, because the type is narrowed. {verdict.message}")
    if excuse := _fault_of_a_node(pool, case):
        return Verdict("skipped", f"Not counted as a fault of the graph. {excuse}")
    return verdict


def _is_cured(pool: SandboxPool, case: Case) -> bool:
    """True if the case passes with the runtime's optimiser turned off."""
    return pool.unoptimised is not None and pool.unoptimised.judge(case).outcome == "pass"


def _fault_of_a_node(pool: SandboxPool, case: Case) -> str | None:
    """Tries each node alone. Describes the first that does not pass, or returns None if all do."""
    graph = draft_in(case).graph
    values = all_values(graph)
    for node in graph.nodes:
        alone = node_alone(graph, node, values)
        try:
            verdict = pool.main.judge(Draft(alone, graph_trial(alone)).case(case.name))
        except Unspecified as reason:
            return f"{node_text(node)} cannot be tried alone. {reason}"
        if verdict.outcome != "pass":
            return f"Alone, {node_text(node)} ends as {verdict.outcome}: {verdict.message}"
    return None
