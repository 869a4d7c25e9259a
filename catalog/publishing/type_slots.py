"""Which marks a cell has: one for each type where there is room, and else one for each group of types."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from catalog.rules.score import NO_TYPE
from runners.common.dtypes import SCORED_ONNX_DTYPES, dtype_order, short_dtype

# As the stylesheet lays out a window 1,280 pixels wide.
_TABLE_PIXELS = 1030
_MARK_PIXELS = 23
_PADDING_PIXELS = 16
_CATCH_PIXELS = 170
_NARROWEST_CATCH_PIXELS = 120
_LEVEL_NAME_PIXELS = 80
_LONGEST_LEVEL_LABEL = 5


class Slot(NamedTuple):
    """The place of one mark in a cell: a type, or a group of types."""

    label: str
    meaning: str


_OTHER_TYPES = Slot("etc", "any other type")
_WITHOUT_TYPE = Slot("none", "cases that name no type")


def _by_type(dtype: str) -> Slot:
    return Slot(short_dtype(dtype), dtype)


def _by_family(dtype: str) -> Slot:
    if dtype not in SCORED_ONNX_DTYPES:
        return _OTHER_TYPES
    if "int" not in dtype:
        return _by_type(dtype)
    return Slot("uint", "unsigned integers") if dtype.startswith("u") else Slot("int", "signed integers")


def _coarsely(dtype: str) -> Slot:
    if dtype not in SCORED_ONNX_DTYPES:
        return _OTHER_TYPES
    if dtype == "float32":
        return _by_type(dtype)
    return Slot("float", "f16, bf16, f64") if "float" in dtype else Slot("int", "integers and bool")


class TypeSlots:
    """The slots of a table's cells, grouped as finely as its number of columns allows."""

    def __init__(self, scored: Collection[str], unscored: Collection[str], columns: int) -> None:
        """Chooses the slots for the `scored` types, and for the `unscored` ones that cases have."""
        room = _TABLE_PIXELS / max(columns, 1)
        for grouping in (_by_type, _by_family, _coarsely):
            self._slots = _assigned(grouping, scored, unscored)
            self.slots: Sequence[Slot] = list(dict.fromkeys(self._slots.values()))
            width = len(self.slots) * _MARK_PIXELS + _PADDING_PIXELS
            if width <= room:
                break
        self.are_groups = grouping is not _by_type
        if room < max(width, _NARROWEST_CATCH_PIXELS):
            self.density = "dense"
        elif room < width + _CATCH_PIXELS:
            self.density = "snug"
        else:
            self.density = "roomy"
        self.has_upright_names = room < _LEVEL_NAME_PIXELS
        longest = max((len(slot.label) for slot in self.slots), default=0)
        self.has_upright_labels = self.density == "dense" or longest > _LONGEST_LEVEL_LABEL

    @property
    def groups(self) -> list[Slot]:
        """The slots whose label is not a type's short name."""
        return [slot for slot in self.slots if slot.label != short_dtype(slot.meaning)]

    def slot_of(self, dtype: str) -> Slot | None:
        return self._slots.get(dtype)


def _assigned(
    grouping: Callable[[str], Slot], scored: Collection[str], unscored: Collection[str]
) -> dict[str, Slot]:
    """Returns each type's slot under one grouping."""
    slots = {dtype: grouping(dtype) for dtype in sorted(set(scored) - {NO_TYPE}, key=dtype_order)}
    if grouping is not _coarsely:  # which has no room for what is not scored
        slots |= dict.fromkeys(set(unscored) - {NO_TYPE, *scored}, _OTHER_TYPES)
    if NO_TYPE in scored or NO_TYPE in unscored:
        slots[NO_TYPE] = _WITHOUT_TYPE
    return slots
