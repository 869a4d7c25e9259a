"""Determinism classes, as they were observed. Repeats can show a weakness, and never prove its absence."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, get_args

from runners.documents import DeterminismClass

CLASSES: tuple[str, ...] = get_args(DeterminismClass)  # strongest first


class Look(NamedTuple):
    state: str  # whose colour it borrows
    symbol: str
    label: str
    meaning: str


_RANDOM = "random"
LOOKS: Mapping[str | None, Look] = {
    "Deterministic": Look("full", "=", "deterministic", "the same bits in every repeat"),
    "DeterministicModuloRounding": Look(
        "partial", "≈", "modulo rounding", "stable under each setting, and differs by rounding between them"
    ),
    "NonDeterministic": Look("failing", "≠", "non-deterministic", "repeats differ, as in a race"),
    _RANDOM: Look(
        "none", "~", "random by contract", "repeats differ, and the op's contract says that they may"
    ),
    None: Look("untested", "?", "untested", "not scaled up, or refused"),
}


class Repeatability(NamedTuple):
    observed_class: str
    dtype: str = ""
    version: int | None = None
    repeats: int | None = None
    detail: str = ""
    case: str = ""
    suite: str = ""

    @property
    def basis(self) -> str:
        return f"observed in {self.repeats} repeats" if self.repeats else "as its report says"

    @property
    def sentence(self) -> str:
        return f"{self.observed_class}, {self.basis}. {self.detail}".strip()


def weakest(observed: Iterable[Repeatability]) -> Repeatability | None:
    return max(
        observed, key=lambda each: (CLASSES.index(each.observed_class), -(each.repeats or 0)), default=None
    )


def look_of(seen: Repeatability | None, contract: str | None) -> Look:
    """Results that differ are no fault in an op whose contract allows it."""
    if seen is None:
        return LOOKS[None]
    return promise_look(contract) if seen.observed_class == contract else LOOKS[seen.observed_class]


def promise_look(contract: str | None) -> Look:
    return LOOKS[_RANDOM if contract == "NonDeterministic" else contract or None]
