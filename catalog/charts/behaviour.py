"""The heatmaps of determinism classes, cost classes and errors."""

from collections.abc import Callable, Sequence
from typing import Any

from catalog.charts.tiles import Tile, TileColumn, tile_heatmap
from catalog.models import Backend, Op
from catalog.queries.matrix import MatrixRow
from catalog.queries.numerics import LargestError
from catalog.wording.looks import COST_LOOKS, ClassLook, look_of, promise_look
from runners.contracts.costs import Cost

Link = Callable[[Backend, Op], str]


def determinism_heatmap(rows: Sequence[MatrixRow], backends: Sequence[Backend], link: Link) -> dict[str, Any]:
    def column(row: MatrixRow) -> TileColumn:
        op, promised = row.op, row.op.contract.determinism
        tiles = [
            _tile(promise_look(promised), f"{op}, by contract", [promised or "unset"], op.get_absolute_url())
        ]
        for backend, cell in zip(backends, row.cells, strict=True):
            seen = cell.determinism
            lines = (
                [f"{seen.observed_class}, {seen.basis}", *seen.detail.split(": ")] if seen else ["untested"]
            )
            tiles.append(_tile(look_of(seen, promised), f"{op} on {backend}", lines, link(backend, op)))
        return TileColumn(op.name, op.category_name, tiles)

    return tile_heatmap(list(map(column, rows)), ["contract", *(backend.slug for backend in backends)])


def cost_heatmap(
    rows: Sequence[tuple[Op, Sequence[Cost | None]]], backends: Sequence[Backend], link: Link
) -> dict[str, Any]:
    def column(op: Op, costs: Sequence[Cost | None]) -> TileColumn:
        hint = op.contract.cost_hint
        tiles = [_tile(COST_LOOKS[hint], f"{op}, by contract", [hint or "unset"], op.get_absolute_url())]
        for backend, cost in zip(backends, costs, strict=True):
            look, line = (COST_LOOKS[cost.name], cost.sentence) if cost else (COST_LOOKS[None], "no class")
            tiles.append(_tile(look, f"{op} on {backend}", [line], link(backend, op)))
        return TileColumn(op.name, op.category_name, tiles)

    return tile_heatmap([column(*row) for row in rows], ["contract", *(backend.slug for backend in backends)])


def error_heatmap(
    rows: Sequence[tuple[Op, Sequence[LargestError]]], backends: Sequence[Backend], link: Link
) -> dict[str, Any]:
    def column(op: Op, errors: Sequence[LargestError]) -> TileColumn:
        tiles = [
            _tile(error.look, f"{op} on {backend}", [error.words], link(backend, op))
            for backend, error in zip(backends, errors, strict=True)
        ]
        return TileColumn(op.name, op.category_name, tiles)

    return tile_heatmap([column(*row) for row in rows], [backend.slug for backend in backends])


def _tile(look: ClassLook, title: str, lines: Sequence[str], address: str) -> Tile:
    return Tile(look.state, title, lines, address, look.symbol)
