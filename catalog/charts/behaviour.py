"""The heatmaps of determinism classes, cost classes and errors."""

from collections.abc import Callable, Sequence
from typing import Any

from catalog.charts.tiles import Item, Tile, tile_heatmap
from catalog.models import Backend, Op
from catalog.queries.matrix import Row
from catalog.queries.numerics import Error
from catalog.rules.determinism import LOOKS
from catalog.rules.timings import COST_LOOKS

Link = Callable[[Backend, Op], str]


def determinism_heatmap(rows: Sequence[Row], backends: Sequence[Backend], link: Link) -> dict[str, Any]:
    def tile(name: str | None, title: str, lines: list[str], address: str) -> Tile:
        return Tile(LOOKS[name].state, title, lines, address, LOOKS[name].symbol)

    def item(row: Row) -> Item:
        op, promised = row.op, row.op.contract.determinism
        tiles = [tile(promised, f"{op}, by contract", [promised or "unset"], op.get_absolute_url())]
        for backend, cell in zip(backends, row.cells, strict=True):
            seen = cell.determinism
            lines = (
                [f"{seen.observed_class}, {seen.basis}", *seen.detail.split(": ")] if seen else ["untested"]
            )
            tiles.append(
                tile(seen.observed_class if seen else None, f"{op} on {backend}", lines, link(backend, op))
            )
        return Item(op.name, op.category_name, tiles)

    return tile_heatmap(list(map(item, rows)), ["contract", *(backend.slug for backend in backends)])


def cost_heatmap(rows: Sequence[Row], backends: Sequence[Backend], link: Link) -> dict[str, Any]:
    def tile(name: str | None, title: str, line: str, address: str) -> Tile:
        return Tile(COST_LOOKS[name].state, title, [line], address, COST_LOOKS[name].symbol)

    def item(row: Row) -> Item:
        op, hint = row.op, row.op.contract.cost_hint
        measured = (
            tile(
                cell.cost_class,
                f"{op} on {each}",
                cell.cost.sentence if cell.cost else "no class",
                link(each, op),
            )
            for each, cell in zip(backends, row.cells, strict=True)
        )
        promised = tile(hint, f"{op}, by contract", hint or "unset", op.get_absolute_url())
        return Item(op.name, op.category_name, [promised, *measured])

    lanes = ["contract", *(backend.slug for backend in backends)]
    return tile_heatmap(list(map(item, rows)), lanes)


def error_heatmap(
    rows: Sequence[tuple[Op, Sequence[Error | None]]], backends: Sequence[Backend], link: Link
) -> dict[str, Any]:
    def tile(op: Op, backend: Backend, error: Error | None) -> Tile:
        state, mark = error.band if error else ("untested", "?")
        line = f"at most {error.ulps:.3g} ULP" if error else "no error was recorded"
        return Tile(state, f"{op} on {backend}", [line], link(backend, op), mark)

    items = [
        Item(op.name, op.category_name, [tile(op, *each) for each in zip(backends, errors, strict=True)])
        for op, errors in rows
    ]
    return tile_heatmap(items, [backend.slug for backend in backends])
