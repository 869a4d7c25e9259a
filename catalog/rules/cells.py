"""The measured state of a cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from runners.documents import FAILURES

State = Literal["full", "partial", "failing", "none", "untested"]
STATES: tuple[State, ...] = get_args(State)

SYMBOLS: Mapping[State, str] = {"full": "✓", "partial": "◐", "failing": "✕", "none": "⊘", "untested": "?"}
MEANINGS: Mapping[State, str] = {
    "full": "every case passes",
    "partial": "some pass, the rest are refused",
    "failing": "a wrong result, error, crash or timeout",
    "none": "every case is refused",
    "untested": "no evidence",
}


def cases_tried(outcomes: Mapping[str, int]) -> int:
    return sum(count for outcome, count in outcomes.items() if outcome != "skipped")


def measured_state(outcomes: Mapping[str, int]) -> State:
    tried, passed = cases_tried(outcomes), outcomes.get("pass", 0)
    if not tried:
        return "untested"
    if any(outcomes.get(failure) for failure in FAILURES):
        return "failing"
    if passed == tried:
        return "full"
    return "partial" if passed else "none"


@dataclass(frozen=True)
class Cell:
    outcomes: Mapping[str, int] = field(default_factory=dict)  # of the cases that are not lowered
    versions: tuple[int, ...] = ()  # of the op, as far as the tried cases say
    emulated: tuple[str, ...] = ()  # such as "float16 as float32"
    older_evidence: tuple[str, ...] = ()  # versions of the backend other than its current one
    reasons: tuple[str, ...] = ()  # for which cases were refused
    older_versions_untested: bool = False

    @property
    def state(self) -> State:
        return measured_state(self.outcomes)

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.state]

    @property
    def passed(self) -> int:
        return self.outcomes.get("pass", 0)

    @property
    def total(self) -> int:
        return cases_tried(self.outcomes)

    @property
    def skipped(self) -> int:
        return self.outcomes.get("skipped", 0)

    @property
    def notes(self) -> list[tuple[str, str]]:
        """What keeps the state from being misread, each as a short mark and a sentence."""
        notes = []
        if self.older_versions_untested and self.state == "none":
            tried = ", ".join(map(str, self.versions))
            notes.append(
                (f"tried v{tried} only", f"Only version {tried} was tried. Older versions are untested.")
            )
        if self.emulated:
            notes.append(("emulated", f"Computes {', '.join(self.emulated)}."))
        if self.older_evidence:
            notes.append(("older", f"Measured on version {', '.join(self.older_evidence)} of the backend."))
        if self.skipped:
            notes.append((f"{self.skipped} skipped", f"{self.skipped} skipped, and not counted."))
        return notes
