"""The tables, headings and paragraphs of a Markdown document."""

import io
import re
from collections.abc import Iterator

from catalog.formats.html_tables import html_rows
from catalog.formats.markup import plain
from catalog.formats.tables import Block, Prose, TableRow

_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_UNDERLINE = re.compile(r"={3,}|-{3,}|_{3,}")
_FENCE = re.compile(r"(```|~~~)[^`]*")
_HTML_HEADING = re.compile(r"<h([1-6])\b", re.IGNORECASE)
_HTML_TABLE = re.compile(r"<(/?)table\b", re.IGNORECASE)
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")

Line = tuple[int, str]


def markdown_blocks(text: str) -> list[Block]:
    """Returns the document's rows, headings and paragraphs, in order.

    It goes line by line, because to a Markdown parser an empty line would end the table and lose the rest.
    """
    blocks: list[Block] = []
    is_edged = True  # whether the table's rows begin with a bar, which tells them from prose that has one
    last_row_line = -1
    lines = list(_shown_lines(text))
    position = 0
    while position < len(lines):
        number, line = lines[position]
        next_number, next_line = lines[position + 1] if position + 1 < len(lines) else (0, "")
        is_header = "|" in line and "|" in next_line and bool(_RULE.fullmatch(next_line))
        position += 1
        if is_header:
            is_edged = line.startswith("|")
            last_row_line = next_number
            blocks.append(TableRow(number, _cells(line), is_header=True))
            position += 1
        elif level := _heading_level(line):
            is_edged = True
            blocks.append(Prose(number, plain(line.strip("# ")), level))
        elif _RULE.fullmatch(line) or not line.strip("=| \t"):
            continue
        elif "|" in line and (line.startswith("|") or not is_edged or last_row_line == number - 1):
            last_row_line = number
            blocks.append(TableRow(number, _cells(line)))
        elif line.startswith("<") and _HTML_TABLE.search(line):
            end = _end_of_html_table(lines, position - 1)
            blocks += html_rows(lines[position - 1 : end])
            position = end
        elif next_number == number + 1 and _UNDERLINE.fullmatch(next_line):
            blocks.append(Prose(number, plain(line), 1 if next_line.startswith("=") else 2))
            position += 1
        elif prose := plain(line):
            blocks.append(Prose(number, prose))
    return blocks


def markdown_rows(text: str) -> Iterator[TableRow]:
    """Yields the rows of all tables, and each heading as a row of one cell that begins with #."""
    for block in markdown_blocks(text):
        if isinstance(block, TableRow):
            yield block
        elif isinstance(block, Prose) and block.level:
            yield TableRow(block.line, [f"# {block.text}"])


def _cells(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line)
    return [plain(cell) for cell in re.split(r"(?<!\\)\|", inner)]


def _heading_level(line: str) -> int:
    if tag := _HTML_HEADING.match(line):
        return int(tag[1])
    return min(len(line) - len(line.lstrip("#")), 6)


def _end_of_html_table(lines: list[Line], start: int) -> int:
    depth = 0
    for position in range(start, len(lines)):
        depth += sum(-1 if closes else 1 for closes in _HTML_TABLE.findall(lines[position][1]))
        if depth <= 0:
            return position + 1
    return len(lines)


def _shown_lines(text: str) -> Iterator[Line]:
    """Yields the numbered lines, without empty ones, comments, and code, where a table is only an example."""
    closer = ""
    for number, written in enumerate(io.StringIO(text, newline=None), 1):
        line = _QUOTE_MARKS.sub("", written.strip())
        if closer:
            closer = "" if closer in line else closer
        elif fence := _FENCE.fullmatch(line):
            closer = fence[1]
        elif line.startswith("<!--"):
            closer = "" if "-->" in line else "-->"
        elif line.endswith("<!--"):
            closer = "-->"
            yield number, line.removesuffix("<!--").rstrip()
        elif line:
            yield number, line
