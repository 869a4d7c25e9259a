"""A cell: its measured state, with what is declared and what was found beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from catalog.rules.declared import Declared
from catalog.rules.determinism import Repeatability
from catalog.rules.timings import Cost
from runners.documents import FAILURES

State = Literal["full", "partial", "failing", "none", "untested"]
STATES: tuple[State, ...] = get_args(State)

SYMBOLS = {"full": "✓", "partial": "◐", "failing": "✕", "none": "⊘", "untested": "?", "unknown": "?"}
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
class _Counted:
    outcomes: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def state(self) -> State:
        return measured_state(self.outcomes)

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.state]

    @property
    def passed(self) -> int:
        return self.outcomes.get("pass", 0)

    @cached_property
    def total(self) -> int:
        return cases_tried(self.outcomes)

    @property
    def skipped(self) -> int:
        return self.outcomes.get("skipped", 0)


@dataclass(frozen=True)
class Lowering(_Counted):
    """The cases that run an op's decomposition."""

    needs: tuple[str, ...] = ()  # the ops that the passing ones ran


@dataclass(frozen=True)
class Cell(_Counted):
    """Its own outcomes are those of the cases that are not lowered."""

    versions: tuple[int, ...] = ()  # of the op, as far as the tried cases say
    emulated: tuple[str, ...] = ()  # such as "float16 as float32"
    older_evidence: tuple[str, ...] = ()  # versions of the backend other than its current one
    reasons: tuple[str, ...] = ()  # for which cases were refused
    lowering: Lowering = field(default_factory=Lowering)
    only_with_constants: tuple[str, ...] = ()  # such as "version 13 only with constant axes"
    older_versions_untested: bool = False
    has_known_issue: bool = False
    determinism: Repeatability | None = None  # the weakest observed
    cost: Cost | None = None
    declared: Declared = field(default_factory=Declared)
    findings: tuple[str, ...] = ()  # the kind of each

    @property
    def lacks_op(self) -> bool:
        return self.state == "none" or (
            self.state == "untested" and self.declared.state in ("none", "unknown")
        )

    @property
    def works_once_lowered(self) -> bool:
        return self.lacks_op and self.lowering.state == "full"

    @property
    def cost_class(self) -> str | None:
        return self.cost.name if self.cost else None

    @property
    def finding_kinds(self) -> list[str]:
        return list(dict.fromkeys(self.findings))

    @cached_property
    def notes(self) -> list[tuple[str, str]]:
        """What keeps the state from being misread, each as a short mark and a sentence."""
        notes = []
        if self.lacks_op and self.lowering.state in ("full", "partial"):
            lowering = self.lowering
            mark = "works once lowered" if self.works_once_lowered else "partly works once lowered"
            needs = f" The lowering needs {', '.join(lowering.needs)}." if lowering.needs else ""
            notes.append(
                (mark, f"It {mark}: {lowering.passed} of {lowering.total} lowered cases pass.{needs}")
            )
        if self.older_versions_untested and self.state == "none":
            tried = ", ".join(map(str, self.versions))
            notes.append(
                (f"tried v{tried} only", f"Only version {tried} was tried. Older versions are untested.")
            )
        if self.has_known_issue:
            notes.append(("known issue", "A known issue names this op."))
        if self.only_with_constants:
            notes.append(("needs constants", f"It passes {'; '.join(self.only_with_constants)}."))
        if self.emulated:
            notes.append(("emulated", f"Computes {', '.join(self.emulated)}."))
        if self.older_evidence:
            notes.append(("older", f"Measured on version {', '.join(self.older_evidence)} of the backend."))
        if self.skipped:
            notes.append((f"{self.skipped} skipped", f"{self.skipped} skipped, and not counted."))
        return notes
