"""Draws the matrix's rows, and says which marks its cells have."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from django.utils.safestring import SafeString

from catalog.models import Op
from catalog.publishing.cell_html import CellWriter
from catalog.publishing.type_slots import TypeSlots
from catalog.queries.matrix import Matrix, MatrixRow
from catalog.templatetags.opmatrix import cell_url, op_url


class DrawnRow(NamedTuple):
    """An op's row, with its cells as HTML."""

    op: Op
    address: str
    cells: SafeString


def type_slots(matrix: Matrix, rows: Iterable[MatrixRow]) -> TypeSlots:
    grid, layers = matrix.layers.support, matrix.layers
    scored = set().union(*{row.scored_types for row in rows})
    return TypeSlots(
        scored, grid.types_tried(matrix.in_question, layers.measured_backends), len(layers.shown_backends)
    )


def drawn_rows(
    matrix: Matrix, rows: Sequence[MatrixRow], slots: TypeSlots
) -> list[tuple[str, list[DrawnRow]]]:
    """Draws the rows, and groups them by category."""
    writer, filters = CellWriter(slots, with_claims=matrix.asks_for_claims), matrix.filters

    def drawn(row: MatrixRow) -> DrawnRow:
        op, scored_types = row.op, row.scored_types
        cells = [
            writer.write(cell, lane, scored_types, cell_url(lane.backend, op, filters))
            for lane, cell in zip(matrix.layers.lanes, row.cells, strict=True)
        ]
        return DrawnRow(op, op_url(op, filters), SafeString("".join(cells)))

    return [(name, list(map(drawn, own))) for name, own in groupby(rows, lambda row: row.op.category_name)]
