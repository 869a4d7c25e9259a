"""What the cells of a hand-kept op table say: a mark of support, versions, or types."""

import re
from collections.abc import Iterator
from typing import Literal

from catalog.rules.dtypes import numpy_spelling

Support = bool | Literal["partial"] | None  # None: the table does not say
Span = tuple[int | None, int | None]

MARKS: dict[str, Support] = {
    **dict.fromkeys(
        ("y", "yes", "true", "1", "supported", "full", "ok", "done", "✅", "✔", "✓", "☑", "🟢"), True
    ),
    **dict.fromkeys(
        ("n", "no", "false", "0", "unsupported", "not supported", "none", "❌", "✗", "✘", "✖", "🔴"), False
    ),
    **dict.fromkeys(("partial", "partially", "partly", "limited", "🟡", "⚠", "◐", "🚧"), "partial"),
    **dict.fromkeys(("", "-", "–", "—", "?", "❔", "❓", "n/a", "unknown", "untested"), None),
}
_SHORTCODES = {":white_check_mark:": "✅", ":heavy_check_mark:": "✔", ":x:": "❌", ":warning:": "⚠"}
_REMARK = re.compile(
    r"\s*(\(.*\)|\[\^.*\]|\*+|\d+/\d+)$"
)  # a footnote, or the score that our own tables give
_RANGE = re.compile(r"(\d{1,9})\s*(?:(\+)|(?:-|–|to|\.\.)\s*(\d{1,9}|\*|latest))?|>=\s*(\d{1,9})")


def mark_in(cell: str) -> str:
    """A key of MARKS, if the cell is a mark at all."""
    word = _REMARK.sub("", cell.replace("\ufe0f", "")).strip().lower()
    return _SHORTCODES.get(word, word)


def spans_in(cell: str, *, are_starts: bool) -> Iterator[tuple[str | None, Span]]:
    """From `7-12, 13+` or `ai.onnx(6+); com.microsoft(1)`, each with its domain if it names one."""
    text = re.sub(r"\[(\d+),\s*(\d+)\]", r"\1-\2", cell.lower())
    for domain, ranges in re.findall(r"([\w.]+)\s*\(([^()]*)\)", text) or [(None, text)]:
        for each in filter(None, map(str.strip, re.split(r"[,;\n]", ranges))):
            if not (found := _RANGE.fullmatch(each)):
                raise ValueError(f"{each[:50]!r} is not a version or a range, such as 13, 7-12 or 13+.")
            first, last = int(found[1] or found[4]), found[3] or ""
            is_open = bool(found[2] or found[4]) or (not last.isdecimal() and (bool(last) or are_starts))
            if last.isdecimal() and int(last) < first:
                raise ValueError(f"{each!r} ends before it begins.")
            yield domain, (first, None if is_open else int(last or first))


def types_in(cell: str) -> list[str] | None:
    words = [word for word in re.split(r"[\s,;/|]+", cell) if word not in MARKS]
    return (
        None
        if not words or words[0].lower() in ("all", "any")
        else list(dict.fromkeys(map(numpy_spelling, words)))
    )
