"""The colour, symbol and label with which pages show a determinism class or a cost class."""

from collections.abc import Mapping
from typing import NamedTuple

from catalog.rules.determinism import Repeatability
from runners.contracts.costs import LIMITS, UNKNOWN


class ClassLook(NamedTuple):
    """How pages show one class."""

    state: str  # whose colour it borrows
    symbol: str
    label: str
    meaning: str


_RANDOM = "random"
LOOKS: Mapping[str | None, ClassLook] = {
    "Deterministic": ClassLook("full", "=", "deterministic", "the same bits in every repeat"),
    "DeterministicModuloRounding": ClassLook(
        "partial", "≈", "modulo rounding", "stable under each setting, and differs by rounding between them"
    ),
    "NonDeterministic": ClassLook("failing", "≠", "non-deterministic", "repeats differ, as in a race"),
    _RANDOM: ClassLook(
        "none", "~", "random by contract", "repeats differ, and the op's contract says that they may"
    ),
    None: ClassLook("untested", "?", "untested", "not scaled up, or refused"),
}


def look_of(seen: Repeatability | None, contract: str | None) -> ClassLook:
    """Returns the look of an observed class.

    Results that differ are no fault in an op whose contract allows it.
    """
    if seen is None:
        return LOOKS[None]
    return promise_look(contract) if seen.observed_class == contract else LOOKS[seen.observed_class]


def promise_look(contract: str | None) -> ClassLook:
    """Returns the look of the class that a contract promises."""
    return LOOKS[_RANDOM if contract == "NonDeterministic" else contract or None]


COST_LOOKS: Mapping[str | None, ClassLook] = {
    "Cheap": ClassLook("partial", "▁", "Cheap", f"up to {LIMITS[0]} times float32 Add (or a copy), per byte"),
    "Medium": ClassLook("full", "▄", "Medium", f"up to {LIMITS[1]} times"),
    "Expensive": ClassLook("none", "▇", "Expensive", "more"),
    UNKNOWN: ClassLook("untested", "~", UNKNOWN, "too noisy, starved, or not timed at the largest size"),
    None: ClassLook("untested", "?", "untested", "no timing with a size and bytes"),
}
