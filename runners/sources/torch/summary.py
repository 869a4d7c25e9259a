"""From the verdicts of a case's samples to the case's own."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from runners.cases.case import Verdict
from runners.documents import (
    ALSO_LACKS,
    FAILURES,
    NO_KERNEL,
    ONLY_AS_ACCURATE,
    OTHER_SAMPLES_PASS,
    SAMPLES_LINE,
    is_reference,
)

_RANKS = (
    "crash",
    "timeout",
    "fail",
    "error",
    "narrowed",
    "unsupported",
    "fallback",
    "pass",
    "reference",
    "skipped",
)
_VERBS = {
    "crash": "crashed",
    "timeout": "hung",
    "fail": "failed",
    "error": "raised an error",
    "unsupported": "refused",
    "fallback": "fell back",
}


class SampleFacts(NamedTuple):
    """What the parent knows of one sample."""

    number: int
    is_telling: bool  # it has elements enough that no short cut can answer it
    description: str


class CaseFacts(NamedTuple):
    """What the child says of a case before any of it runs on the backend."""

    samples: list[SampleFacts]  # those to try
    total: int  # with those that are left out
    is_claimed: bool  # by OpInfo, for the device if it knows that, and else for the CPU
    is_as_given: bool
    is_eager_cpu: bool
    aten_ops: list[str]
    lacking: list[str]  # of those that the device would need


def deciding_place(verdicts: Sequence[Verdict]) -> int:
    """Returns which sample decides the case.

    That is the first with the worst outcome; or else the first that passes, or that is the reference.
    """
    return min(range(len(verdicts)), key=lambda place: _RANKS.index(_kind_of(verdicts[place])))


def _kind_of(verdict: Verdict) -> str:
    if is_reference(verdict.outcome, verdict.message):
        return "reference"
    if verdict.outcome == "fail" and ONLY_AS_ACCURATE in verdict.message:
        return "narrowed"
    return verdict.outcome


def verdict_of_case(facts: CaseFacts, verdicts: Sequence[Verdict]) -> Verdict:
    """Joins the samples' verdicts into one. There are fewer verdicts than samples after a crash."""
    place = deciding_place(verdicts)
    deciding = verdicts[place]
    counts = Counter(verdict.outcome for verdict in verdicts)
    left_out = facts.total - len(verdicts)
    if deciding.outcome in ("pass", "skipped"):
        return _without_trouble(facts, verdicts, deciding, left_out)
    if not facts.is_claimed and deciding.outcome == "error":
        # Nobody has said that it takes this type, and PyTorch refuses types in many different words.
        deciding = Verdict("unsupported", deciding.message.partition("\n")[0], "type")
        counts["unsupported"] += counts.pop("error")
    if deciding.reason == "form" and facts.is_as_given and counts["unsupported"] == len(verdicts):
        deciding = structs.replace(deciding, reason="op" if facts.is_claimed else "type")
    lines = [deciding.message]
    if deciding.message.startswith(NO_KERNEL):
        others = [op for op in facts.lacking if f" {op}." not in deciding.message]
        if others:
            lines.append(f"{ALSO_LACKS} {', '.join(others)}.")
    tally = f"{counts[deciding.outcome]:,} of {len(verdicts):,} {_VERBS[deciding.outcome]}"
    first = f"The first is sample {facts.samples[place].number}: {facts.samples[place].description}."
    lines.append(" ".join(filter(None, (f"{SAMPLES_LINE} {tally}.", first, _left_out(left_out)))))
    works = any(
        sample.is_telling and (verdict.outcome == "pass" or is_reference(verdict.outcome, verdict.message))
        for sample, verdict in zip(facts.samples, verdicts, strict=False)
    )
    if works and (facts.is_claimed or deciding.outcome in FAILURES):
        lines.append(OTHER_SAMPLES_PASS)
    return structs.replace(deciding, message="\n".join(lines))


def _without_trouble(
    facts: CaseFacts, verdicts: Sequence[Verdict], deciding: Verdict, left_out: int
) -> Verdict:
    """Returns the verdict of a case whose samples all pass or are skipped."""
    passing = [
        sample for sample, verdict in zip(facts.samples, verdicts, strict=True) if verdict.outcome == "pass"
    ]
    unjudged = [
        verdict
        for sample, verdict in zip(facts.samples, verdicts, strict=True)
        if verdict.outcome == "skipped" and sample.is_telling
    ]
    if unjudged and not any(sample.is_telling for sample in passing):
        # Scalars and empty tensors alone show too little.
        return unjudged[deciding_place(unjudged)]
    if not passing:
        return deciding
    skipped = next((verdict for verdict in verdicts if verdict.outcome == "skipped"), None)
    sentences = [
        f"{SAMPLES_LINE} {len(passing):,} of {len(verdicts):,} passed.",
        deciding.message,
        f"The rest were not judged, such as this one: {skipped.message}" if skipped else "",
        _left_out(left_out),
    ]
    return Verdict("pass", " ".join(filter(None, sentences)), inputs_changed=False)


def _left_out(count: int) -> str:
    return f"{count:,} more {'was' if count == 1 else 'were'} left out." if count else ""
