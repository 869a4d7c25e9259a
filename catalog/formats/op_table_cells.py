"""What the cells of a hand-kept op table say. One that could mean two things raises ValueError."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from catalog.formats.imported import DomainNames
from catalog.formats.tables import IMAGE
from catalog.formats.type_words import TYPE_WORD, type_spelt
from runners.dtypes import canonical_dtype

Support = bool | Literal["partial"] | None  # None: the table does not say
Span = tuple[int | None, int | None]

DENIAL = re.compile(
    r"(?:currently )?(?:un|not (?:yet |currently )?)(?:supported|implemented|available)(?: yet)?",
    re.IGNORECASE,
)
# Words after which being listed may not mean being supported.
DOUBT = re.compile(
    r"\b(?:un(?:supported|implemented|available|tested)|not?|non|cannot|missing|planned|to.?do|wip|roadmap|future"
    r"|in progress|upcoming|coming soon|removed|dropped|disabled|excluded?|except|without|broken|failing"
    r"|fall(?:s? ?)back|partial(?:ly)?|(?:black|block|deny|wish) ?list)\b|n['’]t\b|❌",
    re.IGNORECASE,
)
MARKS: dict[str, Support] = {
    **dict.fromkeys(("y", "yes", "true", "1", "supported", "implemented", "full", "ok", "done"), True),
    **dict.fromkeys("✅✔✓☑🟢", True),
    **dict.fromkeys(("n", "no", "false", "0", "none", "not yet", "planned", *"❌✗✘✖🔴"), False),
    **dict.fromkeys(("partial", "partially", "partly", "limited", "partially supported", *"🟡⚠◐"), "partial"),
    **dict.fromkeys(("", "-", "–", "—", "?", "❔", "❓", "n/a", "unknown", "untested"), None),
}
_SHORTCODES = {":white_check_mark:": "✅", ":heavy_check_mark:": "✔", ":x:": "❌", ":warning:": "⚠"}
_FOOTNOTE = re.compile(r"\[\^[^\[\]]*\]|\(\d{1,2}\)|[*†‡\ufe0f]")
_SCORE = re.compile(r"(\d{1,9})/(\d{1,9})")  # which our own tables give
_LIKE_A_MARK = re.compile(r"(?:x|o|\+|yes|no|wip|todo|tbd|soon|in progress|not yet)(?: .*)?|\[[x ]\]|:\w+:")
_SYMBOL = re.compile("[×\u25a0-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff]")
_RANGE = re.compile(r"(\d{1,9}) ?(?:(\+)|(?:-|–|to|\.\.) ?(\d{1,9}|\*|latest))?|(?:>=|≥) ?(\d{1,9})")
_OF_A_DOMAIN = re.compile(r"(?<![\w.])([a-z][\w.]*) ?\(([^()]*)\)")
_ALL_BUT = re.compile(r"(?:all|any)(?: types?)?(?:,? (?:except(?: for)?|but) (.+))?", re.IGNORECASE)


class Types(NamedTuple):
    only: list[str] | None = None  # None: every type
    but: list[str] | None = None


def mark_in(cell: str) -> Support:
    """Words may follow a mark if they cannot change what it says, as `yes (fp32 only)` would."""
    text = " ".join(_FOOTNOTE.sub("", cell).lower().split())
    if not text and cell:
        raise ValueError("could mean either. Write yes, no or partial.")
    for code, symbol in _SHORTCODES.items():
        text = text.replace(code, symbol)
    if DENIAL.fullmatch(text):
        return False
    if text in MARKS:
        return MARKS[text]
    first, rest = (text[0], text[1:]) if _SYMBOL.match(text) else text.partition("(")[::2]
    mark, rest = False if DENIAL.fullmatch(first.strip()) else MARKS.get(first.strip()), rest.strip(" ()")
    if score := _SCORE.fullmatch(rest):
        agrees = mark == (score[1] != "0" and (score[1] == score[2] or "partial"))
    else:
        agrees = mark == (False if DENIAL.fullmatch(rest) else MARKS.get(rest))
    if mark is not None and (agrees or mark == "partial"):
        return mark
    raise ValueError("could mean either. Write yes, no or partial, and any limits in a column of their own.")


def is_blank(cell: str) -> bool:
    return MARKS.get(cell.lower(), "") is None


def says_no(cell: str) -> bool:
    """Of a cell that is meant for versions or types."""
    try:
        return cell != "0" and mark_in(cell) is False
    except ValueError:
        return False


def are_marks(cells: list[str]) -> bool:
    """Whether a column gives verdicts, readable or not, which passing it over would lose."""
    filled = [cell.lower() for cell in cells if not is_blank(cell)]
    if filled and set(filled) <= {"0", "1"}:
        return True
    words = (_FOOTNOTE.sub("", cell).partition("(")[0].strip() for cell in filled if not cell.isdecimal())
    verdicts = sum(
        bool(word)
        and bool(word in MARKS or word == IMAGE or DENIAL.match(word) or _LIKE_A_MARK.fullmatch(word))
        for word in words
    )
    return 2 * verdicts >= len(filled) > 0 or any(
        _SYMBOL.match(cell) or DENIAL.fullmatch(cell) for cell in filled
    )


def ops_in(cell: str, names: DomainNames) -> list[str]:
    if op := names.op_spelt(cell):
        return [op]
    if "~~" in cell:
        raise ValueError("is struck out. Remove the row, or mark it no.")
    if DENIAL.search(cell) or cell.lower() in ("planned", "missing", "todo"):
        raise ValueError("is no op. Say what is unsupported in a column Supported.")
    bare = _FOOTNOTE.sub("", cell).strip()
    listed = [each.strip() for each in re.split(r"[,/\n]", bare)]
    if all(map(names.op_spelt, listed)):
        return [names.op_spelt(each) or each for each in listed]
    if "\n" in cell or (names.curated and re.search(r"[,*]", cell)):
        raise ValueError("could be several ops. Give each a row.")
    return [cell]


def spans_in(cell: str, bound: Literal["first", "last"] | None) -> Iterator[tuple[str | None, Span]]:
    """From `7-12, 13+` or `ai.onnx(6+); com.microsoft(1)`, each with its domain if it names one.

    `bound` says which end of a range a lone number is.
    """
    text = " ".join(cell.lower().replace("\n", ";").split())
    text = re.sub(r"\[(\d{1,9}), ?(\d{1,9})\]", r"\1-\2", text)
    for domain, ranges in [*_OF_A_DOMAIN.findall(text), (None, _OF_A_DOMAIN.sub(";", text))]:
        if domain and DOUBT.fullmatch(domain):
            raise ValueError("is not a version or a range. List those that are supported, as in 7-12, 14+.")
        for each in filter(None, map(str.strip, re.split(r"[,;]", ranges))):
            if not (found := _RANGE.fullmatch(each)):
                raise ValueError("is not a version or a range, such as 13, 7-12 or 13+.")
            first, last = int(found[1] or found[4]), found[3] or ""
            if last.isdecimal() and int(last) < first:
                raise ValueError("ends before it begins.")
            if each.isdecimal():
                yield domain, (None if bound == "last" else first, None if bound == "first" else first)
            else:
                yield domain, (first, int(last) if last.isdecimal() else None)


def types_in(cell: str, names: DomainNames) -> Types:
    if is_blank(cell):
        return Types()
    if every := _ALL_BUT.fullmatch(" ".join(cell.split())):
        return Types(but=_listed_types(every[1], names) if every[1] else None)
    return Types(only=_listed_types(cell, names))


def _listed_types(text: str, names: DomainNames) -> list[str]:
    def is_type(word: str) -> bool:
        name = canonical_dtype(word)
        if TYPE_WORD.fullmatch(name) or name in map(str.lower, names.dtypes):
            return True
        # A type of the team's own is taken on trust if it has a width, as q4_0 does and prose does not.
        return bool(re.fullmatch(r"[a-z]\w*", name) and re.search(r"\d", name))

    words = re.split(r"[\s,;/|]+", _FOOTNOTE.sub("", text).rstrip("."))
    words = [word for word in words if word.lower() not in ("", "and", "or", "only")]
    if stray := next((word for word in words if not is_type(word)), "" if words else text):
        raise ValueError(
            f"is no list of types, because of {stray[:50]!r}. Write FP32, int8 or all except FP16; "
            "if the column is about something else, rename it."
        )
    return list(dict.fromkeys(map(type_spelt, words)))
