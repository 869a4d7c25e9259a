"""The versions or the types that a cell gives. One that could mean two things raises ValueError."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from catalog.formats.imported import DomainNames
from catalog.formats.op_table.footnotes import without_footnotes
from catalog.formats.op_table.marks import is_blank, says_no
from catalog.formats.op_table.problems import quoted
from catalog.formats.op_table.words import DOUBT
from catalog.formats.type_words import TYPE_WORD, type_spelt
from runners.common.dtypes import canonical_dtype

Span = tuple[int | None, int | None]
Bound = Literal["first", "last"] | None  # which end of a range a lone number is

_NUMBER = r"(\d{1,9})"
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[\^[^\[\]]{1,40}\]", ""),
        (r"\b(?:opsets?|versions?|v)[ _-]?(?=[\d>≥<≤])", ""),
        (rf"\[{_NUMBER}, ?{_NUMBER}\]", r"\1-\2"),
        (rf"(?:>=|≥|\bsince|\bfrom) ?{_NUMBER}\b(?! ?(?:-|to))", r"\1+"),
        (rf"\b{_NUMBER} (?:and|or) (?:above|later|higher|newer|up)", r"\1+"),
        (r"(?:<=|≤|\bup to) ?", "-"),
        (r" ?(?:–|~|-|\bto\b|\.\.) ?", "-"),
        (r"(?<=[\d+])(?: | ?/ ?)(?=\d)", ","),
    )
]
_RANGE = re.compile(rf"{_NUMBER} ?(?:\+|-(\d{{1,9}}|\*|latest|))?|-{_NUMBER}")
_OF_A_DOMAIN = re.compile(r"(?<![\w.])([a-z][\w.]*) ?\(([^()]*)\)")
_FIRST = re.compile(r"\b(?:since|min|minimum|from|first|lowest)\b")
_LAST = re.compile(r"\b(?:max|maximum|until|up to|last|latest|highest)\b")
_REMARKED = re.compile(r"([^()]+)(?<=\s)\(([^()]+)\)")
_FAMILY = re.compile(r"u?ints?|integers?|floats|short|long|byte|numeric", re.IGNORECASE)
_ALL_BUT = re.compile(r"(?:all|any)(?: types?)?(?:,? (?:except(?: for)?|but) (.+))?", re.IGNORECASE)


class Types(NamedTuple):
    """The types that a cell gives: only some, or all but some."""

    only: list[str] | None = None  # None: every type
    but: list[str] | None = None
    remark: str = ""


class UnclearType(ValueError):
    """A word that could be several types.

    Its message names the word and not the cell, so that a refusal lists each word once.
    """


def bound_of(heading: str) -> Bound:
    """Returns which end of a range a lone number is, under a heading such as Since or Max opset."""
    words = heading.lower().replace("_", " ")
    if _FIRST.search(words):
        return "first"
    return "last" if _LAST.search(words) else None


def spans_in(cell: str, bound: Bound = None) -> list[tuple[str | None, Span | None]]:
    """Reads `7-12, 13+` or `ai.onnx(6+); com.microsoft(1)`. Gives each range with any domain named."""
    if is_blank(cell) or says_no(cell) or cell.lower() in ("all", "any"):
        return [(None, None)]
    text = " ".join(cell.lower().replace("\n", ";").split())
    spans: list[tuple[str | None, Span | None]] = []
    for domain, ranges in [*_OF_A_DOMAIN.findall(text), (None, _OF_A_DOMAIN.sub(";", text))]:
        if domain and DOUBT.fullmatch(domain):
            raise ValueError("is not a version or a range. List those that are supported, as in 7-12, 14+.")
        spans += ((domain, span) for span in _ranges(ranges, bound))
    return spans


def _ranges(text: str, bound: Bound) -> Iterator[Span]:
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    for written in filter(None, map(str.strip, re.split(r"[,;]", text))):
        found = _RANGE.fullmatch(written)
        if not found:
            raise ValueError(
                "is not a version or a range. Write 13, 7-12 or 13+, and any remark under Notes."
            )
        if found[3]:
            yield None, int(found[3])
            continue
        first = int(found[1])
        last = int(found[2]) if (found[2] or "").isdecimal() else None
        if last is not None and last < first:
            raise ValueError("ends before it begins. Write the lower version first.")
        yield _lone_number(first, bound) if written.isdecimal() else (first, last)


def _lone_number(number: int, bound: Bound) -> Span:
    if bound == "first":
        return number, None
    if bound == "last":
        return None, number
    return number, number


def are_versions(cells: Sequence[str]) -> bool:
    """True if most of a column's filled cells are versions."""
    filled = [cell for cell in cells if not (is_blank(cell) or says_no(cell))]
    return 2 * sum(map(_is_versions, filled)) > len(filled)


def _is_versions(cell: str) -> bool:
    try:
        return bool(spans_in(cell))
    except ValueError:
        return False


def name_types(cells: Sequence[str]) -> bool:
    """True if any of a column's cells has the name of a common type."""
    return any(TYPE_WORD.fullmatch(word) for cell in cells for word in re.findall(r"\w+", cell))


def types_in(cell: str, names: DomainNames) -> Types:
    if is_blank(cell) or says_no(cell):
        return Types()
    if every := _ALL_BUT.fullmatch(" ".join(cell.split())):
        return Types(but=_listed_types(every[1], names) if every[1] else None)
    remarked = _REMARKED.fullmatch(without_footnotes(cell))
    if remarked and not name_types([remarked[2]]):
        return Types(only=_listed_types(remarked[1], names), remark=remarked[2].strip())
    return Types(only=_listed_types(cell, names))


def _listed_types(text: str, names: DomainNames) -> list[str]:
    def is_type(word: str) -> bool:
        name = canonical_dtype(word)
        if TYPE_WORD.fullmatch(name) or name in map(str.lower, names.dtypes):
            return True
        # A type of the team's own is taken on trust if it has a width, as q4_0 does and prose does not.
        return bool(re.fullmatch(r"[a-z]\w*", name) and re.search(r"\d", name))

    words = re.split(r"[\s,;/|、，]+", without_footnotes(text).rstrip("."))
    words = [word for word in words if word.lower() not in ("", "and", "or", "only")]
    stray = next((word for word in words if not is_type(word)), "" if words else text)
    if _FAMILY.fullmatch(stray):
        raise UnclearType(f"{quoted(stray)} could be several types. Name each, as in int32, int64.")
    if stray:
        raise ValueError(
            f"is no list of types, because of {quoted(stray)}. Write FP32, int8 or all except FP16, "
            "and any remark under Notes."
        )
    return list(dict.fromkeys(map(type_spelt, words)))
