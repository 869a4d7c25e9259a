"""Reads a row of a table that has a column for each opset."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from catalog.formats.op_table.footnotes import without_footnotes
from catalog.formats.op_table.marks import Meanings, Support, mark_in
from catalog.formats.op_table.scopes import Span

_VERSION_AND_MARK = re.compile(r"(\d{1,2})(?!\d)(.*)", re.DOTALL)


class AtOpset(NamedTuple):
    """What one cell says under one opset's column."""

    opset: int
    since: int  # where the version of the op that it speaks of began
    support: Support


def at_opset(cell: str, opset: int, meanings: Meanings) -> AtOpset:
    """Reads a cell.

    It has a mark, or the op's version at that opset, which is a yes unless a mark follows it.
    """
    versioned = _VERSION_AND_MARK.fullmatch(without_footnotes(cell))
    if not versioned or not 0 < int(versioned[1]) <= opset:
        return AtOpset(opset, opset, mark_in(cell, meanings).support)
    support = mark_in(versioned[2], meanings).support if versioned[2] else True
    return AtOpset(opset, int(versioned[1]), support)


def spans_of(cells: Sequence[AtOpset]) -> list[tuple[Span, Support]]:
    """Joins neighbours that say the same. What the newest column says holds from there on."""
    ordered = sorted(cells, key=lambda cell: cell.opset)
    spans: list[tuple[Span, Support]] = []
    covered = 0
    for support, group in groupby(ordered, key=lambda cell: cell.support):
        run = list(group)
        if support is None:
            continue
        first = max(run[0].since, covered + 1)
        covered = run[-1].opset
        if run[-1] is ordered[-1]:
            spans.append(((first, None), support))
        elif ordered[ordered.index(run[-1]) + 1].support is None:
            # A range of one version lasts while that version is in force, so also through the empty cells.
            spans += (((cell.opset, cell.opset), support) for cell in run)
        else:
            spans.append(((first, covered), support))
    return spans
