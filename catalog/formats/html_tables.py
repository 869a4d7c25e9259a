"""The rows of a table that a Markdown document has in HTML."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser

from catalog.formats.markup import plain
from catalog.formats.tables import MergedCell, TableRow, unmerged


@dataclass
class _HtmlCell:
    is_heading: bool
    rows: int
    columns: int
    markup: list[str] = field(default_factory=list)


class _TableParser(HTMLParser):
    """Keeps the markup inside each cell. A table inside a cell is only that cell's text."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[int, list[_HtmlCell]]] = []
        self.caption: list[str] = []
        self._markup: list[str] = []  # of the cell or the caption that is open
        self._depth = 0
        self._is_in_head = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self._depth += 1
        if self._depth > 1 or tag not in ("caption", "thead", "tbody", "tr", "td", "th"):
            self._markup.append(self.get_starttag_text() or "")
        elif tag == "caption":
            self._markup = self.caption
        elif tag in ("thead", "tbody"):
            self._is_in_head = tag == "thead"
        elif tag == "tr" or not self.rows:
            self.rows.append((self.getpos()[0], []))
        if self._depth == 1 and tag in ("td", "th"):
            spans = {name: int(value[:4]) for name, value in attrs if value and value.isdecimal()}
            cell = _HtmlCell(
                tag == "th" or self._is_in_head, spans.get("rowspan", 1), spans.get("colspan", 1)
            )
            self.rows[-1][1].append(cell)
            self._markup = cell.markup

    def handle_endtag(self, tag: str) -> None:
        if tag == "table":
            self._depth -= 1
        if tag == "thead" and self._depth == 1:
            self._is_in_head = False
        if self._depth == 0 or (self._depth == 1 and tag in ("caption", "td", "th")):
            self._markup = []
        else:
            self._markup.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        self._markup.append(html.escape(data.replace("\n", " "), quote=False))


def html_rows(lines: Sequence[tuple[int, str]]) -> list[TableRow]:
    """Returns a table's rows, given the number and the text of each of its lines."""
    parser = _TableParser()
    parser.feed("\n".join(text for _, text in lines).replace("<![", "&lt;!["))
    filled = [(lines[line - 1][0], cells) for line, cells in parser.rows if cells]
    is_heading = [all(cell.is_heading for cell in cells) for _, cells in filled]
    header_rows = is_heading.index(False) if False in is_heading else 1
    rows = unmerged([(line, [_merged(cell) for cell in cells]) for line, cells in filled], header_rows)
    caption = plain("".join(parser.caption))
    if rows and caption:
        rows[0] = rows[0]._replace(titles=[caption, *rows[0].titles])
    return rows


def _merged(cell: _HtmlCell) -> MergedCell:
    return MergedCell(plain("".join(cell.markup)), cell.rows, max(cell.columns, 1))
