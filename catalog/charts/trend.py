"""Coverage over time: a line for each backend."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from catalog.charts.lines import HOVER, date_axis, figure_of, plain, styles, titled
from catalog.queries.history import Trend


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
                plain(f"{trend.backend} {run.label}: {count} / {op_count} ops {state}")
                for (run, _), count in zip(points, counts, strict=True)
            ],
            hovertemplate=HOVER,
            customdata=[run.get_absolute_url() for run, _ in points],
        )

    return figure_of(
        [line(trend, *style) for trend, style in zip(trends, styles(), strict=False)],
        date_axis([run.started_at for trend in trends for run, _ in trend.points]),
        {**titled(f"ops {state}, of {op_count}"), "rangemode": "tozero", "tickformat": "d"},
    )
