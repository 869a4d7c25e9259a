"""Time against size, two backends op by op, and one case over time."""

from collections.abc import Sequence
from itertools import cycle, groupby
from typing import Any

import plotly.graph_objects as go

from catalog.charts.lines import COLOURS, HOVER, date_axis, figure_of, plain, styles, titled
from catalog.models import TimingPoint
from catalog.publishing.units import duration

_SECONDS = {"exponentformat": "SI", "ticksuffix": "s", "minexponent": 1}
_ROW_PIXELS = 17


def size_chart(points: Sequence[TimingPoint]) -> dict[str, Any]:
    """Draws time against size.

    The points must have sizes, and come in the order of backend, type and size.
    """
    looks = dict(zip(dict.fromkeys(point.state.backend for point in points), styles(), strict=False))
    lines = []
    for (backend, dtype), group in groupby(points, lambda point: (point.state.backend, point.dtype)):
        own = list(group)
        colour, marker = looks[backend]
        lines.append(
            go.Scatter(
                name=plain(f"{backend} {dtype}".strip()),
                x=[point.size for point in own],
                y=[point.median for point in own],
                mode="lines+markers",
                line={"color": colour, "dash": "solid" if dtype in ("", "float32") else "dot"},
                marker={"symbol": _symbols(marker, own), "size": 8},
                hovertext=[plain(f"{point.case} on {backend}: {_time(point)}") for point in own],
                hovertemplate=HOVER,
                customdata=[point.get_absolute_url() for point in own],
            )
        )
    sizes = sorted({point.size or 0 for point in points})
    ticks = {"tickvals": sizes, "ticktext": [f"{size:,}" for size in sizes]} if len(sizes) < 8 else {}
    return figure_of(
        lines,
        {"type": "log", **titled("elements"), **ticks},
        {"type": "log", "dtick": 1, **titled("median time"), **_SECONDS},
    )


def two_backends_chart(
    pairs: Sequence[tuple[TimingPoint, TimingPoint]], labels: Sequence[str]
) -> dict[str, Any]:
    """Draws a row for each pair of timings, on which the two dots are as far apart as their ratio."""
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
            x=[point.median for point in side],
            y=rows,
            mode="markers",
            marker={"color": colour, "symbol": _symbols(marker, side), "size": 9},
            hovertext=[plain(f"{point.case} on {point.state.backend}: {_time(point)}") for point in side],
            hovertemplate=HOVER,
            customdata=[point.get_absolute_url() for point in side],
        )
        for side, (colour, marker) in zip(zip(*pairs, strict=True), styles(), strict=False)
    ]
    names = {"tickvals": rows, "ticktext": [f"{plain(label[:40])}  " for label in labels]}
    return figure_of(
        [links, *dots],
        {"type": "log", "dtick": 1, **titled("median time"), **_SECONDS, "side": "top"},
        {**names, "range": [len(rows) - 0.5, -0.5]},
        height=110 + _ROW_PIXELS * len(rows),
        legend={"y": 0, "yanchor": "top"},
    )


def series_chart(points: Sequence[TimingPoint]) -> dict[str, Any]:
    """Draws one case over time, with a line for each device, since times on one say nothing of another."""
    lines = []
    devices = dict.fromkeys(point.run.device for point in points)
    for device, colour in zip(devices, cycle(COLOURS)):
        own = [point for point in points if point.run.device == device]
        lines.append(
            go.Scatter(
                name=plain(device or "unnamed device"),
                x=[point.run.started_at.isoformat() for point in own],
                y=[point.median for point in own],
                error_y={
                    "array": [point.high - point.median for point in own],
                    "arrayminus": [point.median - point.low for point in own],
                    "thickness": 1,
                },
                mode="lines+markers",
                line={"color": colour},
                marker={"symbol": _symbols("circle", own)},
                hovertext=[plain(f"{point.run.label}: {_time(point)}") for point in own],
                hovertemplate=HOVER,
                customdata=[point.run.get_absolute_url() for point in own],
            )
        )
    return figure_of(
        lines,
        date_axis([point.run.started_at for point in points]),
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
