"""The heatmap: a whole domain on one screen, its ops grouped by category."""

from collections.abc import Callable
from typing import Any

from catalog.charts.tiles import Item, Tile, tile_heatmap
from catalog.models import Backend, Op
from catalog.queries.matrix import Lane, Matrix, Row
from catalog.rules.cells import Cell


def coverage_heatmap(matrix: Matrix, link: Callable[[Backend, Op], str]) -> dict[str, Any]:
    lanes = [column.lane for column in matrix.columns]

    def item(row: Row) -> Item:
        tiles = [
            Tile(
                state, f"{row.op.name} on {lane.backend}", [*lines, *_found(cell)], link(lane.backend, row.op)
            )
            for lane, cell in zip(lanes, row.cells, strict=True)
            for state, lines in _layers(lane, cell)
        ]
        return Item(row.op.name, row.op.category_name, tiles)

    return tile_heatmap(list(map(item, matrix.rows)), [label for lane in lanes for label in _labels(lane)])


def _labels(lane: Lane) -> list[str]:
    return [lane.backend.slug] * lane.measured + [f"{lane.backend}, declared"] * lane.declared


def _layers(lane: Lane, cell: Cell) -> list[tuple[str, list[str]]]:
    score = f", {cell.passed} of {cell.total} pass" if cell.total else ""
    measured = cell.state, [f"{cell.symbol} {cell.state}{score}", *(sentence for _, sentence in cell.notes)]
    declared = cell.declared.state, [cell.declared.sentence]
    return [measured] * lane.measured + [declared] * lane.declared


def _found(cell: Cell) -> list[str]:
    return [f"Findings: {', '.join(cell.finding_kinds)}"] if cell.findings else []
