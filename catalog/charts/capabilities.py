"""The heatmap of capabilities by backend."""

from collections.abc import Callable, Sequence
from typing import Any

from catalog.charts.tiles import Tile, TileColumn, tile_heatmap
from catalog.models import Backend
from catalog.queries.capabilities import POSSESSIONS, CapabilityRow


def capability_heatmap(
    rows: Sequence[CapabilityRow], backends: Sequence[Backend], link: Callable[[str], str]
) -> dict[str, Any]:
    def column(row: CapabilityRow) -> TileColumn:
        unlocks = f"Named in the needs of {len(row.ops)} op(s)."
        tiles = [
            Tile(
                POSSESSIONS[possession].state,
                f"{row.name} on {backend}",
                [POSSESSIONS[possession].meaning, unlocks],
                link(row.name),
            )
            for backend, possession in zip(backends, row.possessions, strict=True)
        ]
        return TileColumn(row.name, row.reach, tiles)

    return tile_heatmap(list(map(column, rows)), [backend.slug for backend in backends])
