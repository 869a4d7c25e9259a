"""A heatmap of states: many things side by side, in groups, with a lane for each backend."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten
from typing import Any, NamedTuple

import plotly.graph_objects as go

from catalog.charts.lines import plain
from catalog.rules.cells import STATES
from catalog.wording.legends import SYMBOLS

_ITEMS_WITH_ROOM_FOR_NAMES = 80
_ITEMS_WITH_ROOM_FOR_GAPS = 350
_ROW_PIXELS = 30
_LETTER_PIXELS = 6  # of height, in a slanted label
_LONGEST_LABEL = 26
_SMALLEST_LABELLED_SHARE = 0.012  # below it, the names of neighbouring groups would overlap


class Tile(NamedTuple):
    state: str
    title: str
    lines: Sequence[str]
    link: str
    symbol: str = ""  # in place of the state's own


class TileColumn(NamedTuple):
    name: str
    group: str
    tiles: Sequence[Tile]  # in the order of the lanes


def tile_heatmap(items: Sequence[TileColumn], lanes: Sequence[str]) -> dict[str, Any]:
    """`z` indexes `meta.states`. The page's script colours them, from the palette that the table uses."""
    roomy = len(items) <= _ITEMS_WITH_ROOM_FOR_NAMES
    slots: Sequence[TileColumn | None] = items if roomy else _with_gaps_between_groups(items)
    grid = [[item and item.tiles[index] for item in slots] for index in range(len(lanes))]
    colours: dict[str, int] = {state: index for index, state in enumerate(STATES)}
    heatmap = go.Heatmap(
        zmin=-0.5,
        zmax=len(STATES) - 0.5,
        texttemplate="%{text}" if roomy else None,
        textfont={"size": 12},
        hovertemplate="%{hovertext}<extra></extra>",
        hoverongaps=False,
        showscale=False,
        xgap=2 if roomy else int(len(items) <= _ITEMS_WITH_ROOM_FOR_GAPS),
        ygap=3,
    )
    ticks = {x: item.name for x, item in enumerate(slots) if item} if roomy else _group_ticks(slots)
    labels = [label[:_LONGEST_LABEL] for label in ticks.values()]
    headroom = 20 + _LETTER_PIXELS * max(map(len, labels), default=0)
    axis = {"fixedrange": True, "showgrid": False, "zeroline": False, "automargin": True, "ticks": ""}
    layout = go.Layout(
        template="none",
        meta={"states": STATES},
        height=headroom + _ROW_PIXELS * len(lanes),
        margin={"l": 0, "r": 40, "t": headroom, "b": 4},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        xaxis={
            **axis,
            "side": "top",
            "tickangle": -55,
            "tickvals": list(ticks),
            "ticktext": list(map(plain, labels)),
            "range": [-0.5, max(len(slots), 24) - 0.5],  # or a lone item is a bar across the page
        },
        yaxis={
            **axis,
            "autorange": "reversed",
            "tickvals": list(range(len(lanes))),
            "ticktext": [f"{plain(lane)}  " for lane in lanes],
        },
    )
    figure: dict[str, Any] = go.Figure(heatmap, layout).to_dict()
    figure["data"][0] |= {  # only now, because Plotly would copy and check each value several times
        "z": [
            [colours.get(tile.state, colours["untested"]) if tile else None for tile in lane] for lane in grid
        ],
        "text": [
            [tile.symbol or SYMBOLS[tile.state] if tile and roomy else "" for tile in lane] for lane in grid
        ],
        "hovertext": [[_hover_text(tile) if tile else "" for tile in lane] for lane in grid],
        "customdata": [[tile.link if tile else "" for tile in lane] for lane in grid],
    }
    return figure


def _hover_text(tile: Tile) -> str:
    return "<br>".join(
        [
            f"<b>{plain(tile.title)}</b>",
            *(plain(shorten(line, 120, placeholder="…")) for line in tile.lines),
        ]
    )


def _with_gaps_between_groups(items: Sequence[TileColumn]) -> list[TileColumn | None]:
    slots: list[TileColumn | None] = []
    for _, group in groupby(items, lambda item: item.group):
        slots += [None, *group]
    return slots[1:]


def _group_ticks(slots: Sequence[TileColumn | None]) -> dict[float, str]:
    places: dict[str, list[int]] = {}
    for x, item in enumerate(slots):
        if item:
            places.setdefault(item.group, []).append(x)
    ticks: dict[float, str] = {}
    for group, xs in sorted(places.items(), key=lambda each: -len(each[1])):
        middle = (xs[0] + xs[-1]) / 2
        if all(abs(middle - other) > _SMALLEST_LABELLED_SHARE * len(slots) for other in ticks):
            ticks[middle] = group
    return dict(sorted(ticks.items()))
