"""The declared state of a cell: what a declaration claims of one op, for a type and an opset."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from catalog.rules.dtypes import canonical_dtype, is_container
from catalog.rules.versions import version_in_force
from runners.documents import DeclaredOp

DeclaredState = Literal["full", "partial", "none", "unknown"]
DECLARED_STATES: tuple[DeclaredState, ...] = get_args(DeclaredState)
DECLARED_MEANINGS: Mapping[DeclaredState, str] = {
    "full": "claimed without limits",
    "partial": "claimed for some types, versions or forms",
    "none": "not claimed, or unavailable on its target",
    "unknown": "no declaration says",
}
_STATE_OF: Mapping[bool | str, DeclaredState] = {True: "full", "partial": "partial", False: "none"}
_ANY_OTHER_TYPE = ""


class Form(NamedTuple):
    """A version of an op, as the catalog has it."""

    since: int
    dtypes: Sequence[str] = ()
    deprecated: bool = False


@dataclass(frozen=True)
class Declared:
    state: DeclaredState = "unknown"
    types: tuple[int, int] | None = None  # how many are claimed, of how many, where that makes it partial
    unavailable: tuple[str, ...] = ()  # the needs that the target leaves unmet

    @property
    def sentence(self) -> str:
        if self.unavailable:
            return f"Unavailable on its target: it needs {'; and '.join(self.unavailable)}."
        if self.types:
            return f"Declared for {self.types[0]} of its {self.types[1]} types."
        return {
            "full": "Declared.",
            "partial": "Declared for some types, versions or forms.",
            "none": "Not declared.",
            "unknown": "No declaration says whether it works.",
        }[self.state]


@dataclass(frozen=True)
class OpClaims:
    entries: Sequence[DeclaredOp] = ()  # with their types under NumPy's names
    forms: Sequence[Form] = ()  # oldest first
    complete: bool = False
    last_opset: int | None = None  # the target's version, at which an open range ends

    def state(self, dtype: str | None = None, opset: int | None = None) -> Declared:
        """Without an opset it speaks of the newest version within the target, as most cases do."""
        if not self.entries:
            return Declared("none" if self.complete else "unknown")
        if opset is not None:
            return self._at(opset, dtype)
        living = [form.since for form in self.forms if not form.deprecated]
        within = [since for since in living if self.last_opset is None or since <= self.last_opset]
        newest = self.of_version(max(within or living, default=None), dtype)
        if newest.state == "none" and any(self._at(each, dtype).state != "none" for each in self._turns()):
            return Declared("partial")
        return newest

    def of_version(self, since: int | None, dtype: str | None) -> Declared:
        """The most that is claimed under any opset that selects this version."""
        numbers = [form.since for form in self.forms]
        opsets = [each for each in self._turns() if since is None or version_in_force(numbers, each) == since]
        found = (self._at(opset, dtype) for opset in reversed(opsets or [since or 0]))
        return min(found, key=lambda each: DECLARED_STATES.index(each.state))

    def _turns(self) -> list[int]:
        """The opsets at which a claim may begin to hold."""
        starts = (entry.versions[0] or 0 if entry.versions else 0 for entry in self.entries)
        return sorted({*starts, *(form.since for form in self.forms)})

    def _at(self, opset: int, dtype: str | None) -> Declared:
        holding = [entry for entry in self.entries if self._covers(entry, opset)]
        if dtype:
            return Declared(_state_for_type(holding, canonical_dtype(dtype)))
        states = [_state_for_type(holding, each) for each in self._types_in_question(holding, opset)]
        state = _together(states)
        counted = state == "partial" and "none" in states and any(form.dtypes for form in self.forms)
        return Declared(state, (len(states) - states.count("none"), len(states)) if counted else None)

    def _covers(self, entry: DeclaredOp, opset: int) -> bool:
        first, last = entry.versions or (None, None)
        ceiling = math.inf if self.last_opset is None else self.last_opset
        if opset < (first or 0):
            return False
        if last is None:
            return opset <= ceiling
        # A range that ends at a version of the op holds for as long as that version is in force.
        in_force = version_in_force((form.since for form in self.forms), opset)
        return opset <= last or (last == in_force and opset <= ceiling)

    def _types_in_question(self, holding: Sequence[DeclaredOp], opset: int) -> set[str]:
        form = next((each for each in reversed(self.forms) if each.since <= opset), Form(0))
        if allowed := [dtype for dtype in form.dtypes if not is_container(dtype)] or form.dtypes:
            return set(map(canonical_dtype, allowed))
        return {dtype for entry in holding for dtype in entry.dtypes or [_ANY_OTHER_TYPE]}


def _state_for_type(holding: Sequence[DeclaredOp], dtype: str) -> DeclaredState:
    """An entry that is narrower than another is an exception to it. Otherwise they add up."""
    matching = [entry for entry in holding if entry.dtypes is None or dtype in entry.dtypes]
    if len({entry.supported for entry in matching}) > 1:
        limits = [_limits(entry) for entry in matching]
        matching = [entry for entry in matching if not any(_limits(entry) < other for other in limits)]
    return _together(_STATE_OF[entry.supported] for entry in matching)


def _limits(entry: DeclaredOp) -> set[str]:
    return {name for name in ("versions", "dtypes") if getattr(entry, name) is not None}


def _together(states: Iterable[DeclaredState]) -> DeclaredState:
    distinct = set(states)
    return "partial" if len(distinct) > 1 else next(iter(distinct), "none")
