"""The declared state of a cell: what a declaration claims of one op, for a type and an opset."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from catalog.rules.versions import version_in_force
from runners.common.dtypes import canonical_dtype, dtype_order, is_container
from runners.documents import DeclaredOp

DeclaredState = Literal["full", "partial", "none", "unknown"]
DECLARED_STATES: tuple[DeclaredState, ...] = get_args(DeclaredState)
_STATE_OF: Mapping[bool | str, DeclaredState] = {True: "full", "partial": "partial", False: "none"}
_ANY_OTHER_TYPE = ""


class CatalogVersion(NamedTuple):
    """A version of an op, as the catalog has it."""

    since: int
    dtypes: Sequence[str] = ()
    deprecated: bool = False


@dataclass(frozen=True)
class Declared:
    """What is declared for one cell."""

    state: DeclaredState = "unknown"
    types: tuple[int, int] | None = None  # how many are claimed, of how many, where that makes it partial
    unavailable: tuple[str, ...] = ()  # the needs that the target leaves unmet
    dtypes: tuple[str, ...] = field(default=(), compare=False)  # those claimed, where the entries name types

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
    """All that one declaration says of one op."""

    entries: Sequence[DeclaredOp] = ()  # with their types under NumPy's names
    forms: Sequence[CatalogVersion] = ()  # oldest first
    complete: bool = False
    last_opset: int | None = None  # the target's version, at which an open range ends
    probed: bool = False  # a type that no entry lists was not asked about

    def state(self, dtype: str | None = None, opset: int | None = None) -> Declared:
        """Returns what is declared for a type and an opset.

        Without an opset it speaks of the newest version within the target, as most cases do.
        """
        if not self.entries:
            return Declared("none" if self.complete else "unknown")
        if self._was_not_asked(dtype):
            return Declared("unknown")
        if opset is not None:
            return self._at(opset, dtype)
        living = [form.since for form in self.forms if not form.deprecated]
        within = [since for since in living if self.last_opset is None or since <= self.last_opset]
        newest = self.of_version(max(within or living, default=None), dtype)
        if newest.state == "none" and any(self._at(turn, dtype).state != "none" for turn in self._turns()):
            return Declared("partial")
        return newest

    def of_version(self, since: int | None, dtype: str | None) -> Declared:
        """Returns the most that is claimed under any opset that selects this version."""
        if self._was_not_asked(dtype):
            return Declared("unknown")
        found = (self._at(opset, dtype) for opset in reversed(self._selecting(since)))
        return min(found, key=lambda declared: DECLARED_STATES.index(declared.state))

    def may_deny(self, dtype: str, version: int | None, opset: int | None) -> bool:
        """True if an unsupported entry matches a case. What the case leaves unstated may be anything."""
        opsets = self._selecting(version) if opset is None else [opset]
        return any(
            not entry.supported and (not dtype or _takes(entry, dtype)) and self._covers(entry, candidate)
            for entry in self.entries
            for candidate in opsets
        )

    def holding(self, opset: int) -> list[DeclaredOp]:
        """Returns the entries that speak of this opset."""
        return [entry for entry in self.entries if self._covers(entry, opset)]

    def form_at(self, opset: int) -> CatalogVersion:
        """Returns the version of the op that this opset selects, or an empty one."""
        return next((form for form in reversed(self.forms) if form.since <= opset), CatalogVersion(0))

    def _was_not_asked(self, dtype: str | None) -> bool:
        """True if the declaration comes from probing, and no probe had this type."""
        if not (self.probed and dtype):
            return False
        return not any(entry.dtypes and _takes(entry, dtype) for entry in self.entries)

    def _selecting(self, since: int | None) -> list[int]:
        """Returns the opsets worth asking about that select this version. None stands for any version."""
        numbers = [form.since for form in self.forms]
        opsets = [
            opset for opset in self._turns() if since is None or version_in_force(numbers, opset) == since
        ]
        return opsets or [since or 0]

    def _turns(self) -> list[int]:
        """Returns the opsets at which a claim may begin to hold."""
        spans = [(entry.supported, *(entry.versions or (None, None))) for entry in self.entries]
        starts = (first or 0 for _, first, _ in spans)
        after_denials = (last + 1 for supported, _, last in spans if not supported and last is not None)
        # Versions without types may be only those that cases name, and then the op may be older.
        introduced = self.forms[0].since if self.forms and self.forms[0].dtypes else 0
        turns = {*starts, *after_denials, *(form.since for form in self.forms)}
        return sorted(opset for opset in turns if opset >= introduced)

    def _at(self, opset: int, dtype: str | None) -> Declared:
        holding = self.holding(opset)
        if dtype:
            return Declared(_state_for_type(holding, dtype))
        by_type = {name: _state_for_type(holding, name) for name in self._types_in_question(holding, opset)}
        states = list(by_type.values())
        state = _together(states)
        counted = state == "partial" and "none" in states and any(form.dtypes for form in self.forms)
        claimed = tuple(sorted((name for name in by_type if by_type[name] != "none"), key=dtype_order))
        share = (len(claimed), len(states)) if counted else None
        return Declared(state, share, dtypes=() if _ANY_OTHER_TYPE in claimed else claimed)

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
        """Returns the types that the op takes, or else those that the entries name."""
        form = self.form_at(opset)
        if allowed := [dtype for dtype in form.dtypes if not is_container(dtype)] or form.dtypes:
            return set(map(canonical_dtype, allowed))
        return {dtype for entry in holding for dtype in entry.dtypes or [_ANY_OTHER_TYPE]}


def _state_for_type(holding: Sequence[DeclaredOp], dtype: str) -> DeclaredState:
    matching = [entry for entry in holding if _takes(entry, dtype)]
    standing = (entry for entry in matching if not any(_overrules(other, entry) for other in matching))
    return _together(_STATE_OF[entry.supported] for entry in standing)


def _takes(entry: DeclaredOp, dtype: str) -> bool:
    return entry.dtypes is None or canonical_dtype(dtype) in entry.dtypes


def _overrules(entry: DeclaredOp, other: DeclaredOp) -> bool:
    """True if the entry beats the other.

    A denial beats any claim but a narrower one. A claim beats only what is wider.
    """
    # No filter chooses among the other types, so an entry for only some of them leaves the rest standing.
    if entry.supported == other.supported or not _other_types_within(other, entry):
        return False
    return _is_narrower(entry, other) if entry.supported else not _is_narrower(other, entry)


def _is_narrower(entry: DeclaredOp, other: DeclaredOp) -> bool:
    return _is_within(entry, other) and not _is_within(other, entry)


def _is_within(inner: DeclaredOp, outer: DeclaredOp) -> bool:
    first, last = inner.versions or (None, None)
    lowest, highest = outer.versions or (None, None)
    return (
        (first or 0) >= (lowest or 0)
        and (highest is None or (last is not None and last <= highest))
        and _is_among(inner.dtypes, outer.dtypes)
        and _other_types_within(inner, outer)
    )


def _other_types_within(inner: DeclaredOp, outer: DeclaredOp) -> bool:
    return all(_is_among(inner.types.get(name), listed) for name, listed in outer.types.items())


def _is_among(inner: Sequence[str] | None, outer: Sequence[str] | None) -> bool:
    """True if every type of `inner` is in `outer`. None stands for every type."""
    return outer is None or (inner is not None and set(inner) <= set(outer))


def _together(states: Iterable[DeclaredState]) -> DeclaredState:
    """Returns the state that all share, "partial" if they differ, and "none" if there is none."""
    distinct = set(states)
    return "partial" if len(distinct) > 1 else next(iter(distinct), "none")
