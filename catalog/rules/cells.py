"""A cell: one op on one backend, with its support in each type, what is declared, and what was found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from catalog.rules.cases import Cases
from catalog.rules.declared import Declared
from catalog.rules.determinism import Repeatability
from catalog.rules.pairs import Pair
from catalog.rules.support import Support, combined
from runners.contracts.costs import Cost
from runners.documents import FAILURES

State = Literal["full", "partial", "failing", "none", "untested"]
STATES: tuple[State, ...] = get_args(State)


def cases_tried(outcomes: Mapping[str, int]) -> int:
    return sum(count for outcome, count in outcomes.items() if outcome != "skipped")


def measured_state(outcomes: Mapping[str, int]) -> State:
    """Returns the worst outcome of all of an op's cases, as the API's `measured` gives it."""
    tried, passed = cases_tried(outcomes), outcomes.get("pass", 0)
    if not tried:
        return "untested"
    if any(outcomes.get(failure) for failure in FAILURES):
        return "failing"
    if passed == tried:
        return "full"
    return "partial" if passed else "none"


class Note(NamedTuple):
    """A remark that keeps a cell from being misread."""

    words: str  # empty if the cell's marks say it already
    sentence: str


@dataclass(slots=True)
class Counted:
    """Some cases, by outcome."""

    outcomes: Mapping[str, int] = field(default_factory=dict)

    @property
    def state(self) -> State:
        return measured_state(self.outcomes)

    @property
    def passed(self) -> int:
        return self.outcomes.get("pass", 0)

    @property
    def total(self) -> int:
        return cases_tried(self.outcomes)

    @property
    def skipped(self) -> int:
        return self.outcomes.get("skipped", 0)


@dataclass(slots=True)
class Cell(Counted):
    """One op on one backend. Its own outcomes are those of the cases that are not lowered."""

    pairs: Mapping[str, Pair] = field(default_factory=dict)  # by type: the scored ones, and any with cases
    lowering: Counted = field(default_factory=Counted)  # the cases that run the op's decomposition
    older_evidence: tuple[str, ...] = ()  # versions of the backend other than its current one
    older_versions_untested: bool = False
    has_known_issue: bool = False
    determinism: Repeatability | None = None  # the weakest observed
    cost: Cost | None = None
    declared: Declared = field(default_factory=Declared)
    finding_kinds: tuple[str, ...] = ()

    @property
    def supports(self) -> dict[str, Support]:
        return {dtype: pair.support for dtype, pair in self.pairs.items()}

    @property
    def support(self) -> Support:
        """The support for all its types together."""
        return combined(pair.support for pair in self.pairs.values())

    @property
    def is_reference(self) -> bool:
        """True if, in some type, it is what other backends are held against."""
        return any(pair.shown == "reference" for pair in self.pairs.values())

    @property
    def versions(self) -> tuple[int, ...]:
        """The versions of the op that were tried, as far as the cases say."""
        return tuple(sorted({cases.version for cases in self._tried() if cases.version is not None}))

    @property
    def emulated(self) -> tuple[str, ...]:
        """The types that are computed as others, such as "float16 as float32"."""
        emulations = (cases for cases in self._tried() if cases.computed_as)
        return tuple(sorted({f"{cases.dtype} as {cases.computed_as}" for cases in emulations}))

    @property
    def has_refusals_set_aside(self) -> bool:
        return any(pair.has_refusals_set_aside for pair in self.pairs.values())

    @property
    def lacks_op(self) -> bool:
        """True if the op is refused, or is untested and not declared."""
        state = self.state
        return state == "none" or (state == "untested" and self.declared.state in ("none", "unknown"))

    @property
    def works_once_lowered(self) -> bool:
        return self.lowering.state == "full" and self.lacks_op

    @property
    def lowering_needs(self) -> tuple[str, ...]:
        """The ops that the passing lowered cases ran."""
        evidence = (cases for pair in self.pairs.values() for cases in pair.evidence)
        return tuple(sorted({op for cases in evidence if cases.outcome == "pass" for op in cases.needs}))

    @property
    def cost_class(self) -> str | None:
        return self.cost.name if self.cost else None

    @property
    def notes(self) -> list[Note]:
        notes = []
        lowering = self.lowering
        if lowering.passed and lowering.state != "failing" and self.lacks_op:
            words = "works as simpler ops" if self.works_once_lowered else "partly works as simpler ops"
            passes = f"{lowering.passed} of {lowering.total} cases pass"
            needs = f" The lowering needs {', '.join(self.lowering_needs)}." if self.lowering_needs else ""
            notes.append(Note(words, f"Once it is lowered, or rewritten as simpler ops, {passes}.{needs}"))
        if self.older_versions_untested:
            tried = ", ".join(map(str, self.versions))
            sentence = f"Only version {tried} was tried. Older versions are untested."
            notes.append(Note(f"tried v{tried} only", sentence))
        if self.has_known_issue:
            notes.append(Note("known issue", "A known issue names this op."))
        if self.older_evidence:
            sentence = f"Measured on version {', '.join(self.older_evidence)} of the backend."
            notes.append(Note("older evidence", sentence))
        if any(cases.is_reference for pair in self.pairs.values() for cases in pair.evidence):
            sentence = (
                f"{self.skipped} skipped, and not counted. A case that is the reference is among those."
            )
            notes.append(Note("", sentence))
        elif skipped := self.skipped:
            notes.append(Note(f"{skipped} skipped", f"{skipped} skipped, and not counted."))
        return notes

    def _tried(self) -> Iterator[Cases]:
        return (cases for pair in self.pairs.values() for cases in pair.tried)
