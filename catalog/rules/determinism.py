"""Determinism classes, as they were observed. Repeats can show a weakness, and never prove its absence."""

from collections.abc import Iterable
from typing import NamedTuple, get_args

from runners.documents import DeterminismClass

CLASSES: tuple[str, ...] = get_args(DeterminismClass)  # strongest first


class Repeatability(NamedTuple):
    """One observation of how well an op's results repeat."""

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
    """Returns the observation of the weakest class, and of those the one with the fewest repeats."""
    return max(
        observed, key=lambda seen: (CLASSES.index(seen.observed_class), -(seen.repeats or 0)), default=None
    )
