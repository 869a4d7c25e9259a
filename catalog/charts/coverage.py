"""The share of pairs that run, by backend, for each type and each category. The table cannot add these up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from catalog.charts.lines import HEATMAP_AXIS, HOVER, plain
from catalog.queries.matrix import Column, Matrix
from catalog.rules.score import NO_TYPE, Score
from runners.common.dtypes import dtype_order

_ROW_PIXELS = 21
_COLUMN_PIXELS = 90
_NARROWEST_PIXELS = 50
_ROOMY_PIXELS = 80
_ROOMY_COLUMNS = 12  # with more, a square has no room to count its buggy pairs
_LABEL_PIXELS = 150
_LETTER_PIXELS = 6
_LEVEL_COLUMNS = 5  # with more, the backends' names are slanted
_LONGEST_LABEL = 26
_MOST_ROWS = 40  # of each kind

Link = Callable[[Column, Mapping[str, str]], str]  # to the matrix, under these further filters


class _Share(NamedTuple):
    """One square: how much runs, or is declared, out of how much."""

    part: int
    whole: int
    words: str
    buggy: int = 0  # of the part


class _ChartRow(NamedTuple):
    """One type or category, with the filters that its squares link to."""

    label: str
    filters: Mapping[str, str]
    shares: Sequence[_Share | None]  # for each column; None where nothing is known


def coverage_chart(matrix: Matrix, link: Link) -> dict[str, Any] | None:
    """Returns the heatmap, or None if nothing is known.

    It is a plain dictionary, because Plotly's classes would take as long as the rest of the page.
    """
    columns = matrix.columns
    types, categories = _type_rows(matrix), _category_rows(matrix)
    gap = [_ChartRow("", {}, [None] * len(columns))] if types and categories else []
    rows = [*types, *gap, *categories]
    if not any(share for row in rows for share in row.shares):
        return None

    def grid(
        describe: Callable[[_ChartRow, Column, _Share], object], blank: object = ""
    ) -> list[list[object]]:
        return [
            [
                describe(row, column, share) if share else blank
                for column, share in zip(columns, row.shares, strict=True)
            ]
            for row in rows
        ]

    heatmap = {
        "type": "heatmap",
        "z": grid(lambda row, column, share: share.part / share.whole, None),
        "text": grid(lambda row, column, share: _text(share, len(columns))),
        "hovertext": grid(
            lambda row, column, share: f"<b>{plain(row.label)} on {column.backend}</b><br>{share.words}"
        ),
        "customdata": grid(lambda row, column, share: link(column, row.filters)),
        "zmin": 0,
        "zmax": 1,
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hovertemplate": HOVER,
        "hoverongaps": False,
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
    }
    return {"data": [heatmap], "layout": _layout(rows, columns)}


def _type_rows(matrix: Matrix) -> list[_ChartRow]:
    scores = matrix.layers.support.scores_by_type(matrix.counted)
    dtypes = sorted(scores.keys() - {NO_TYPE}, key=dtype_order)[:_MOST_ROWS]
    rows = [
        _ChartRow(
            dtype,
            {"dtype": dtype},
            [
                _running(scores[dtype][column.index]) if column.lane.measured else None
                for column in matrix.columns
            ],
        )
        for dtype in dtypes
    ]
    return rows if len(rows) > 1 and any(share for row in rows for share in row.shares) else []


def _category_rows(matrix: Matrix) -> list[_ChartRow]:
    layers = matrix.layers
    categories = np.array([op.category_name for op in matrix.facts.ops], object)
    rows = []
    for name in list(dict.fromkeys(categories[matrix.counted]))[:_MOST_ROWS]:
        ops = matrix.counted & (categories == name)
        shares = [
            _running(layers.support.score(ops, column.index))
            if column.lane.measured
            else _declared(layers.count_declared(ops, column.index))
            for column in matrix.columns
        ]
        rows.append(_ChartRow(name, {"category": name}, shares))
    return rows if len(rows) > 1 else []


def _running(score: Score) -> _Share | None:
    if score.counts["untested"] == score.total:
        return None
    counts = ", ".join(f"{count:,} {support}" for support, count in score.shown_counts.items() if count)
    words = f"{score.runs:,} of {score.total:,} {score.unit} run<br>{counts}"
    return _Share(score.runs, score.total, words, score.counts["buggy"])


def _declared(states: Mapping[Any, int]) -> _Share | None:
    declared, total = states["full"] + states["partial"], sum(states.values())
    if states["unknown"] == total:
        return None
    return _Share(
        declared, total, f"{declared:,} of {total:,} ops declared, {states['partial']:,} of them in part"
    )


def _text(share: _Share, columns: int) -> str:
    text = f"{share.part:,}/{share.whole:,}"
    return f"{text} !{share.buggy:,}" if share.buggy and columns <= _ROOMY_COLUMNS else text


def _column_name(column: Column) -> str:
    name = column.backend.slug[:_LONGEST_LABEL]
    if not column.lane.measured:
        return f"{name} (declared)"
    if column.has_only_untyped_cases:
        return f"{name} (by ops)"
    # Its pale squares would otherwise read as refusals.
    return f"{name} (mostly untested)" if column.score.mostly_untested else name


def _layout(rows: Sequence[_ChartRow], columns: Sequence[Column]) -> dict[str, Any]:
    names = list(map(_column_name, columns))
    is_slanted = len(columns) > _LEVEL_COLUMNS or max(map(len, names)) * _LETTER_PIXELS > _COLUMN_PIXELS
    headroom = 30
    if is_slanted:
        headroom += _LETTER_PIXELS * max(map(len, names)) * 3 // 4
    narrowest = _ROOMY_PIXELS if len(columns) <= _ROOMY_COLUMNS else _NARROWEST_PIXELS
    widths = [_LABEL_PIXELS + pixels * len(columns) for pixels in (narrowest, 2 * _COLUMN_PIXELS)]

    return {
        "meta": {"ramp": ["page", "share"], "widths": widths},
        "height": headroom + _ROW_PIXELS * len(rows),
        "margin": {"l": 0, "r": 60 if is_slanted else 0, "t": headroom, "b": 4},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "xaxis": {
            **HEATMAP_AXIS,
            "side": "top",
            "tickangle": -45 if is_slanted else 0,
            "tickvals": list(range(len(columns))),
            "ticktext": names,
        },
        "yaxis": {
            **HEATMAP_AXIS,
            "autorange": "reversed",
            "tickvals": list(range(len(rows))),
            "ticktext": [f"{plain(row.label[:_LONGEST_LABEL])}  " for row in rows],
        },
    }
