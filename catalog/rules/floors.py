"""How a backend stands to a floor: a list of primitive ops that every backend must have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class FloorStanding:
    """Which of a floor's ops one backend lacks, or has only declared."""

    required: Sequence[str]
    missing: Sequence[str]
    unverified: Sequence[str]  # declared, with no passing case

    @property
    def declared(self) -> int:
        return len(self.required) - len(self.missing)


def standing(
    floor: Sequence[str],
    *,
    declared: Collection[str],
    passing: Collection[str],
    markers: Collection[str] = (),
) -> FloorStanding:
    """Holds a backend against a floor.

    `declared` are the ops of the atomic opset, and none if that is in another domain than the floor.
    """
    required = [op for op in dict.fromkeys(floor) if op not in markers]
    return FloorStanding(
        required,
        missing=[op for op in required if op not in declared],
        unverified=[op for op in required if op in declared and op not in passing],
    )


def why_missing(*, has_declaration: bool, is_atomic: bool, is_declared: bool, unmet: Sequence[str]) -> str:
    """Says in a clause why a backend lacks a floor's op. `unmet` are the op's needs that its target lacks."""
    if not has_declaration:
        return "the backend has sent no declaration"
    unavailable = f"it is unavailable on the declared target, because it needs {'; and '.join(unmet)}"
    if is_atomic:
        return unavailable
    absent = (
        "it is declared only outside the atomic opset"
        if is_declared
        else "the atomic opset does not offer it"
    )
    return f"{absent}; also, {unavailable}" if unmet else absent
