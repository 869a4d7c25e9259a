"""What the charts share: colours, axes, and the frame of a figure."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's colours. The markers differ too, so that colour is never the only sign.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
HOVER = "%{hovertext}<extra></extra>"
HEATMAP_AXIS = {"fixedrange": True, "showgrid": False, "zeroline": False, "automargin": True, "ticks": ""}

_MARKERS = ("circle", "square", "diamond", "triangle-up", "x")
_GRID = {"gridcolor": "rgba(128,128,128,0.2)", "automargin": True, "zeroline": False}


def plain(text: str) -> str:
    """Escapes text for a label, in which plotly.js would read tags and links."""
    return escape(text, quote=False)


def styles() -> Iterator[tuple[str, str]]:
    """Yields a colour and a marker for each line, without end."""
    return zip(cycle(COLOURS), cycle(_MARKERS))


def titled(text: str) -> dict[str, Any]:
    """Returns the settings that give an axis this title."""
    return {"title": {"text": plain(text), "standoff": 12}}


def date_axis(times: Sequence[datetime]) -> dict[str, Any]:
    """Returns an axis of dates. Left to itself, Plotly draws a lone point among milliseconds."""
    day = timedelta(days=1)
    return {
        "type": "date",
        "autorangeoptions": {"include": [str(times[0] - day)] if len(set(times)) == 1 else []},
    }


def figure_of(
    traces: Sequence[Any], x: Mapping[str, Any], y: Mapping[str, Any], *, height: int = 380, **layout: Any
) -> dict[str, Any]:
    """Returns a figure of these traces, with `x` and `y` as the settings of its axes."""
    frame = go.Layout(
        template="none",
        height=height,
        margin={"l": 0, "r": 16, "t": 8, "b": 0},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={**_GRID, **x},
        yaxis={**_GRID, **y},
    )
    figure: dict[str, Any] = go.Figure(list(traces), frame.update(layout)).to_dict()
    return figure
