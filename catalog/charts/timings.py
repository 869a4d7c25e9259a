"""Time against size, two backends op by op, and one case over time."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import plotly.graph_objects as go

from catalog.charts.lines import COLOURS, HOVER, date_axis, figure_of, plain, styles, titled
from catalog.models import TimingPoint
from catalog.publishing.units import duration

_SECONDS = {"exponentformat": "SI", "ticksuffix": "s", "minexponent": 1}
_ROW_PIXELS = 17


def size_chart(points: Sequence[TimingPoint]) -> dict[str, Any]:
    """The points have sizes, and come in the order of backend, type and size."""
    looks = dict(zip(dict.fromkeys(each.state.backend for each in points), styles(), strict=False))
    lines = []
    for (backend, dtype), group in groupby(points, lambda each: (each.state.backend, each.dtype)):
        own, (colour, marker) = list(group), looks[backend]
        lines.append(
            go.Scatter(
                name=plain(f"{backend} {dtype}".strip()),
                x=[each.size for each in own],
                y=[each.median for each in own],
                mode="lines+markers",
                line={"color": colour, "dash": "solid" if dtype in ("", "float32") else "dot"},
                marker={"symbol": _symbols(marker, own), "size": 8},
                hovertext=[plain(f"{each.case} on {backend}: {_time(each)}") for each in own],
                hovertemplate=HOVER,
                customdata=[each.get_absolute_url() for each in own],
            )
        )
    sizes = sorted({each.size or 0 for each in points})
    ticks = {"tickvals": sizes, "ticktext": [f"{size:,}" for size in sizes]} if len(sizes) < 8 else {}
    return figure_of(
        lines,
        {"type": "log", **titled("elements"), **ticks},
        {"type": "log", "dtick": 1, **titled("median time"), **_SECONDS},
    )


def two_backends_chart(
    pairs: Sequence[tuple[TimingPoint, TimingPoint]], labels: Sequence[str]
) -> dict[str, Any]:
    """A row for each pair, on which the two dots are as far apart as their ratio."""
    rows = list(range(len(pairs)))
    links = go.Scatter(
        x=[value for base, head in pairs for value in (base.median, head.median, None)],
        y=[value for row in rows for value in (row, row, None)],
        mode="lines",
        line={"color": "rgba(128,128,128,0.5)"},
        hoverinfo="skip",
        showlegend=False,
    )
    dots = [
        go.Scatter(
            name=side[0].state.backend.slug,
            x=[each.median for each in side],
            y=rows,
            mode="markers",
            marker={"color": colour, "symbol": _symbols(marker, side), "size": 9},
            hovertext=[plain(f"{each.case} on {each.state.backend}: {_time(each)}") for each in side],
            hovertemplate=HOVER,
            customdata=[each.get_absolute_url() for each in side],
        )
        for side, (colour, marker) in zip(zip(*pairs, strict=True), styles(), strict=False)
    ]
    names = {"tickvals": rows, "ticktext": [f"{plain(each[:40])}  " for each in labels]}
    return figure_of(
        [links, *dots],
        {"type": "log", "dtick": 1, **titled("median time"), **_SECONDS, "side": "top"},
        {**names, "range": [len(rows) - 0.5, -0.5]},
        height=110 + _ROW_PIXELS * len(rows),
        legend={"y": 0, "yanchor": "top"},
    )


def series_chart(points: Sequence[TimingPoint]) -> dict[str, Any]:
    """A line for each device, since times on one say nothing of another."""
    lines = []
    for device, colour in zip(dict.fromkeys(each.run.device for each in points), COLOURS * 100, strict=False):
        own = [each for each in points if each.run.device == device]
        lines.append(
            go.Scatter(
                name=plain(device or "unnamed device"),
                x=[each.run.started_at.isoformat() for each in own],
                y=[each.median for each in own],
                error_y={
                    "array": [each.high - each.median for each in own],
                    "arrayminus": [each.median - each.low for each in own],
                    "thickness": 1,
                },
                mode="lines+markers",
                line={"color": colour},
                marker={"symbol": _symbols("circle", own)},
                hovertext=[plain(f"{each.run.label}: {_time(each)}") for each in own],
                hovertemplate=HOVER,
                customdata=[each.run.get_absolute_url() for each in own],
            )
        )
    return figure_of(
        lines,
        date_axis([each.run.started_at for each in points]),
        {"rangemode": "tozero", **titled("median and quartiles"), **_SECONDS},
    )


def _symbols(marker: str, points: Sequence[TimingPoint]) -> list[str]:
    return [f"{marker}-open" if point.cpu_starved else marker for point in points]


def _time(point: TimingPoint) -> str:
    words = [duration(point.median)]
    if point.cpu_starved:
        words.append("starved")
    if point.computed_as:
        words.append(f"as {point.computed_as}")
    return ", ".join(words)
