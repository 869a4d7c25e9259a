"""The tables, headings and paragraphs of a reStructuredText document, as docutils parses it."""

import re
import textwrap
from collections.abc import Iterator

from docutils import nodes

from catalog.formats.markup import IMAGE, plain, small_print
from catalog.formats.rst_parsing import RstParser
from catalog.formats.tables import Block, MergedCell, Prose, UnreadablePart, unmerged
from runners.common.json_bytes import BadDocument

_TABLE_START = re.compile(
    r"^[ \t]*+(?:\+-[-+]*\+|=++(?: ++=++)+|\.\. +(?:list|csv)-table ?::.*)[ \t]*$", re.MULTILINE
)
_DIRECTIVE = re.compile(r"\s*\.\. +([\w:.+-]+?) ?::(.*)")
_ROLE = re.compile(r":[\w:.+-]+:`[~!]?([^`<]*)(?:<[^`]*)?`")
_HOLDS_NO_TABLE = re.compile(r"code|toctree|highlight|auto|literal|doctest|test|math|graphviz|mermaid")
_DEEPEST_DIRECTIVE = 5
_LINES_OF_A_ROW = 50
_BELOW_ALL_SECTIONS = 100


def has_rst_table(text: str) -> bool:
    return bool(_TABLE_START.search(text))


def rst_blocks(text: str) -> list[Block]:
    """Returns the document's rows, headings and paragraphs, in order.

    It reads no other file and no URL. A directive that asks for one becomes an `UnreadablePart`.
    """
    try:
        return list(_Walker(RstParser(text), text).blocks())
    except (RecursionError, LookupError, ValueError, AssertionError, AttributeError, TypeError) as error:
        raise BadDocument("body", "not reStructuredText that docutils can read.") from error


class _Walker:
    """Parses a document, or the body of a directive that only Sphinx knows, and goes through its tree."""

    def __init__(self, parser: RstParser, text: str, outer: "_Walker | None" = None, lines_above: int = 0):
        self._parser = parser
        self._document = parser.parse(text)
        self._lines = text.splitlines()
        self._lines_above = lines_above
        self._depth: int = outer._depth + 1 if outer else 0
        self._substitutions: dict[str, nodes.Element] = dict(outer._substitutions) if outer else {}
        self._substitutions.update(self._document.substitution_defs)

    def blocks(self) -> Iterator[Block]:
        return self._blocks_in(self._document, _BELOW_ALL_SECTIONS * self._depth)

    def _blocks_in(self, parent: nodes.Element, level: int) -> Iterator[Block]:
        for node in parent.children:
            line = self._line(node)
            if isinstance(node, nodes.section):
                yield Prose(line, self._text(node[0]), level + 1)
                yield from self._blocks_in(node, level + 1)
            elif isinstance(node, nodes.table):
                yield from self._table(node)
            elif isinstance(node, nodes.system_message):
                yield from self._rejected(node)
            elif isinstance(node, nodes.footnote):
                label = "".join(node["names"]) or "*"
                texts = map(self._text, node.findall(nodes.paragraph))
                yield Prose(line, f"[^{label}]: {' '.join(texts)}")
            elif isinstance(node, nodes.enumerated_list):
                yield from self._numbered_list(node)
            elif isinstance(node, nodes.paragraph | nodes.line | nodes.term | nodes.rubric):
                yield Prose(line, self._text(node))
            elif isinstance(node, nodes.Element) and not isinstance(node, nodes.TextElement):
                yield from self._blocks_in(node, level)

    def _numbered_list(self, numbered: nodes.enumerated_list) -> Iterator[Block]:
        for number, entry in enumerate(numbered.children, numbered.get("start", 1)):
            yield Prose(self._line(entry), f"{number}. {self._text(entry)}")
            for table in entry.findall(nodes.table):
                yield from self._table(table)

    def _table(self, table: nodes.table) -> Iterator[Block]:
        group = next(table.findall(nodes.tgroup))
        parts = [part for part in group.children if isinstance(part, nodes.thead | nodes.tbody)]
        header_rows = sum(len(part) for part in parts if isinstance(part, nodes.thead))
        rows = []
        line = (table.line or 1) - 1
        for row in (row for part in parts for row in part.children):
            line = self._line_of_row(row, line)
            entries = [entry for entry in row.children if isinstance(entry, nodes.entry)]
            rows.append((self._lines_above + line, [self._cell(entry) for entry in entries]))
        if isinstance(table[0], nodes.title):
            yield Prose(self._line(table), self._text(table[0]))
        yield from unmerged(rows, header_rows)

    def _line_of_row(self, row: nodes.Node, previous: int) -> int:
        """Returns the row's line.

        Docutils gives the rows of a csv-table no lines, so there the row's first words are looked up.
        """
        paragraph = next(row.findall(nodes.paragraph), None)
        if paragraph is None:
            return previous + 1
        if paragraph.line and paragraph.line > previous:
            return paragraph.line
        words = paragraph.rawsource.partition("\n")[0]
        following = enumerate(self._lines[previous : previous + _LINES_OF_A_ROW], previous + 1)
        return next((number for number, line in following if words in line), previous + 1)

    def _cell(self, entry: nodes.entry) -> MergedCell:
        return MergedCell(
            self._text(entry).strip(), entry.get("morerows", 0) + 1, entry.get("morecols", 0) + 1
        )

    def _rejected(self, message: nodes.system_message) -> Iterator[Block]:
        """Yields what can be made of a part that docutils did not parse, and quotes in its message."""
        line = self._lines_above + (message.get("line") or 0)
        problem = " ".join(message[0].astext().split())
        first, *rest = "".join(node.astext() for node in message.findall(nodes.literal_block)).split("\n")
        directive = _DIRECTIVE.fullmatch(first)
        name = directive[1].lower() if directive else ""
        if "deactivated" in problem or "disabled" in problem:
            yield UnreadablePart(
                line, f"this {name} takes its content from elsewhere. Put any table in the file."
            )
        elif "table" in name or problem.startswith("Malformed table"):
            yield UnreadablePart(line, f"a table is broken: {problem[:200]} Correct it, or remove it.")
        elif directive and problem.startswith("Unknown directive") and not _HOLDS_NO_TABLE.match(name):
            yield from self._sphinx_directive(line, directive[2].strip(), rest)

    def _sphinx_directive(self, line: int, title: str, body: list[str]) -> Iterator[Block]:
        """Reads a tab or a drop-down as a section under its title."""
        if self._depth == _DEEPEST_DIRECTIVE:
            yield UnreadablePart(line, "directives are nested too deeply. Move any table out of them.")
            return
        level = _BELOW_ALL_SECTIONS * (self._depth + 1)
        text = textwrap.dedent("\n".join(body))
        yield Prose(line, title, level)
        yield from _Walker(self._parser, text, self, line).blocks()
        yield Prose(line + len(body), "", level)

    def _line(self, node: nodes.Node) -> int:
        return self._lines_above + next((inner.line for inner in node.findall() if inner.line), 0)

    def _text(self, node: nodes.Node, *, substitutes: bool = True) -> str:
        if isinstance(node, nodes.system_message | nodes.comment):
            return ""
        if isinstance(node, nodes.image):
            return str(node.get("alt", IMAGE))
        if isinstance(node, nodes.problematic):
            return plain(_ROLE.sub(r"\1", node.astext()))
        if isinstance(node, nodes.footnote_reference):
            return f"[^{node.get('refname', '*')}]"
        if isinstance(node, nodes.superscript | nodes.subscript):
            return small_print(node.astext(), is_raised=isinstance(node, nodes.superscript))
        if isinstance(node, nodes.substitution_reference) and substitutes:
            return self._text(self._substitutions.get(node["refname"], node), substitutes=False)[:200]
        if isinstance(node, nodes.bullet_list) and not node.astext().strip():
            return str(node["bullet"])  # a lone dash or star in a cell
        if not isinstance(node, nodes.Element):
            return node.astext().replace("\n", " ")
        separator = "" if isinstance(node, nodes.TextElement) else "\n"
        return separator.join(self._text(child, substitutes=substitutes) for child in node.children)
