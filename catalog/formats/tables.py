"""The rows of tables and the text around them, and how to get them from CSV as people save it."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from runners.common.json_bytes import BadDocument

MAX_COLUMNS = 500

_SEPARATORS = ",;\t"
_LINES_ABOVE_A_HEADER = 50


class TableRow(NamedTuple):
    """A row of a table in any markup, with its line in the file."""

    line: int
    cells: Sequence[str]
    is_header: bool = False
    titles: Sequence[str] = ()  # above a header, the nearest last. A heading begins with #

    def cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    def fault(self, problem: str) -> BadDocument:
        return BadDocument(f"line {self.line}", problem)


class Prose(NamedTuple):
    """A paragraph, or with a level a heading. A heading without text only ends the deeper sections."""

    line: int
    text: str
    level: int = 0


class UnreadablePart(NamedTuple):
    """A part of a document that may hold a table, and was not read."""

    line: int
    reason: str


Block = TableRow | Prose | UnreadablePart


class MergedCell(NamedTuple):
    """A cell that may cover several rows and columns."""

    text: str
    rows: int = 1
    columns: int = 1


def unmerged(rows: Iterable[tuple[int, Sequence[MergedCell]]], header_rows: int) -> list[TableRow]:
    """Repeats merged cells in their places, and joins the header's rows.

    It takes each row's line and cells.
    """
    found: list[TableRow] = []
    reaching: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell covers, and its text
    for number, (line, cells) in enumerate(rows):
        texts = {column: text for column, (last, text) in reaching.items() if last >= number}
        is_caption = len(cells) == 1 and not texts
        free = (column for column in range(MAX_COLUMNS) if column not in texts)
        for cell in cells:
            for _, column in zip(range(1 if is_caption else cell.columns), free, strict=False):
                texts[column] = cell.text
                reaching[column] = number + cell.rows - 1, cell.text
        found.append(TableRow(line, [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]))
    if not found:
        return []
    heads, body = found[: header_rows or 1], found[header_rows or 1 :]
    titles = []
    while len(heads) > 1 and len(heads[0].cells) == 1:
        titles.append(heads.pop(0).cell(0))
    width = max(len(head.cells) for head in heads)
    stacked = [dict.fromkeys(head.cell(column) for head in heads) for column in range(width)]
    header = TableRow(heads[0].line, [" ".join(words).strip() for words in stacked], True, titles)
    return [header, *(row for row in body if any(row.cells))]


def csv_rows(text: str, likeness: Callable[[Sequence[str]], int]) -> Iterator[TableRow]:
    """Returns the rows from the line most like a header on, under the separator that makes it so.

    Empty rows are left out.
    """
    lines = io.StringIO(text, newline=None).readlines()
    splits = [
        (skipped, separator, next(_rows([line], separator, skipped), TableRow(0, [])).cells)
        for skipped, line in enumerate(lines[:_LINES_ABOVE_A_HEADER])
        for separator in _SEPARATORS
    ]
    skipped, separator, header = max(splits, key=lambda split: likeness(split[2]), default=(0, "", []))
    if not likeness(header):
        return iter(())
    titles = [title for line in lines[:skipped] if (title := line.strip(f'{_SEPARATORS}" \n'))]
    return (
        row._replace(is_header=True, titles=titles) if row.cells == header else row
        for row in _rows(lines[skipped:], separator, skipped)
    )


def _rows(lines: Sequence[str], separator: str, skipped: int) -> Iterator[TableRow]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if reader.line_num == len(lines) > 1 and "".join(lines[start - 1 :]).count('"') % 2:
                raise BadDocument(f"line {skipped + start}", "a quotation mark is opened, and never closed.")
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield TableRow(skipped + start, stripped)
            start = reader.line_num + 1
    except csv.Error as error:
        raise BadDocument(f"line {skipped + start}", f"not CSV: {error}.") from error
