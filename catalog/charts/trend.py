"""Coverage over time: a line for each backend."""

from collections.abc import Sequence
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from catalog.queries.history import Trend

# Okabe and Ito's colours. The markers differ too, so that colour is never the only sign.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
_MARKERS = ("circle", "square", "diamond", "triangle-up", "x")


def trend_chart(trends: Sequence[Trend], state: str, op_count: int) -> dict[str, Any]:
    def line(trend: Trend, colour: str, marker: str) -> go.Scatter:
        points = list(trend.points)
        if (latest := trend.backend.latest_run) and latest != points[-1][0]:  # nothing has changed since
            points.append((latest, points[-1][1]))
        counts = [{str(name): n for name, n in step.counts.items()}.get(state, 0) for _, step in points]
        return go.Scatter(
            name=trend.backend.slug,
            x=[run.started_at.isoformat() for run, _ in points],
            y=counts,
            mode="lines+markers",
            line={"shape": "hv", "color": colour},
            marker={"symbol": marker, "size": 8},
            hovertext=[
                escape(f"{trend.backend} {run.label}: {count} / {op_count} ops {state}", quote=False)
                for (run, _), count in zip(points, counts, strict=True)
            ],
            hovertemplate="%{hovertext}<extra></extra>",
            customdata=[run.get_absolute_url() for run, _ in points],
        )

    grid = {"gridcolor": "rgba(128,128,128,0.2)", "automargin": True}
    layout = go.Layout(
        template="none",
        height=380,
        margin={"l": 0, "r": 16, "t": 8, "b": 0},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={**grid, "type": "date"},
        yaxis={
            **grid,
            "title": {"text": f"ops {state}, of {op_count}", "standoff": 12},
            "rangemode": "tozero",
            "tickformat": "d",
        },
    )
    figure: dict[str, Any] = go.Figure(
        list(map(line, trends, cycle(_COLOURS), cycle(_MARKERS))), layout
    ).to_dict()
    return figure
