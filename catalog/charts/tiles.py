"""A heatmap of states: many things side by side, in groups, with a lane for each backend."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from textwrap import shorten
from typing import Any, NamedTuple

import plotly.graph_objects as go

from catalog.charts.lines import HEATMAP_AXIS, HOVER, plain
from catalog.rules.cells import STATES
from catalog.wording.legends import SYMBOLS

_COLUMNS_WITH_ROOM_FOR_NAMES = 80
_COLUMNS_WITH_ROOM_FOR_GAPS = 350
_ROW_PIXELS = 30
_LETTER_PIXELS = 6  # of height, in a slanted label
_LONGEST_LABEL = 26
_SMALLEST_LABELLED_SHARE = 0.012  # below it, the names of neighbouring groups would overlap
_STATE_INDICES: dict[str, int] = {state: index for index, state in enumerate(STATES)}


class Tile(NamedTuple):
    """One square, with its hover text and the address that a click opens."""

    state: str
    title: str
    lines: Sequence[str]
    link: str
    symbol: str = ""  # in place of the state's own


class TileColumn(NamedTuple):
    """The tiles of one op or capability."""

    name: str
    group: str
    tiles: Sequence[Tile]  # in the order of the lanes


def tile_heatmap(columns: Sequence[TileColumn], lanes: Sequence[str]) -> dict[str, Any]:
    """Returns the figure, in which `z` indexes `meta.states`.

    The page's script colours the states, from the palette that the table uses.
    """
    roomy = len(columns) <= _COLUMNS_WITH_ROOM_FOR_NAMES
    slots: Sequence[TileColumn | None] = columns if roomy else _with_gaps_between_groups(columns)
    grid = [[column.tiles[index] if column else None for column in slots] for index in range(len(lanes))]
    heatmap = go.Heatmap(
        zmin=-0.5,
        zmax=len(STATES) - 0.5,
        texttemplate="%{text}" if roomy else None,
        textfont={"size": 12},
        hovertemplate=HOVER,
        hoverongaps=False,
        showscale=False,
        xgap=_gap_pixels(len(columns)),
        ygap=3,
    )
    ticks = {x: column.name for x, column in enumerate(slots) if column} if roomy else _group_ticks(slots)
    figure: dict[str, Any] = go.Figure(heatmap, _layout(ticks, len(slots), lanes)).to_dict()
    figure["data"][0] |= {  # only now, because Plotly would copy and check each value several times
        "z": [[_state_index(tile) if tile else None for tile in lane] for lane in grid],
        "text": [[_symbol(tile) if tile and roomy else "" for tile in lane] for lane in grid],
        "hovertext": [[_hover_text(tile) if tile else "" for tile in lane] for lane in grid],
        "customdata": [[tile.link if tile else "" for tile in lane] for lane in grid],
    }
    return figure


def _layout(ticks: Mapping[Any, str], width: int, lanes: Sequence[str]) -> go.Layout:
    """Returns the layout of `width` slots. `ticks` has the labels above them, by position."""
    labels = [label[:_LONGEST_LABEL] for label in ticks.values()]
    headroom = 20 + _LETTER_PIXELS * max(map(len, labels), default=0)
    return go.Layout(
        template="none",
        meta={"states": STATES},
        height=headroom + _ROW_PIXELS * len(lanes),
        margin={"l": 0, "r": 40, "t": headroom, "b": 4},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        xaxis={
            **HEATMAP_AXIS,
            "side": "top",
            "tickangle": -55,
            "tickvals": list(ticks),
            "ticktext": list(map(plain, labels)),
            "range": [-0.5, max(width, 24) - 0.5],  # or a lone column is a bar across the page
        },
        yaxis={
            **HEATMAP_AXIS,
            "autorange": "reversed",
            "tickvals": list(range(len(lanes))),
            "ticktext": [f"{plain(lane)}  " for lane in lanes],
        },
    )


def _gap_pixels(columns: int) -> int:
    if columns <= _COLUMNS_WITH_ROOM_FOR_NAMES:
        return 2
    return 1 if columns <= _COLUMNS_WITH_ROOM_FOR_GAPS else 0


def _state_index(tile: Tile) -> int:
    return _STATE_INDICES.get(tile.state, _STATE_INDICES["untested"])


def _symbol(tile: Tile) -> str:
    return tile.symbol or SYMBOLS[tile.state]


def _hover_text(tile: Tile) -> str:
    lines = (plain(shorten(line, 120, placeholder="…")) for line in tile.lines)
    return "<br>".join([f"<b>{plain(tile.title)}</b>", *lines])


def _with_gaps_between_groups(columns: Sequence[TileColumn]) -> list[TileColumn | None]:
    """Returns the columns with a None between each two groups."""
    slots: list[TileColumn | None] = []
    for _, group in groupby(columns, lambda column: column.group):
        slots += [None, *group]
    return slots[1:]


def _group_ticks(slots: Sequence[TileColumn | None]) -> dict[float, str]:
    """Returns the groups' names by their middles. Where names would overlap, the larger group's wins."""
    places: dict[str, list[int]] = {}
    for x, column in enumerate(slots):
        if column:
            places.setdefault(column.group, []).append(x)
    ticks: dict[float, str] = {}
    for group in sorted(places, key=lambda group: -len(places[group])):
        middle = (places[group][0] + places[group][-1]) / 2
        if all(abs(middle - other) > _SMALLEST_LABELLED_SHARE * len(slots) for other in ticks):
            ticks[middle] = group
    return dict(sorted(ticks.items()))
