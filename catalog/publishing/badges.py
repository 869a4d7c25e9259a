"""What a badge says: a backend's score, or its support for one op."""

from typing import NamedTuple

from catalog.queries.matrix import Column
from catalog.rules.cells import Cell
from catalog.rules.score import Score
from catalog.rules.support import FAILING

_LETTER_PIXELS = 6.2
_PADDING = 12
_COLOURS = {  # the stylesheet's, as background and text
    "works": ("#0b6fb0", "#fff"),
    "limited": ("#8ccbf0", "#10222e"),
    "narrowed": ("#d9b3e6", "#2a1233"),
    "buggy": ("#f0a830", "#2b1a00"),
    "broken": ("#b8380b", "#fff"),
    "unsupported": ("#b4bcc8", "#1c2330"),
    "untested": ("#e4e7ec", "#1c2330"),
}
_DECLARED_COLOURS = {"full": "works", "partial": "limited", "none": "unsupported", "unknown": "untested"}


class Badge(NamedTuple):
    """A badge's two texts, and the colour behind the second."""

    label: str
    value: str
    colour: str  # a support

    @property
    def layout(self) -> dict[str, object]:
        """The sizes, positions and colours that the SVG's template needs."""
        left, right = (round(len(text) * _LETTER_PIXELS) + _PADDING for text in (self.label, self.value))
        fill, ink = _COLOURS[self.colour]
        return {
            "left": left,
            "right": right,
            "width": left + right,
            "label_at": left // 2,
            "value_at": left + right // 2,
            "fill": fill,
            "ink": ink,
        }


def coverage_badge(label: str, column: Column) -> Badge:
    """Returns the badge of a backend's score, or of its claims where nothing is measured."""
    if column.lane.measured:
        return _score_badge(label, column.score, column.score.unit)
    states = column.declared_states
    if states["unknown"] == column.op_count:
        return Badge(label, "untested", "untested")
    value = f"{states['full']:,} / {column.op_count:,} ops declared in full"
    if states["partial"]:
        value += f", {states['partial']:,} in part"
    return Badge(label, value, "works" if states["full"] == column.op_count else "limited")


def op_badge(label: str, column: Column, cell: Cell) -> Badge:
    """Returns the badge of one op's support. The column must be of this op alone."""
    if not column.lane.measured:
        return Badge(label, f"declared {cell.declared.state}", _DECLARED_COLOURS[cell.declared.state])
    if column.score.total > 1 and column.score.counts["untested"] < column.score.total:
        badge = _score_badge(label, column.score, "types")
        failing = [support for support in cell.supports.values() if support in FAILING]
        if len(failing) > sum(column.score.counts[support] for support in FAILING):
            colour = "limited" if badge.colour == "works" else badge.colour
            return Badge(label, f"{badge.value}, fails in other cases", colour)
        return badge
    return Badge(label, cell.support, cell.support)


def _score_badge(label: str, score: Score, unit: str) -> Badge:
    counts = score.counts
    if counts["untested"] == score.total:
        return Badge(label, "the reference" if score.references else "untested", "untested")
    value = f"{score.runs:,} / {score.total:,} {unit} run"
    if score.caveats:
        caveats = ", ".join(f"{count:,} {support}" for support, count in score.caveats.items())
        value += f" ({caveats})"
    if score.references:
        value += f", {score.references:,} more as the reference"
    if counts["broken"]:
        value += f", {counts['broken']:,} broken"
    if score.mostly_untested:
        value += f", {score.shown_counts['untested']:,} untested"
    return Badge(label, value, _colour(score))


def _colour(score: Score) -> str:
    """Returns the commonest support among what was tried, but `works` only for a flawless score."""
    tried = {support: count for support, count in score.counts.items() if support != "untested"}
    commonest = max(tried, key=lambda support: tried[support])
    return "limited" if commonest == "works" and tried["works"] < score.total else commonest
