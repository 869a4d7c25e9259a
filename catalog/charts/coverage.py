"""The heatmap: a whole domain on one screen, its ops grouped by category."""

from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby
from typing import Any

import plotly.graph_objects as go

from catalog.models import Backend, Op
from catalog.queries.matrix import Matrix, Row
from catalog.rules.cells import STATES, Cell

_OPS_WITH_ROOM_FOR_NAMES = 60
_ROW_PIXELS = 30
_LETTER_PIXELS = 6  # of height, in a slanted label
_LONGEST_LABEL = 26


def coverage_heatmap(matrix: Matrix, link: Callable[[Backend, Op], str]) -> dict[str, Any]:
    """`z` indexes `meta.states`. The page's script colours them, from the palette that the table uses."""
    backends = [column.backend for column in matrix.columns]
    roomy = len(matrix.rows) <= _OPS_WITH_ROOM_FOR_NAMES
    slots: Sequence[Row | None] = matrix.rows if roomy else _with_gaps_between_categories(matrix.rows)

    def grid(value: Callable[[Backend, Op, Cell], Any], in_gaps: Any = None) -> list[list[Any]]:
        return [
            [value(backend, row.op, row.cells[index]) if row else in_gaps for row in slots]
            for index, backend in enumerate(backends)
        ]

    heatmap = go.Heatmap(
        z=grid(lambda backend, op, cell: STATES.index(cell.state)),
        zmin=-0.5,
        zmax=len(STATES) - 0.5,
        text=grid(lambda backend, op, cell: cell.symbol if roomy else "", ""),
        texttemplate="%{text}" if roomy else None,
        textfont={"size": 12},
        hovertext=grid(_hover_text, ""),
        hovertemplate="%{hovertext}<extra></extra>",
        hoverongaps=False,
        customdata=grid(lambda backend, op, cell: link(backend, op), ""),
        showscale=False,
        xgap=2 if roomy else 1,
        ygap=3,
    )
    ticks = {x: row.op.name for x, row in enumerate(slots) if row} if roomy else _category_ticks(slots)
    labels = [label[:_LONGEST_LABEL] for label in ticks.values()]
    headroom = 20 + _LETTER_PIXELS * max(map(len, labels))
    axis = {"fixedrange": True, "showgrid": False, "zeroline": False, "automargin": True, "ticks": ""}
    layout = go.Layout(
        template="none",
        meta={"states": STATES},
        height=headroom + _ROW_PIXELS * len(backends),
        margin={"l": 0, "r": 40, "t": headroom, "b": 4},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        xaxis={
            **axis,
            "side": "top",
            "tickangle": -55,
            "tickvals": list(ticks),
            "ticktext": list(map(_plain, labels)),
            "range": [-0.5, max(len(slots), 24) - 0.5],  # or a lone op is a bar across the page
        },
        yaxis={
            **axis,
            "autorange": "reversed",
            "tickvals": list(range(len(backends))),
            "ticktext": [f"{backend.slug}  " for backend in backends],
        },
    )
    figure: dict[str, Any] = go.Figure(heatmap, layout).to_dict()
    return figure


def _plain(text: str) -> str:
    """plotly.js reads tags and links in labels."""
    return escape(text, quote=False)


def _hover_text(backend: Backend, op: Op, cell: Cell) -> str:
    score = f", {cell.passed} of {cell.total} pass" if cell.total else ""
    lines = [f"{cell.symbol} {cell.state}{score}", *(sentence for _, sentence in cell.notes)]
    return "<br>".join([f"<b>{_plain(op.name)}</b> on {backend.slug}", *map(_plain, lines)])


def _with_gaps_between_categories(rows: Sequence[Row]) -> list[Row | None]:
    slots: list[Row | None] = []
    for _, group in groupby(rows, lambda row: row.op.category):
        slots += [None, *group]
    return slots[1:]


def _category_ticks(slots: Sequence[Row | None]) -> dict[float, str]:
    places: dict[str, list[int]] = {}
    for x, row in enumerate(slots):
        if row:
            places.setdefault(row.op.category_name, []).append(x)
    return {(xs[0] + xs[-1]) / 2: category for category, xs in places.items()}
