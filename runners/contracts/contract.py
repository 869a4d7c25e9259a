"""What an op's owner promises of it."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from runners.documents import DeterminismClass, Name

SideEffect = Literal["Pure", "ReadsMemory", "WritesMemory", "Synchronizing", "Atomic"]
CostHint = Literal["Cheap", "Medium", "Expensive", "Unknown"]

CHOICES: dict[str, tuple[str, ...]] = {
    "determinism": get_args(DeterminismClass),
    "side_effect": get_args(SideEffect),
    "cost_hint": get_args(CostHint),
}


class Contract(Struct, frozen=True, forbid_unknown_fields=True):
    """An op's promises. Unset (null) differs from an empty list and from `Unknown`."""

    capability_requirements: Annotated[list[Name], Meta(max_length=100)] | None = None
    determinism: DeterminismClass | None = None
    side_effect: SideEffect | None = None
    cost_hint: CostHint | None = None

    @property
    def is_annotated(self) -> bool:
        return self != Contract()


READ_ONLY: tuple[SideEffect, ...] = ("Pure", "ReadsMemory")  # these change no input
