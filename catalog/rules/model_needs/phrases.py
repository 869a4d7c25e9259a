"""How the phrases of `explore` compare with a node, whose structure shows only some of them."""

import re
from collections.abc import Iterable

# Everyday models have these, so a fault that needs one counts against any node. One that needs a rarer
# phrase, such as `an empty tensor`, spares a node that is not known to have it.
ORDINARY = frozenset(
    {
        "a batch",
        "a boolean mask",
        "a broadcast",
        "a downscale",
        "a false cond",
        "a float mask",
        "a floating exponent",
        "a length that is no power of two",
        "a length that is rounded",
        "a long lane",
        "a scalar index",
        "a scale for each index of an axis",
        "a scale that is no power of two",
        "a slope for each channel",
        "a stride",
        "a value from outside",
        "a window that overhangs",
        "a zero point other than zero",
        "an integer exponent",
        "consecutive indices",
        "constant rows",
        "grouped heads",
        "negative values",
        "one channel in each group",
        "repeated indices",
        "tied values",
        "two operands",
        "values far from zero",
        "zero values",
    }
)
_TOLD_BY_THE_TYPES = re.compile(r"a (target|scale) of .*|.* of (another type|different types)")


def comparable(features: Iterable[str], constants: Iterable[str]) -> frozenset[str]:
    """The features of a case or a node, with the phrases that are too vague made exact."""
    words = {word for word in features if word and not _TOLD_BY_THE_TYPES.fullmatch(word)}
    if "a constant input" in words:
        words.remove("a constant input")
        words |= constant_phrases(constants)
    # `huge ends` without `negative ends` are positive, and so unlike those of a Slice that goes backwards.
    huge = [word.removeprefix("huge ") for word in words if word.startswith("huge ")]
    return frozenset(words | {f"huge positive {name}" for name in huge if f"negative {name}" not in words})


def constant_phrases(constants: Iterable[str]) -> set[str]:
    return {f"a constant {name}" for name in constants}
