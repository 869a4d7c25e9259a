"""What a badge says: a backend's coverage, or its state for one op."""

from typing import NamedTuple

from catalog.queries.matrix import Column, Lane
from catalog.rules.cells import Cell

_LETTER_PIXELS = 6.2
_PADDING = 12
_COLOURS = {  # the stylesheet's, as background and text
    "full": ("#0b6fb0", "#fff"),
    "partial": ("#8ccbf0", "#10222e"),
    "failing": ("#c8470b", "#fff"),
    "none": ("#efc75e", "#2b2100"),
}
_UNKNOWN = ("#e4e7ec", "#1c2330")


class Badge(NamedTuple):
    label: str
    value: str
    state: str

    @property
    def layout(self) -> dict[str, object]:
        left, right = (round(len(each) * _LETTER_PIXELS) + _PADDING for each in (self.label, self.value))
        fill, ink = _COLOURS.get(self.state, _UNKNOWN)
        places = {"left": left, "right": right, "width": left + right}
        return {**places, "label_at": left // 2, "value_at": left + right // 2, "fill": fill, "ink": ink}


def coverage_badge(label: str, column: Column) -> Badge:
    if column.lane.measured:
        states: dict[str, int] = {str(name): count for name, count in column.states.items()}
    else:
        states = {str(name): count for name, count in column.declared_states.items()}
    unknown = states.get("untested", 0) + states.get("unknown", 0)
    if unknown == column.op_count:
        return Badge(label, "untested", "untested")
    value = (
        f"{states['full']} / {column.op_count} ops {'full' if column.lane.measured else 'declared in full'}"
    )
    if failing := states.get("failing"):
        return Badge(label, f"{value}, {failing} failing", "failing")
    return Badge(label, value, "full" if states["full"] == column.op_count else "partial")


def op_badge(label: str, lane: Lane, cell: Cell) -> Badge:
    if not lane.measured:
        return Badge(label, f"declared {cell.declared.state}", cell.declared.state)
    return Badge(label, cell.state + (f", {cell.passed}/{cell.total}" if cell.total else ""), cell.state)
