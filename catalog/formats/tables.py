"""The rows of CSV and Markdown tables, as people save them."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from runners.json_bytes import BadDocument

IMAGE = "[image]"  # stands for one without alternative text, which must not look like an empty cell

_SEPARATORS = ",;\t"
_LINES_ABOVE_A_HEADER = 50
_WORDS_OF_A_TITLE = 5
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_FENCE = re.compile(r"(```|~~~)[^`]*")
_LINK = re.compile(r"(!?)\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"\\([^\w\s])|<sup>[^<>]*</sup>|</?([a-z!]\w*+)[^<>]*>|\*\*|`", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"""\balt=["']([^"']+)""")
_TAGS = {"br": "\n", "s": "~~", "del": "~~", "strike": "~~"}


class Row(NamedTuple):
    line: int
    cells: Sequence[str]
    is_header: bool = False
    titles: Sequence[str] = ()  # above a header or a heading, the nearest last. A heading keeps its #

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
    titles = [title for line in lines[:skipped] if (title := line.strip(f'{_SEPARATORS}" \n'))]
    return (
        row._replace(is_header=True, titles=titles) if row.cells == header else row
        for row in _rows(lines[skipped:], separator, skipped)
    )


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
    headings: dict[int, str] = {}  # by level
    paragraphs: dict[int, list[str]] = {}  # by their last line, since the last row or heading
    lines = list(_shown_lines(text))
    for (number, line), (_, following) in zip(lines, [*lines[1:], (0, "")], strict=False):
        is_header = "|" in line and "|" in following and bool(_RULE.fullmatch(following))
        edged = line.startswith("|") if is_header else edged
        if line.startswith("#") and not is_header:
            level = min(len(line) - len(line.lstrip("#")), 6)
            headings, paragraphs = {key: each for key, each in headings.items() if key < level}, {}
            rows.append(Row(number, [line], titles=list(headings.values())))
            headings[level] = _plain(line)
        elif _RULE.fullmatch(line) or not line.strip("="):
            continue
        elif "|" in line and (line.startswith("|") or not edged or _goes_on(rows, number)):
            cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line))
            titles = [*headings.values(), *_lead_in(list(paragraphs.values()))] if is_header else ()
            rows.append(Row(number, list(map(_plain, cells)), is_header, titles))
            paragraphs = {}
        elif prose := _plain(line):
            paragraphs[number] = paragraphs.pop(number - 1, [])
            paragraphs[number].append(prose)
    return rows


def _goes_on(rows: Sequence[Row], number: int) -> bool:
    """Straight under a row, a line is a row even without the first bar."""
    return bool(rows) and len(rows[-1].cells) > 1 and rows[-1].line + rows[-1].is_header == number - 1


def _lead_in(paragraphs: Sequence[Sequence[str]]) -> list[str]:
    """The last paragraph, and any before it that is as short as a heading."""
    texts = [" ".join(each) for each in paragraphs]
    return [each for each in texts[:-1] if len(each.split()) <= _WORDS_OF_A_TITLE] + texts[-1:]


def _shown_lines(text: str) -> Iterator[tuple[int, str]]:
    """Leaves out empty lines, comments, and blocks of code, where a table is only an example."""
    closer = ""
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if closer:
            closer = "" if closer in line else closer
        elif fence := _FENCE.fullmatch(line):
            closer = fence[1]
        elif line.startswith("<!--"):
            closer = "" if "-->" in line else "-->"
        elif line.strip("| \t"):
            yield number, line


def _plain(cell: str) -> str:
    def replacement(markup: re.Match[str]) -> str:
        tag = (markup[2] or "").lower()
        if tag == "img":
            return found[1] if (found := _ALTERNATIVE.search(markup[0])) else IMAGE
        return markup[1] or _TAGS.get(tag, "")

    unlinked = _LINK.sub(lambda link: link[2] or IMAGE * bool(link[1]), cell)
    return html.unescape(_MARKUP.sub(replacement, unlinked)).strip()
