"""What a file says its own marks mean, as in `✅: partially supported`."""

import re
from bisect import bisect_right
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from catalog.formats.op_table.marks import MARKS, SYMBOL, TICKS, Meanings, Support, is_blank, with_symbols
from catalog.formats.op_table.words import DOUBT
from catalog.formats.tables import Prose, TableRow

_WORD_ENTRY = re.compile(
    r"""(?:^(?:[-*+] )?|[,;:] )["'“]?([^,;:="'“”]{1,40}?)["'”]?"""
    r"(?: ?[:=]| [-–—] | means | indicates )(?= ?([^;:=]{1,100}))"
)
_LINKING_WORDS = re.compile(r"""^[\s:=|"'”)–—-]*(?:means|indicates|denotes)?\s*""")
_PLAIN_YES = re.compile(r"\W*(?:fully )?(?:supported|implemented)\W*(?:$|[,;(] ?+(?!but|with))")
_PARTIAL = re.compile(
    r"\bpartial(?:ly)?(?: support| implement|\W*$)|limited support|not fully|部分支持"
    r"|(?:supported|implemented),? (?:but )?with (?:\w+ )?(?:limit|restrict|constrain|caveat)"
)
_NO = re.compile(r"\bnot (?:yet |currently )?(?:support|implement)|\bun(?:supported|implemented)|不支持")
_YES = re.compile(r"(?<!\bbe )\b(?:supported|implemented)[\s.,;)]*$|^支持")
_EMPTY_CELL = ("empty", "blank", "empty cell", "blank cell")
_RINGS = set("O○◯〇⭕")
_CROSSES = set("X×✕❌")
_LONGEST_ENTRY = 100


class Legend:
    """The usual meanings with the file's own. A legend cannot turn a usual yes into a no, or back."""

    def __init__(self, prose: Iterable[Prose], heading_lines: Sequence[int]) -> None:
        self._heading_lines = heading_lines
        self._of_file: dict[str, Support] = {}
        self._by_section: dict[int, dict[str, Support]] = defaultdict(dict)
        for paragraph in prose:
            for sign, words in _entries(with_symbols(paragraph.text).lower()):
                usual, meant = MARKS.get(sign), _support_in(words)
                may_differ = usual is None or (SYMBOL.match(sign) and "partial" in (usual, meant))
                if meant is not None and (may_differ or usual == meant):
                    self._of_file.setdefault(sign, meant)
                    self._by_section[self._section(paragraph.line)].setdefault(sign, meant)

    def at(self, line: int) -> Meanings:
        """Returns the meanings that hold at a line.

        A section's own legend comes first, and then no other section's explains its empty cells.
        """
        own = self._by_section.get(self._section(line))
        if own:
            return ChainMap(own, {"": None}, self._of_file, dict(MARKS))
        return ChainMap(self._of_file, dict(MARKS))

    def _section(self, line: int) -> int:
        return bisect_right(self._heading_lines, line)


def with_crosses(meanings: Meanings, rows: Iterable[TableRow]) -> Meanings:
    """Adds the meaning of `x`, which may be a yes or a no.

    It is a no in a table that has ticks, and no other way to say no.
    """
    cells = {with_symbols(cell).lower() for row in rows for cell in row.cells}
    has_ticks = not cells.isdisjoint(TICKS)
    has_denials = any(meanings.get(cell) is False for cell in cells - {"0", "none"})
    return {"x": False, **meanings} if has_ticks and not has_denials else meanings


def with_rings(meanings: Meanings, rows: Iterable[TableRow]) -> Meanings:
    """Adds the meaning of a ring, which may be a yes or a no.

    It is a yes in a table whose only other mark is a cross.
    """
    cells = {with_symbols(cell) for row in rows for cell in row.cells if not cell.isdecimal()}
    signs = {cell for cell in cells if len(cell) == 1 and not is_blank(cell)}
    unexplained_rings = {sign for sign in signs & _RINGS if sign.lower() not in meanings}
    is_pair = len(signs) == 2 and unexplained_rings and signs & _CROSSES
    if not is_pair or any(meanings.get(cell.lower()) is True for cell in cells):
        return meanings
    return {**{sign.lower(): sign in _RINGS for sign in signs}, **meanings}


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Yields each sign with the words that explain it."""
    symbols = SYMBOL.findall(text)
    gaps = SYMBOL.split(text)
    # As in `Supported: ●, unsupported: ○`. Taking the words after each would swap the two.
    lead = gaps[0][-_LONGEST_ENTRY:].rstrip()
    words_come_first = lead.endswith((":", "=", "(")) and _support_in(gaps[-1][:_LONGEST_ENTRY]) is None
    if words_come_first and _support_in(lead[:-1]) is not None:
        for symbol, words in zip(symbols, gaps, strict=False):
            yield symbol, words[-_LONGEST_ENTRY:].strip(" ,;:=()")
    else:
        for symbol, words in zip(symbols, gaps[1:], strict=True):
            if not words.startswith(("*", "[^", " (")):  # which would explain the symbol with a footnote
                yield symbol, _LINKING_WORDS.sub("", words[:_LONGEST_ENTRY])
    for sign, words in _WORD_ENTRY.findall(text):
        if not SYMBOL.search(sign):
            yield "" if sign in _EMPTY_CELL else sign, words


def _support_in(words: str) -> Support:
    sentence = words.partition(". ")[0]
    if _PLAIN_YES.match(sentence):
        return True
    if _PARTIAL.search(sentence):
        return "partial"
    if _NO.search(sentence):
        return False
    return True if _YES.search(sentence) and not DOUBT.search(sentence) else None
