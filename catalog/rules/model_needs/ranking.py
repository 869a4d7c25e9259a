"""Weighs the cases of a need against one of its nodes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from catalog.rules.model_needs.cases import ModelNode, StoredCase
from catalog.rules.model_needs.choosing import Chosen
from runners.documents import EMPTY_OUTPUT, EMPTY_TENSOR, FAILURES, ZERO_SIZE
from runners.model_check.documents import ModelVerdict
from runners.suites import EXPLORE_SUITE, MODEL_SUITE

_WHOLE_REFUSALS = ("op", "type", "version", "stamp")  # no attribute or constant would change these
_NAMED_VALUE = re.compile(r"\w+=[A-Za-z]")  # as in `mode=cubic`, and not `axis=1`
_RANK = re.compile(r"rank \d+|a scalar")
_FARTHEST = 2**31


class NodeVerdict(NamedTuple):
    """The verdict on one node, with the cases that it rests on."""

    verdict: ModelVerdict
    node: ModelNode
    against: list[StoredCase]  # the nearest first
    passes: list[StoredCase]  # likewise
    set_aside: list[StoredCase]  # failures that the node is spared
    empty_passes: list[StoredCase]  # which count for nothing, since the node may have values
    is_by_other_versions: bool  # `against` holds only cases of those


def judge_node(node: ModelNode, chosen: Chosen) -> NodeVerdict:
    """Judges a node by the numbered rules of the model check's page in the manual."""
    # Rule 1. A case is easier than the node if it holds more inputs constant, or has no values to get wrong.
    passing = [case for case in chosen.own if _passes(node, case) and case.held <= node.constants]
    empty_passes = [case for case in passing if _only_the_case_is_empty(node, case)]
    passes = [case for case in passing if not _only_the_case_is_empty(node, case)]
    # Rule 2. A failure is set aside if it lies in something that the node does not have.
    against: list[StoredCase] = []
    set_aside: list[StoredCase] = []
    for case in chosen.own:
        if _passes(node, case):
            continue
        if _is_explained(node, case, passes, chosen.own):
            set_aside.append(case)
        else:
            against.append(case)
    # Rules 3 and 4. What is left decides.
    verdict = _verdict(node, against, passes, chosen.own)
    # Rule 5. A failure in another version of the op may make a node that runs risky.
    elsewhere = _from_other_versions(node, chosen.elsewhere, passes) if verdict == "runs" else []
    if elsewhere:
        verdict = "risky"
        against = elsewhere
    return NodeVerdict(
        verdict,
        node,
        _nearest_first(node, against),
        _nearest_first(node, passes),
        set_aside,
        empty_passes,
        is_by_other_versions=bool(elsewhere),
    )


def _passes(node: ModelNode, case: StoredCase) -> bool:
    return case.outcome == "pass" or (case.outcome == "fallback" and node.on_host)


def _only_the_case_is_empty(node: ModelNode, case: StoredCase) -> bool:
    """True if a model's case has an empty tensor, and the node is not known to have one."""
    return ZERO_SIZE in case.words and node.may_have.isdisjoint((EMPTY_TENSOR, EMPTY_OUTPUT))


def _is_explained(
    node: ModelNode, failure: StoredCase, passes: Sequence[StoredCase], cases: Sequence[StoredCase]
) -> bool:
    """True if the failure can be put down to something in which its case differs from the node."""
    if failure.reason == "stamp":
        return any(_distance(node, case) < _distance(node, failure) for case in passes)
    if _lies_in_a_feature_that_the_node_lacks(node, failure, passes):
        return True
    shared = failure.words & node.may_have
    covering = [case for case in passes if shared <= case.words]
    if failure.outcome == "unsupported" and _runs_with_the_nodes_values(node, failure, covering):
        return True
    # Other constants or another opset explain nothing, if cases like the failure often pass with those too.
    twins = [case for case in cases if failure.words <= case.words]
    by_constants = any(_other_constants(node, case) < _other_constants(node, failure) for case in covering)
    if by_constants and not _half_pass(node, [case for case in twins if case.held == failure.held]):
        return True
    by_opset = any(_distance(node, case) < _distance(node, failure) for case in covering)
    return by_opset and not _half_pass(node, [case for case in twins if case.opset == failure.opset])


def _other_constants(node: ModelNode, case: StoredCase) -> frozenset[str]:
    """Returns the inputs that only one of the two holds constant."""
    return case.held ^ node.constants


def _half_pass(node: ModelNode, cases: Sequence[StoredCase]) -> bool:
    """True if at least half of them pass."""
    return 2 * sum(_passes(node, case) for case in cases) >= len(cases)


def _lies_in_a_feature_that_the_node_lacks(
    node: ModelNode, failure: StoredCase, passes: Sequence[StoredCase]
) -> bool:
    extra, shared = failure.words - node.may_have, failure.words & node.may_have
    if not extra:
        return False
    if failure.suite == EXPLORE_SUITE and failure.reason not in _WHOLE_REFUSALS:
        return True  # it is shrunk to what it needs, or else is like one that is
    if any(shared <= case.words and not extra <= case.words for case in passes):
        return True
    # No one case has all the rest. It is enough that each part passes, if the feature itself never does.
    passing = {word for case in passes for word in case.words}
    return bool(passes) and shared <= passing and not extra <= passing


def _runs_with_the_nodes_values(node: ModelNode, refusal: StoredCase, passes: Sequence[StoredCase]) -> bool:
    """True if a case passes with the node's value for an attribute whose value the refusal does not give.

    A refused case with `mode` and no word of its value spares `mode=linear`, once that has passed.
    """
    values = {word for word in node.has - refusal.words if "=" in word and _name(word) in refusal.words}
    return bool(values) and any(values <= case.words for case in passes)


def _from_other_versions(
    node: ModelNode, cases: Sequence[StoredCase], own_passes: Sequence[StoredCase]
) -> list[StoredCase]:
    """Returns the failures in other versions of the op that may hit this node too."""
    failures = [case for case in cases if case.outcome in (*FAILURES, "unsupported")]
    return [
        failure
        for failure in failures
        if failure.reason not in _WHOLE_REFUSALS
        and not failure.words.isdisjoint(node.has)
        and _lies_in_the_nodes_attributes(node, failure, [*cases, *own_passes])
        and _carries_over(
            node, failure, [case for case in cases if case.version == failure.version], own_passes
        )
    ]


def _carries_over(
    node: ModelNode,
    failure: StoredCase,
    of_its_version: Sequence[StoredCase],
    own_passes: Sequence[StoredCase],
) -> bool:
    """True if nothing shows that the node's version, or the node itself, is spared the failure."""
    shared = failure.words & node.may_have
    passed_here = [case for case in own_passes if shared <= case.words]
    if any(case.suite == failure.suite for case in passed_here):
        return False
    its_passes = [case for case in of_its_version if case.outcome == "pass"]
    if passed_here and (failure.outcome != "fail" or not its_passes):
        return False  # it does run here, or all of that version is broken
    feeds_more = not node.constants <= failure.held
    only_held_pass = bool(its_passes) and all(case.held != failure.held for case in its_passes)
    if failure.outcome != "fail" and feeds_more and only_held_pass:
        return False  # that version may just want the input constant
    passes = [*own_passes, *(case for case in its_passes if case.held <= node.constants)]
    under_its_opset = node._replace(opset=failure.opset or 0)
    return not _is_explained(under_its_opset, failure, passes, of_its_version)


def _lies_in_the_nodes_attributes(node: ModelNode, failure: StoredCase, cases: Sequence[StoredCase]) -> bool:
    """True unless another cause is as likely: a further feature, or the case's shapes and values."""
    if failure.suite == EXPLORE_SUITE:
        return failure.words <= node.may_have  # shrinking has shown what it needs
    passing = {word for case in cases if case.outcome == "pass" for word in case.words}
    if not failure.words - node.may_have <= passing:
        return False
    alike = [case for case in cases if case.suite == failure.suite and case.words == failure.words]
    return 2 * sum(case.outcome == "pass" for case in alike) <= len(alike)


def _verdict(
    node: ModelNode, against: Sequence[StoredCase], passes: Sequence[StoredCase], cases: Sequence[StoredCase]
) -> ModelVerdict:
    """Returns the verdict from the cases of the node's own version."""
    if not against:
        return "runs" if passes else "unknown"
    outcomes = {case.outcome for case in against}
    if not passes and "fallback" in outcomes and outcomes.isdisjoint(FAILURES):
        return "fallback"
    ran = [case for case in cases if case.ran and case.held <= node.constants]
    stopping = [case for case in against if _stops(node, case, ran, cases)]
    if stopping:
        return "fallback" if all(case.outcome == "fallback" for case in stopping) else "blocked"
    if ran or any(_is_like(node, case) for case in against):
        return "risky"
    return "unknown"


def _stops(
    node: ModelNode, failure: StoredCase, ran: Sequence[StoredCase], cases: Sequence[StoredCase]
) -> bool:
    """True if the failure shows that the node cannot run."""
    if failure.outcome in ("fail", "timeout") or failure.runs_only_in_its_model:
        return False
    if failure.reason == "stamp":
        return True
    if failure.reason in _WHOLE_REFUSALS and not any(case.ran for case in cases):
        return True
    if node.on_host or (node.in_branch and failure.outcome in FAILURES):
        return False  # in the whole model, it may be folded away or never reached
    if not _is_like(node, failure):
        return False
    is_rank_known = any(_RANK.fullmatch(word) for word in node.has)
    if failure.rank and failure.rank not in node.has and (is_rank_known or ran):
        return False  # another model's node may be refused for its shapes
    if _only_the_case_is_empty(node, failure):
        return False  # a dynamic size is seldom zero
    if not ran:
        return failure.held <= node.constants or not any(case.ran for case in cases)
    # Other cases run, so this must be about attributes, and only these suites tell their values.
    if failure.suite not in (EXPLORE_SUITE, MODEL_SUITE) or not failure.words <= node.has:
        return False
    return not any(_may_cover(case, failure) for case in ran)


def _is_like(node: ModelNode, case: StoredCase) -> bool:
    """True if the case asks for nothing that the node does not."""
    named = {_name(word) for word in node.has - case.words if _NAMED_VALUE.match(word)}
    may_have_other_values = not named.isdisjoint(case.words)  # as `mode`, against a node's `mode=cubic`
    return case.words <= node.may_have and node.constants <= case.held and not may_have_other_values


def _may_cover(case: StoredCase, failure: StoredCase) -> bool:
    """True if the case has all the failure's attributes, and no other named value for any."""
    names = {word for word in failure.words if word.isidentifier()}
    values = {word for word in failure.words if _NAMED_VALUE.match(word)}
    other_values = {_name(word) for word in case.words - values if "=" in word}
    return names <= case.words and other_values.isdisjoint(map(_name, values))


def _name(word: str) -> str:
    return word.partition("=")[0]


def _distance(node: ModelNode, case: StoredCase) -> int:
    """Returns how many opsets lie between the case and the node."""
    return _FARTHEST if case.opset is None else abs(case.opset - node.opset)


def _nearest_first(node: ModelNode, cases: Iterable[StoredCase]) -> list[StoredCase]:
    def rank(case: StoredCase) -> tuple[int, int, int, int, str]:
        return (
            len(node.has - case.words) if case.outcome == "pass" else 0,
            len(case.words - node.may_have),
            len(_other_constants(node, case)),
            _distance(node, case),
            case.case,
        )

    return sorted(cases, key=rank)
