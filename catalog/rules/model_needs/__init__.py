"""Whether a backend's cases show that it meets one need of a model. docs/model-check.md has the rules."""

from collections.abc import Sequence

from catalog.rules.model_needs.cases import Judgement, StoredCase, nodes_of
from catalog.rules.model_needs.choosing import cases_for, lowered_cases
from catalog.rules.model_needs.ranking import judge_node
from catalog.rules.model_needs.wording import judgement_of
from runners.model_check.documents import Need

__all__ = ["Judgement", "StoredCase", "lowering", "measured"]


def measured(need: Need, versions: Sequence[int], cases: Sequence[StoredCase]) -> list[Judgement]:
    """Returns a judgement for each verdict that some of the need's nodes get.

    `unknown` means that no case tells.
    """
    chosen = cases_for(need, versions, cases)
    node_verdicts = [judge_node(node, chosen) for node in nodes_of(need)]
    verdicts = dict.fromkeys(node_verdict.verdict for node_verdict in node_verdicts)
    return [
        judgement_of(
            need,
            [node_verdict for node_verdict in node_verdicts if node_verdict.verdict == verdict],
            chosen.skipped,
        )
        for verdict in verdicts
    ]


def lowering(need: Need, versions: Sequence[int], cases: Sequence[StoredCase]) -> list[str] | None:
    """Returns the ops that the need's decomposition runs, if every such case passes."""
    lowered = lowered_cases(need, versions, cases)
    if not lowered or any(case.outcome != "pass" for case in lowered):
        return None
    return sorted({op for case in lowered for op in case.needs})
