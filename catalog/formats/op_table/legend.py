"""What a file says its own marks mean, as in `✅: partially supported`."""

import re
from collections.abc import Iterable, Iterator

from catalog.formats.op_table.marks import MARKS, SYMBOL, TICKS, Meanings, Support, with_symbols
from catalog.formats.op_table.words import DOUBT
from catalog.formats.tables import Prose, Row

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
_YES = re.compile(r"\b(?:supported|implemented)\b|^支持")
_EMPTY_CELL = ("empty", "blank", "empty cell", "blank cell")
_LONGEST_ENTRY = 100


def legend_in(prose: Iterable[Prose]) -> Meanings:
    """Returns the usual meanings with the file's own. A legend cannot turn a usual yes into a no, or back."""
    own: dict[str, Support] = {}
    for paragraph in prose:
        for sign, words in _entries(with_symbols(paragraph.text).lower()):
            usual, meant = MARKS.get(sign), _support_in(words)
            may_differ = usual is None or (SYMBOL.match(sign) and "partial" in (usual, meant))
            if meant is not None and (may_differ or usual == meant):
                own.setdefault(sign, meant)
    return {**MARKS, **own}


def with_crosses(meanings: Meanings, rows: Iterable[Row]) -> Meanings:
    """An `x` may be a yes or a no. It is a no in a table that has ticks, and no other way to say no."""
    cells = {with_symbols(cell).lower() for row in rows for cell in row.cells}
    has_ticks = not cells.isdisjoint(TICKS)
    has_denials = any(meanings.get(cell) is False for cell in cells - {"0", "none"})
    return {"x": False, **meanings} if has_ticks and not has_denials else meanings


def _entries(text: str) -> Iterator[tuple[str, str]]:
    symbols = list(SYMBOL.finditer(text))
    ends = [*(symbol.start() for symbol in symbols[1:]), len(text)]
    for symbol, end in zip(symbols, ends, strict=False):
        words = text[symbol.end() : end][:_LONGEST_ENTRY]
        if not words.startswith(("*", "[^", " (")):  # which would explain the symbol with a footnote
            yield symbol[0], _LINKING_WORDS.sub("", words)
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
