"""The references to footnotes in a cell, and the footnotes' texts."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from catalog.formats.tables import Prose

_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TO_DIGITS = str.maketrans(_RAISED_DIGITS, "0123456789")
_REFERENCE = re.compile(
    rf"\[\^[^\[\]]{{1,40}}\]|\[\d{{1,2}}\]|\((?:\d{{1,2}}|\*{{1,3}})\)|\*{{1,3}}|[†‡]|[{_RAISED_DIGITS}]{{1,2}}"
)
_FOOTNOTE = re.compile(
    rf"(?:[-*+] )?(?:note )?({_REFERENCE.pattern}|\d{{1,2}}(?=[.):] ))([.):]?) *(\S.*)", re.IGNORECASE
)
# As in `- Conv: 2-D only` and `Sin and Cos are only supported in fp32`
_ABOUT_OPS = re.compile(
    r"(?:[-*+] |\d{1,3}[.)] )?(\w{1,100}(?:(?:, and |, | and )\w{1,100}){0,20})"
    r"(?:: (\S.*)| (?:currently )?(?:(?:is|are|does|do) (?:\w+ ){0,2}support|(?:only )?supports).*)"
)
_MOST_NOTES_ON_AN_OP = 10
_EMPHASIS = re.compile(r"([*_]{1,2})([^*_](?:[^*]*[^*_])?)\1")


def without_footnotes(cell: str) -> str:
    return _REFERENCE.sub("", unemphasised(cell)).strip()


def unemphasised(cell: str) -> str:
    emphasis = _EMPHASIS.fullmatch(cell)
    return emphasis[2] if emphasis else cell


def _label(reference: str) -> str:
    return reference.strip("[]()^").translate(_TO_DIGITS)


class Footnotes:
    """A file's footnotes. Each is kept under its sign as written, such as `(1)`, and under the bare label."""

    def __init__(self, prose: Iterable[Prose], header_lines: Iterable[int]) -> None:
        self._header_lines = sorted(header_lines)
        self._by_op: dict[tuple[int, str], list[str]] = defaultdict(list)  # with the number of tables above
        self._below: dict[str, list[Prose]] = defaultdict(list)
        self._anywhere: dict[str, str] = {}  # those written as `*: text`, which may stand above the table too
        for paragraph in sorted(prose):
            if about := _ABOUT_OPS.fullmatch(paragraph.text):
                note = about[2] or paragraph.text[about.start(1) :]
                for op in re.split(", and |, | and ", about[1]):
                    self._by_op[self._tables_above(paragraph.line), op].append(note)
            if found := _FOOTNOTE.fullmatch(paragraph.text):
                sign, punctuation, text = found.groups()
                for key in _keys(sign):
                    self._below[key].append(Prose(paragraph.line, text))
                    if punctuation == ":":
                        self._anywhere[key] = text

    def of(self, cell: str, line: int) -> list[str]:
        """Returns the footnote for each sign in the cell: the first with that sign below the line."""
        signs = dict.fromkeys(_REFERENCE.findall(unemphasised(cell)))
        return [self._text(sign, line) for sign in signs]

    def about(self, op: str, line: int) -> str:
        """Returns the notes such as `- Conv: 2-D only` between the line's table and the next."""
        return "\n".join(self._by_op.get((self._tables_above(line), op), [])[:_MOST_NOTES_ON_AN_OP])

    def _tables_above(self, line: int) -> int:
        return bisect_left(self._header_lines, line)

    def _text(self, sign: str, line: int) -> str:
        for key in _keys(sign):
            candidates = self._below.get(key, [])
            first = bisect_left(candidates, line, key=lambda footnote: footnote.line)
            if first < len(candidates):
                return candidates[first].text
            if key in self._anywhere:
                return self._anywhere[key]
        return f"See the table's footnote {_label(sign)}."


def _keys(sign: str) -> tuple[str, str]:
    return sign, f"label {_label(sign)}"
