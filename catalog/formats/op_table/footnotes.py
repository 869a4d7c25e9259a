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
    rf"(?:[-*+] )?(?:note )?({_REFERENCE.pattern}|\d{{1,2}}(?=[.):] ))([.):]?) *(\S.*)", re.I
)
_EMPHASIS = re.compile(r"([*_]{1,2})([^*_](?:[^*]*[^*_])?)\1")


def without_footnotes(cell: str) -> str:
    return _REFERENCE.sub("", unemphasised(cell)).strip()


def unemphasised(cell: str) -> str:
    emphasis = _EMPHASIS.fullmatch(cell)
    return emphasis[2] if emphasis else cell


def _label(reference: str) -> str:
    return reference.strip("[]()^").translate(_TO_DIGITS)


class Footnotes:
    def __init__(self, prose: Iterable[Prose]) -> None:
        self._by_label: dict[str, list[Prose]] = defaultdict(list)
        self._named: dict[str, str] = {}  # those written as `*: text`, which may stand above the table too
        for paragraph in sorted(prose):
            if found := _FOOTNOTE.fullmatch(paragraph.text):
                self._by_label[_label(found[1])].append(Prose(paragraph.line, found[3]))
                if found[2] == ":":
                    self._named[_label(found[1])] = found[3]

    def of(self, cell: str, line: int) -> list[str]:
        """The text of each footnote that the cell refers to: the first of its label below the line."""
        labels = dict.fromkeys(map(_label, _REFERENCE.findall(unemphasised(cell))))
        return [self._text(label, line) for label in labels]

    def _text(self, label: str, line: int) -> str:
        candidates = self._by_label.get(label, [])
        below = bisect_left(candidates, line, key=lambda footnote: footnote.line)
        if below < len(candidates):
            return candidates[below].text
        return self._named.get(label, f"See the table's footnote {label}.")
