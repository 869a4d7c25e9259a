"""Puts a verdict's cases into a few sentences. Every number in them counts the cases that are linked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from catalog.rules.model_needs.cases import Judgement, StoredCase
from catalog.rules.model_needs.ranking import NodeVerdict
from runners.documents import WIDE
from runners.faults.wording import counted
from runners.model_check.documents import Need

_MOST_FAILURES = 20
_MOST_PASSES = 8
_MOST_VARIANTS = 40  # of a need, that each get their nearest pass
_MOST_WORDS = 4
_LONGEST_NAME = 80
_WHAT_HAPPENS = {
    "fail": "wrong results",
    "error": "an error",
    "crash": "a crash",
    "timeout": "no answer",
    "unsupported": "refused",
    "fallback": "handed to another device",
    "skipped": "a failure only when run alone",
}
_REFUSALS = {
    "op": "it lacks the op",
    "type": "it refuses the type",
    "version": "it refuses this version of the op",
    "stamp": "it refuses the op under this opset",
    "form": "it refuses an attribute, a rank, or an input that is no constant",
}


def judgement_of(
    need: Need, node_verdicts: Sequence[NodeVerdict], skipped: Sequence[StoredCase]
) -> Judgement:
    """Sums up the need's nodes that have one and the same verdict."""
    verdict = node_verdicts[0].verdict
    against = _in_turn(node_verdict.against for node_verdict in node_verdicts)[:_MOST_FAILURES]
    most_passes = max(_MOST_PASSES, min(len(node_verdicts), _MOST_VARIANTS))
    passes = _in_turn(node_verdict.passes for node_verdict in node_verdicts)[:most_passes]
    narrower = {
        case.computed_as
        for node_verdict in node_verdicts
        for case in (*node_verdict.against, *node_verdict.passes)
    }
    emulated = tuple(sorted(f"{need.dtype} as {dtype}" for dtype in narrower if dtype))
    if verdict == "runs":
        cases = passes
        sentences = _why_it_runs(need, node_verdicts, passes)
    elif verdict == "unknown":
        empty_passes = _in_turn(node_verdict.empty_passes for node_verdict in node_verdicts)[:_MOST_PASSES]
        cases = against or empty_passes or list(skipped[:_MOST_FAILURES])
        sentences = _why_it_is_unknown(against, empty_passes, cases)
    else:
        passes = passes if verdict == "risky" else []  # else they lack what stops the node
        cases = against + passes
        sentences = _why_not(node_verdicts, against, passes, emulated)
    return Judgement(
        verdict,
        " ".join(sentences),
        nodes=sum(node_verdict.node.nodes for node_verdict in node_verdicts),
        has_example=any(node_verdict.node.is_first for node_verdict in node_verdicts),
        cases=tuple(cases),
        emulated=emulated if verdict in ("runs", "risky") else (),
        needs_fixed_sizes=verdict == "runs" and _needs_fixed_sizes(need, node_verdicts),
    )


def _in_turn(lists: Iterable[Sequence[StoredCase]]) -> list[StoredCase]:
    """Returns the first of each list, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))


def _why_it_runs(
    need: Need, node_verdicts: Sequence[NodeVerdict], passes: Sequence[StoredCase]
) -> Iterator[str]:
    yield "Its nearest case passes." if len(passes) == 1 else f"Its {len(passes)} nearest cases pass."
    untried: set[str] = set()
    spared: Counter[str] = Counter()
    for node_verdict in node_verdicts:
        tried = {word for case in node_verdict.passes for word in case.words}
        untried |= {word for word in node_verdict.node.has - tried if word.isidentifier()}
        lacked = [case.words - node_verdict.node.may_have for case in node_verdict.set_aside]
        spared.update(word for words in lacked if len(words) == 1 for word in words)
    if untried:
        yield f"None has {_listed(sorted(untried))}."
    if _needs_fixed_sizes(need, node_verdicts):
        yield f"They hold {_listed(need.from_sizes)} constant, so the input sizes may have to be fixed."
    if spared:
        commonest = sorted(spared, key=lambda word: (-spared[word], word))
        yield f"Cases that fail have what the check does not see in the model: {_listed(commonest)}."


def _needs_fixed_sizes(need: Need, node_verdicts: Sequence[NodeVerdict]) -> bool:
    """True if a node's passes all hold an input constant that follows from sizes."""
    return any(
        all(not case.held.isdisjoint(need.from_sizes) for case in node_verdict.passes)
        for node_verdict in node_verdicts
    )


def _why_it_is_unknown(
    against: Sequence[StoredCase], empty_passes: Sequence[StoredCase], cases: Sequence[StoredCase]
) -> Iterator[str]:
    if against:
        yield f"Only cases unlike it were tried: {_outcomes_text(against)}."
    elif empty_passes:
        yield "It passed only with an empty tensor, which has no values to get wrong. Try other inputs."
    elif cases:
        yield f"Nothing could judge {counted(len(cases), 'case')} of it."


def _why_not(
    node_verdicts: Sequence[NodeVerdict],
    against: Sequence[StoredCase],
    passes: Sequence[StoredCase],
    emulated: Sequence[str],
) -> Iterator[str]:
    own_words = frozenset().union(*(node_verdict.node.may_have for node_verdict in node_verdicts))
    common = own_words.intersection(*(case.words for case in against))
    common -= {word.partition("=")[0] for word in common if "=" in word}
    text = _outcomes_text(against)
    lacks_the_op = all(case.reason == "op" for case in against)
    if common and not lacks_the_op:
        text += f", with {_listed(sorted(common))}"
    elif len(against) == 1 and not lacks_the_op:  # its name may tell what no feature does
        text += f" ({against[0].case[:_LONGEST_NAME]})"
    if all(node_verdict.is_by_other_versions for node_verdict in node_verdicts):
        versions = sorted({case.version or case.opset or 0 for case in against})
        text += f", at version {_listed([str(version) for version in versions])}"
    refusals = sorted({_REFUSALS[case.reason] for case in against if case.reason in _REFUSALS})
    text = "; ".join([text, *refusals, *(f"it computes {types}" for types in emulated)])
    yield f"{text[0].upper()}{text[1:]}."
    if all(case.words - own_words for case in against) and node_verdicts[0].verdict == "risky":
        others = sorted({word for case in against for word in case.words - own_words})
        yield f"The cause may instead be {_listed(others)}, which the check does not see in the model."
    if passes:
        yield "Another case passes." if len(passes) == 1 else f"{len(passes)} other cases pass."


def _outcomes_text(cases: Sequence[StoredCase]) -> str:
    counts = Counter(case.outcome for case in cases)
    return ", ".join(
        f"{_WHAT_HAPPENS[outcome]} in {counted(count, 'case')}" for outcome, count in counts.most_common()
    )


def _listed(words: Sequence[str]) -> str:
    shown = ["large values" if word == WIDE else word for word in words]
    if len(shown) > _MOST_WORDS:
        return f"{', '.join(shown[:_MOST_WORDS])} and more"
    return ", ".join(shown)
