"""How the phrases of `explore` compare with a node, whose structure shows only some of them."""

import re
from collections.abc import Iterable

# Everyday models have these, and a check cannot rule them out, so a fault that needs one counts against any
# node. One that needs another phrase, such as `an empty tensor`, spares a node that is not seen to have it.
ORDINARY = frozenset(
    {
        "a batch",
        "a body that adds",
        "a boolean mask",
        "a broadcast",
        "a complex signal",
        "a cut signal",
        "a downscale",
        "a false cond",
        "a float mask",
        "a floating exponent",
        "a fractional delta",
        "a grid outside the image",
        "a last axis as long as the channels",
        "a length that is no power of two",
        "a length that is rounded",
        "a long lane",
        "a mask by head",
        "a mask by sample",
        "a mask of rank 4",
        "a nested If",
        "a padded signal",
        "a partial rotation",
        "a region past the border",
        "a scalar index",
        "a scalar split",
        "a scale for each block",
        "a scale for each index of an axis",
        "a scale that is no power of two",
        "a scan output",
        "a shape of lower rank",
        "a short last block",
        "a slope for each channel",
        "a smaller last part",
        "a state as a scan output",
        "a state that grows",
        "a stride",
        "a value from outside",
        "a vector as the mask",
        "a window that overhangs",
        "a zero point of a other than zero",
        "a zero point of b other than zero",
        "a zero point of w other than zero",
        "a zero point of x other than zero",
        "a zero point other than zero",
        "an activation's default parameters",
        "an early exit",
        "an even size",
        "an integer exponent",
        "an odd length",
        "an odd padding",
        "boxes within the unit square",
        "branches of different shapes",
        "chances other than a half",
        "consecutive indices",
        "constant rows",
        "further axes",
        "grouped heads",
        "indices smaller than the data",
        "letters out of order",
        "many steps",
        "mode 1",
        "mode 2",
        "mode 3",
        "negative values",
        "no cond",
        "no M",
        "offsets between pixels",
        "one channel in each group",
        "one row as the mask",
        "only positive values",
        "parameters for each column",
        "parameters for each feature map",
        "parameters for each row",
        "repeated indices",
        "several activations with parameters",
        "shorter sequences",
        "tied values",
        "training mode",
        "two operands",
        "values far from zero",
        "values out of range",
        "zero values",
    }
)
_TOLD_BY_THE_TYPES = re.compile(r"a (target|scale) of .*|.* of (another type|different types)")


def comparable(features: Iterable[str], constants: Iterable[str]) -> frozenset[str]:
    """Returns the features of a case or a node, with the phrases that are too vague made exact."""
    words = {word for word in features if word and not _TOLD_BY_THE_TYPES.fullmatch(word)}
    if "a constant input" in words:
        words.remove("a constant input")
        words |= constant_phrases(constants)
    # `huge ends` without `negative ends` are positive, and so unlike those of a Slice that goes backwards.
    huge = [word.removeprefix("huge ") for word in words if word.startswith("huge ")]
    return frozenset(words | {f"huge positive {name}" for name in huge if f"negative {name}" not in words})


def constant_phrases(constants: Iterable[str]) -> set[str]:
    return {f"a constant {name}" for name in constants}
