"""Finds the tables of a file in any of the markups, each with one header and the titles above it."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from catalog.formats.markdown_tables import markdown_blocks
from catalog.formats.op_table.frameworks import frameworks_in
from catalog.formats.op_table.headings import is_header, likeness, names_ops
from catalog.formats.op_table.names import DOMAIN_NAME
from catalog.formats.op_table.words import DENIAL, LONGEST_TEXT
from catalog.formats.rst_tables import has_rst_table, rst_blocks
from catalog.formats.tables import MAX_COLUMNS, Block, Prose, TableRow, UnreadablePart, csv_rows

_MARKDOWN_RULE = re.compile(r"^(?=.*\|)[ \t]*+\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*$", re.MULTILINE)
_HTML_TABLE = re.compile(r"<table\b", re.IGNORECASE)
_ITEM = re.compile(r"[-*+] |\d+[.)] ")
_WORDS_OF_A_TITLE = 5


@dataclass
class Table:
    """A header, with the rows under it."""

    header: TableRow
    rows: list[TableRow] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        return [row.cell(index) for row in self.rows]

    @property
    def lines(self) -> list[int]:
        return [row.line for row in self.rows]


@dataclass
class Contents:
    """All that was found in one file."""

    tables: list[Table] = field(default_factory=list)
    prose: list[Prose] = field(default_factory=list)
    unreadable: list[UnreadablePart] = field(default_factory=list)
    heading_lines: list[int] = field(default_factory=list)


def has_table(text: str) -> bool:
    text = _with_newlines(text)
    if has_rst_table(text) or _MARKDOWN_RULE.search(text) or _HTML_TABLE.search(text):
        return True
    return next(csv_rows(text, likeness), None) is not None


def contents_of(text: str) -> Contents:
    """Returns the file's tables, each straightened out to one header and one op a row, and its prose."""
    contents = _as_written(_blocks(_with_newlines(text)))
    for table in contents.tables:
        if len(table.header.cells) > MAX_COLUMNS:
            raise table.header.fault(f"more than the limit of {MAX_COLUMNS} columns. Remove some.")
    tables = (part for table in contents.tables for part in _lists(_unfolded(_with_real_header(table))))
    contents.tables = [section for table in tables for section in _sections(table) if section.rows]
    return contents


def _as_written(blocks: Sequence[Block]) -> Contents:
    """Gathers the rows into tables. Rows under a new heading, with no header, take the one before."""
    contents = Contents()
    headings: dict[int, str] = {}  # by level
    paragraphs: list[Prose] = []  # since the last row or heading
    is_new_section = False
    for block in blocks:
        if isinstance(block, UnreadablePart):
            contents.unreadable.append(block)
        elif isinstance(block, Prose) and block.level:
            headings = {level: title for level, title in headings.items() if level < block.level}
            headings[block.level] = f"# {block.text}" if block.text else ""
            contents.heading_lines.append(block.line)
            paragraphs = []
            is_new_section = True
        elif isinstance(block, Prose):
            contents.prose.append(block)
            paragraphs.append(block)
        elif any(block.cells) or block.is_header:
            row = block._replace(cells=[cell[:LONGEST_TEXT] for cell in block.cells])
            if block.is_header or (is_new_section and contents.tables):
                titles = [*filter(None, headings.values()), *_lead_in(paragraphs), *block.titles]
                if contents.tables and not (paragraphs or is_new_section or block.titles):
                    titles = list(contents.tables[-1].header.titles)
                header = row if row.is_header else contents.tables[-1].header
                contents.tables.append(Table(header._replace(titles=titles)))
            if contents.tables and not block.is_header:
                contents.tables[-1].rows.append(row)
            paragraphs = []
            is_new_section = False
    return contents


def _with_newlines(text: str) -> str:
    return io.StringIO(text, newline=None).read()


def _blocks(text: str) -> Sequence[Block]:
    """Reads the text as reStructuredText, as Markdown, or else as CSV."""
    if has_rst_table(text) and not _MARKDOWN_RULE.search(text):
        return rst_blocks(text)
    blocks = markdown_blocks(text)
    if any(isinstance(block, TableRow) and block.is_header for block in blocks):
        return blocks
    rows = list(csv_rows(text, likeness))
    above = [Prose(0, title) for header in rows[:1] for title in header.titles]
    # The lines above the header are its titles already. As prose they may hold a legend.
    return [*rows, *above]


def _lead_in(lines: Sequence[Prose]) -> list[str]:
    """Returns the last paragraph, and any before it that is as short as a heading."""
    paragraphs: list[list[str]] = []
    previous = None
    for line in lines:
        if previous is None or line.line != previous.line + 1 or _ITEM.match(line.text):
            paragraphs.append([])
        paragraphs[-1].append(line.text)
        previous = line
    texts = [" ".join(paragraph) for paragraph in paragraphs]
    return [text for text in texts[:-1] if len(text.split()) <= _WORDS_OF_A_TITLE] + texts[-1:]


def _with_real_header(table: Table) -> Table:
    """Takes the first row as the header, if that is the real one.

    Markdown needs a header, so an empty one or a title may stand above the real one.
    """
    filled = [cell for cell in table.header.cells if cell]
    if len(filled) > 1 or not table.rows:
        return table
    first = table.rows[0]
    if not is_header(first.cells) or sum(map(bool, first.cells)) <= len(filled):
        return table
    return Table(first._replace(is_header=True, titles=[*table.header.titles, *filled]), table.rows[1:])


def _unfolded(table: Table) -> Table:
    """Stacks the parts of a table that repeats its columns, as in `Op | Status | Op | Status`."""
    cells = list(table.header.cells)
    for width in range(1, len(cells) // 2 + 1):
        if cells == cells[:width] * (len(cells) // width) and any(map(names_ops, cells)):
            starts = range(0, len(cells), width)
            parts = [
                TableRow(row.line, row.cells[start : start + width]) for row in table.rows for start in starts
            ]
            is_op = [names_ops(cell) for cell in cells]
            filled = [part for part in parts if part.cell(is_op.index(True))]
            return Table(table.header._replace(cells=cells[:width]), filled)
    return table


def _lists(table: Table) -> list[Table]:
    """Makes a table of each column of `Supported ops | Unsupported ops`."""
    headings = table.header.cells
    if len(headings) < 2 or not all(map(names_ops, headings)) or not any(map(DENIAL.search, headings)):
        return [table]
    return [
        Table(
            table.header._replace(cells=[heading]),
            [TableRow(row.line, [row.cell(index)]) for row in table.rows if row.cell(index)],
        )
        for index, heading in enumerate(headings)
    ]


def _sections(table: Table) -> Iterator[Table]:
    """Splits a table at each row that only names a framework or a domain, and drops repeats of its header."""
    section = Table(table.header)
    for row in table.rows:
        title = row.cell(0)
        is_short = len(title.split()) <= _WORDS_OF_A_TITLE and not any(row.cells[1:])
        is_title = DOMAIN_NAME.fullmatch(title) or (
            not re.search(r"[.:_(]\w", title) and frameworks_in(title)
        )
        if is_short and is_title and title != "ATen":  # which was once an op of ONNX
            yield section
            section = Table(table.header._replace(line=row.line, titles=[*table.header.titles, f"# {title}"]))
        elif row.cells != table.header.cells:
            section.rows.append(row)
    yield section
