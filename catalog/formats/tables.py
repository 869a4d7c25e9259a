"""The rows of CSV and Markdown tables, as people save them."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from runners.json_bytes import BadDocument

_SEPARATORS = ",;\t"
_LINES_ABOVE_A_HEADER = 50
_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"\\([^\w\s])|<br\s*/?>|<[^<>]*>|\*\*|`")


class Row(NamedTuple):
    line: int
    cells: Sequence[str]
    is_header: bool = False

    def cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    def fault(self, problem: str) -> BadDocument:
        return BadDocument(f"line {self.line}", problem)


def csv_rows(text: str, likeness: Callable[[Sequence[str]], int]) -> Iterator[Row]:
    """From the line most like a header on, under the separator that makes it so. Empty rows are left out."""
    lines = io.StringIO(text, newline=None).readlines()
    splits = [
        (skipped, separator, next(_rows([line], separator, skipped), Row(0, [])).cells)
        for skipped, line in enumerate(lines[:_LINES_ABOVE_A_HEADER])
        for separator in _SEPARATORS
    ]
    skipped, separator, header = max(splits, key=lambda each: likeness(each[2]), default=(0, "", []))
    if not likeness(header):
        return iter(())
    return (row._replace(is_header=row.cells == header) for row in _rows(lines[skipped:], separator, skipped))


def _rows(lines: Sequence[str], separator: str, skipped: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if reader.line_num == len(lines) > 1 and "".join(lines[start - 1 :]).count('"') % 2:
                raise BadDocument(f"line {skipped + start}", "a quotation mark is opened, and never closed.")
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(skipped + start, stripped)
            start = reader.line_num + 1
    except csv.Error as error:
        raise BadDocument(f"line {skipped + start}", f"not CSV: {error}.") from error


def markdown_rows(text: str) -> list[Row]:
    """Line by line, because to a Markdown parser an empty line would end the table and lose the rest.

    A heading is a row of one cell that begins with #.
    """
    rows: list[Row] = []
    edged = True  # whether the table's rows begin with a bar, which tells them from prose that has one
    lines = [(number, line.strip()) for number, line in enumerate(io.StringIO(text, newline=None), 1)]
    lines = [(number, line) for number, line in lines if line.strip("| \t")]
    for (number, line), (_, following) in zip(lines, [*lines[1:], (0, "")], strict=False):
        is_header = "|" in line and "|" in following and bool(_RULE.fullmatch(following))
        edged = line.startswith("|") if is_header else edged
        if line.startswith("#"):
            rows.append(Row(number, [line]))
        elif "|" in line and (line.startswith("|") or not edged) and not _RULE.fullmatch(line):
            cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line))
            rows.append(Row(number, list(map(_plain, cells)), is_header))
    return rows


def _plain(cell: str) -> str:
    def replacement(markup: re.Match[str]) -> str:
        return markup[1] or ("\n" if markup[0].startswith("<br") else "")

    return html.unescape(_MARKUP.sub(replacement, _LINK.sub(r"\1", cell))).strip()
