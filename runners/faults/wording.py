"""Puts a cause into words: a title, and what its cases share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runners.common.dtypes import dtype_order, is_wider
from runners.documents import LINK, ONLY_AS_ACCURATE, RIGHT_ALONE, WIDE, Result
from runners.faults.causes import Cause
from runners.faults.fault import is_shrunk
from runners.faults.graphs import is_graph, linked_ops
from runners.faults.kernels import missing_kernels
from runners.faults.messages import GAP, common_wording
from runners.faults.symptoms import Ending, cause_line
from runners.faults.traits import Contrast, Trait, contrast

_NAMED = 3
_MOST_CONDITIONS = 5
_TEMPLATE_ARGUMENTS = re.compile(r"\[with [^\]]*\] ")  # of a C++ function
_CURE = re.compile(rf"{RIGHT_ALONE}.*")
_FEWEST_FOR_A_TRAIT = 3  # cases. Beside a message, what fewer share is as likely chance
_LONGEST_QUOTE = 130
_NARROWER_TYPE = re.compile(rf"{ONLY_AS_ACCURATE} (\w+)")
# For one op, and for several.
_VERBS: Mapping[Ending, tuple[str, str]] = {
    "values": ("gives wrong results", "give wrong results"),
    "shape": ("gives a wrong shape", "give a wrong shape"),
    "type": ("gives a wrong type", "give a wrong type"),
    "distribution": ("draws from a wrong distribution", "draw from a wrong distribution"),
    "input": ("changes its input", "change their inputs"),
    "fail": ("fails", "fail"),
    "error": ("raises an error", "raise an error"),
    "crash": ("crashes", "crash"),
    "timeout": ("hangs", "hang"),
    "unsupported": ("is refused", "are refused"),
    "fallback": ("falls back to another device", "fall back to another device"),
}


class Wording(NamedTuple):
    """A fault's title, and sentences about what its cases have in common."""

    title: str
    shared: list[str]


def wording_of(cause: Cause, failing: Sequence[Result], passing: Sequence[Result]) -> Wording:
    """Words a fault. `passing` are the cases of the same ops that run."""
    if cause.rule == "narrowed":
        return _narrowed(cause.detail or "A type", failing)
    if cause.rule.startswith("no-"):
        return _missing(cause, failing)
    is_by_message = bool(cause.symptom.template) and any(map(is_shrunk, failing))
    if cause.rule == "conditions" or is_by_message or all(map(is_graph, failing)):
        return _of_shrunk(cause, failing)
    found = contrast(failing, passing)
    subject = _subject_and_verb(cause, failing)
    shared = [_contrast_sentence(found, failing, passing), *_computed_as(failing)]
    if not cause.symptom.template:
        return Wording(f"{subject} {_condition(found, failing, passing)}".strip(), shared)
    quote = quote_of(failing)
    # Beside a message, only a plain and complete explanation is worth its room.
    is_plain = len(found.traits) == 1 and found.traits[0].aspect != "word" and not found.also_passing
    condition = ""
    if is_plain and len(failing) >= _FEWEST_FOR_A_TRAIT:
        condition = f" {_in_words(found.traits, passing)}"
    return Wording(f"{subject}{condition}: {shortened(quote)}", [f"Every message says “{quote}”.", *shared])


def wording_of_missing_kernel(kernel: str, own: Sequence[Result], refused: Sequence[Result]) -> Wording:
    """Words the fault of an aten op that a device lacks. `refused` are all the backend's refusals.

    A case that lacks several kernels is in the fault of its first, and is named under the others.
    """
    needing = {result.op or "" for result in refused if kernel in missing_kernels(result)}
    ops = listed(sorted(needing)) if len(needing) <= _NAMED else f"{len(needing):,} ops"
    if own[0].outcome == "fallback":
        title = f"{kernel} falls back to the CPU, in {ops}"
    else:
        title = f"{kernel} has no kernel, which blocks {ops}"
    shared = [f"Each of these cases dispatches {kernel}."]
    if others := sorted(needing - {result.op for result in own}):
        shared.append(f"These ops need it too, and meet another gap first: {', '.join(others)}.")
    return Wording(title, shared)


def quote_of(results: Sequence[Result]) -> str:
    """Returns what the messages of one fault say, with gaps where they differ."""
    return _TEMPLATE_ARGUMENTS.sub("", common_wording((cause_line(result), result.op) for result in results))


def listed(names: Sequence[str], most: int = _NAMED) -> str:
    """Joins names as in "a, b and c", or "a, b, c and 4 more"."""
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _of_shrunk(cause: Cause, failing: Sequence[Result]) -> Wording:
    """Words a fault by the features that shrinking has left in all its cases."""
    shrunk = list(filter(is_shrunk, failing)) or failing
    smallest = min(shrunk, key=lambda result: len(result.features))
    common = [feature for feature in smallest.features if all(feature in other.features for other in failing)]
    # Of "axis 1 above 32" and "axis 1 above 128", the last says all.
    last_of_kind = {feature.partition(" above ")[0]: feature for feature in common}
    features = [feature for feature in last_of_kind.values() if LINK not in feature]
    typed = shrunk if is_graph(smallest) else failing  # a graph's type is only that of its first input
    dtypes = sorted({result.dtype for result in typed if result.dtype}, key=dtype_order)
    phrases = [_with(features)] if features else []
    if dtypes and "float32" not in dtypes:
        phrases.append(f"in {listed(dtypes)}")
    title = f"{_subject_and_verb(cause, failing)} {', '.join(phrases)}".strip()
    shared = []
    if features and is_shrunk(smallest):
        shared.append(f"They all occur {_with(features)}, which shrinking could not take away.")
    if cure := _CURE.search(smallest.message or ""):
        shared.append(cure[0].strip())
    if not cause.symptom.template:
        return Wording(title, shared)
    quote = quote_of(failing)
    return Wording(f"{title}: {shortened(quote)}", [f"Every message says “{quote}”.", *shared])


def _narrowed(dtype: str, failing: Sequence[Result]) -> Wording:
    narrower = Counter(filter(None, map(_narrower_type, failing)))
    large = sum(WIDE in result.features for result in failing)
    shared = []
    if large:
        shared.append(
            f"{large:,} of them hold values that a narrower type cannot, in ops that run on others."
        )
    if large < len(failing):
        shared.append(f"{len(failing) - large:,} of them are only as accurate as a narrower type.")
    shared += _computed_as(failing)
    usual = min(narrower, key=lambda name: (-narrower[name], name), default="")
    if 2 * narrower[usual] > len(failing):
        return Wording(f"{dtype} is narrowed to {usual} in {_subject(failing)}", shared)
    return Wording(f"{dtype} loses range or precision in {_subject(failing)}, as if narrowed", shared)


def _narrower_type(result: Result) -> str | None:
    if stated := _NARROWER_TYPE.search(result.message or ""):
        return stated[1]
    computed_as = result.computed_as or ""
    return None if is_wider(computed_as, result.dtype or "") or computed_as == result.dtype else computed_as


def _missing(cause: Cause, failing: Sequence[Result]) -> Wording:
    _, plural_verb = _VERBS[cause.symptom.ending]
    refused = _subject_and_verb(cause, failing)
    if cause.rule == "no-opset":
        opsets = listed([str(opset) for opset in sorted({result.opset or 0 for result in failing})])
        return Wording(f"Models of {cause.op[0]} opset {opsets} {plural_verb}", ["Their ops do not matter."])
    if cause.rule == "no-type":
        return Wording(f"{refused} in {cause.detail}", ["Each of these ops runs in some other type."])
    if cause.rule == "no-version":
        return Wording(f"{refused} in some versions", ["Each of these ops runs in another version."])
    quote = f": {shortened(quote_of(failing))}" if cause.symptom.template else ""
    return Wording(f"{refused} in every case{quote}", ["No case of these ops runs."])


def _subject_and_verb(cause: Cause, failing: Sequence[Result]) -> str:
    singular, plural = _VERBS[cause.symptom.ending]
    ops = {result.op for result in failing if result.op}
    count = 1 if all(map(is_graph, failing)) else len(ops) or len(failing)
    return f"{_subject(failing)} {singular if count == 1 else plural}"


def _subject(failing: Sequence[Result]) -> str:
    """Names the cases' ops, or else the cases themselves."""
    ops = sorted({result.op for result in failing if result.op})
    if all(map(is_graph, failing)):
        smallest = min(failing, key=lambda result: (not is_shrunk(result), len(result.features)))
        graphs = {frozenset(linked_ops(result.features)) for result in failing if is_shrunk(result)}
        others = f" (and {counted(len(graphs) - 1, 'other graph')})" if len(graphs) > 1 else ""
        chain = linked_ops(smallest.features)
        # One op alone would not read as a graph, so then its first link stands, as in "Cast → Cast".
        return (LINK.join(chain) if len(chain) > 1 else smallest.features[0]) + others
    if not ops:
        return shortened(failing[0].case) if len(failing) == 1 else f"{len(failing):,} cases of no op"
    return listed(ops) if len(ops) <= _NAMED else f"{len(ops):,} ops"


def _condition(found: Contrast, failing: Sequence[Result], passing: Sequence[Result]) -> str:
    """Says when the failures occur, as in "in float16". Returns "" if nothing tells."""
    if len(failing) == 1 and not failing[0].op:
        return ""  # its name is the subject
    if len(failing) == 1:
        # The name of one case says more than a word from it.
        traits = [trait for trait in found.traits if trait.aspect != "word"]
        explain_it = traits and not any(all(trait.is_in(result) for trait in traits) for result in passing)
        name = f"in {shortened(failing[0].case)}"
        return f"{_in_words(traits, passing)}, {name}" if explain_it else name
    if found.traits:
        words = _in_words(found.traits, passing)
        return f"{words}, though not always" if found.also_passing else words
    if 4 * len(passing) > len(failing):
        return "in some cases" if failing[0].op else ""
    # With hardly a pass to hold them against, an attribute that they all set is the only lead.
    features = sorted(set.intersection(*(set(result.features) for result in failing)))
    return _with(features) if features else ""


def _with(features: Sequence[str]) -> str:
    """Words features, as in "with axis set and mode=cubic". A bare name is an attribute that is set."""
    features = ["large values" if feature == WIDE else feature for feature in features]
    with_values = {feature.partition("=")[0] for feature in features if "=" in feature}
    phrases = [feature for feature in features if " " in feature or "=" in feature]
    names = [feature for feature in features if feature not in (*phrases, *with_values)]
    parts = [f"{listed(names)} set", *phrases] if names else phrases
    return f"with {listed(parts, _MOST_CONDITIONS)}"


def _in_words(traits: Sequence[Trait], passing: Sequence[Result]) -> str:
    def values(aspect: str) -> list[str]:
        return [value for trait in traits if trait.aspect == aspect for value in trait.values]

    phrases = []
    if features := values("feature"):
        phrases.append(_with(features))
    if values("fed"):
        phrases.append(f"unless {_held_constant(passing)} constant")
    if dtypes := values("dtype"):
        phrases.append(f"in {listed(sorted(dtypes, key=dtype_order))}")
    if variables := values("variable"):
        phrases.append(f"where {listed(variables)}")
    if versions := values("version"):
        phrases.append(f"at version {listed(sorted(versions, key=int))}")
    if words := values("word"):
        phrases.append(f"in the “{shortened(' '.join(words))}” cases")
    return ", ".join(phrases)


def _held_constant(passing: Sequence[Result]) -> str:
    """Names the inputs that the passing cases hold constant, as in "shape is".

    Each op has its own names for its inputs, so those of several ops go unnamed.
    """
    if len({result.op for result in passing}) > 1:
        return "some inputs are"
    held = min(
        (result.constants for result in passing if result.constants), key=lambda names: (len(names), names)
    )
    return f"{listed(held)} {'is' if len(held) == 1 else 'are'}"


def _contrast_sentence(found: Contrast, failing: Sequence[Result], passing: Sequence[Result]) -> str:
    ops = {result.op for result in failing}
    if ops == {None}:
        of_ops = "of no op"
    elif len(ops) == 1:
        of_ops = "of the same op"
    else:
        of_ops = "of the same ops"
    if not passing:
        return f"No case {of_ops} passes, so there is none to hold them against."
    held_against = f"{counted(len(passing), 'passing case')} {of_ops}"
    if not found.traits:
        return f"Nothing simple sets them apart from the {held_against}."
    others = f"{found.also_passing:,}" if found.also_passing else "none"
    return (
        f"They all occur {_in_words(found.traits, passing)}. That is true of {others} of the {held_against}."
    )


def _computed_as(failing: Sequence[Result]) -> list[str]:
    """Returns a sentence if the backend computed most of the cases in one other type."""
    counts = Counter(result.computed_as for result in failing if result.computed_as != result.dtype)
    for dtype, count in counts.items():
        if dtype and 2 * count > len(failing):
            how_many = "all" if count == len(failing) else f"{count:,}"
            return [f"The backend computed {how_many} of them as {dtype}."]
    return []


def shortened(text: str) -> str:
    """Cuts the middle out of a long text, since each layer of a runtime puts its words before the cause."""
    if len(text) <= _LONGEST_QUOTE:
        return text
    half = _LONGEST_QUOTE // 2
    return f"{text[:half].rsplit(' ', 1)[0]} {GAP} {text[-half:].split(' ', 1)[-1]}"
