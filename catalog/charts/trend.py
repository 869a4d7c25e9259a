"""Coverage over time: a line for each backend."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import plotly.graph_objects as go

from catalog.charts.lines import HOVER, date_axis, figure_of, plain, styles, titled
from catalog.queries.history import Trend, TrendPoint


class Series(NamedTuple):
    """What the lines count."""

    title: str
    count: Callable[[TrendPoint], int]
    words: Callable[[TrendPoint], str]


def trend_chart(trends: Sequence[Trend], series: Series) -> dict[str, Any]:
    def line(trend: Trend, colour: str, marker: str) -> go.Scatter:
        points = list(trend.points)
        latest = trend.backend.latest_run
        if latest and latest != points[-1].run:  # nothing has changed since
            points.append(points[-1]._replace(run=latest))
        return go.Scatter(
            name=trend.backend.slug,
            x=[point.run.started_at.isoformat() for point in points],
            y=list(map(series.count, points)),
            mode="lines+markers",
            line={"shape": "hv", "color": colour},
            marker={"symbol": marker, "size": 8},
            hovertext=[
                plain(f"{trend.backend} {point.run.label}: {series.words(point)}") for point in points
            ],
            hovertemplate=HOVER,
            customdata=[point.run.get_absolute_url() for point in points],
        )

    return figure_of(
        [line(trend, *style) for trend, style in zip(trends, styles(), strict=False)],
        date_axis([point.run.started_at for trend in trends for point in trend.points]),
        {**titled(series.title), "rangemode": "tozero", "tickformat": ",d"},
    )
