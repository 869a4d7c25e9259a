"""What a mark of support says. One that could mean two things raises ValueError."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from catalog.formats.markup import IMAGE
from catalog.formats.op_table.footnotes import without_footnotes
from catalog.formats.op_table.words import DENIAL, NOT_YET, is_harmless

Support = bool | Literal["partial"] | None  # None: the table does not say
Meanings = Mapping[str, Support]

TICKS = "✅✔✓☑√🗸"
_SPELLINGS: Mapping[Support, str] = {
    True: "y|yes|true|1|supported|implemented|full|ok|done|fully supported|full support|complete|available"
    f"|native|[x]|是|支持|🟢|💚|{'|'.join(TICKS)}",
    False: "n|no|false|0|none|not yet|planned|todo|missing|help wanted|not started|not planned|coming soon"
    "|[ ]|否|❌|✗|✘|✖|✕|×|❎|🔴|🚫|⛔|💔|☐",
    "partial": "partial|partially|partly|limited|partially supported|partial support|partially implemented"
    "|constrained|restricted|部分支持|🟡|⚠|◐|💛",
    None: "|-|--|–|—|/|?|❔|❓|n/a|na|unknown|untested|not tested",
}
MARKS: Meanings = {mark: support for support, marks in _SPELLINGS.items() for mark in marks.split("|")}
SYMBOL = re.compile("[×√\u25a0-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff]|:[a-z][a-z_+-]{0,40}:")
_SHORTCODES = {
    ":white_check_mark:": "✅",
    ":heavy_check_mark:": "✔",
    ":ballot_box_with_check:": "☑",
    ":x:": "❌",
    ":heavy_multiplication_x:": "✖",
    ":negative_squared_cross_mark:": "❎",
    ":no_entry:": "⛔",
    ":no_entry_sign:": "🚫",
    ":warning:": "⚠",
    ":question:": "❓",
    ":construction:": "🚧",
    ":green_circle:": "🟢",
    ":yellow_circle:": "🟡",
    ":red_circle:": "🔴",
    ":green_heart:": "💚",
    ":yellow_heart:": "💛",
    ":broken_heart:": "💔",
}
_REMARK_START = re.compile(r"[(,;:.\n]| [-–—] | (?=(?:only|for|with|without|if|when|except|but|via|since)\b)")
_PLANNED = re.compile(r"planned (?:in|for) [\w .]{1,40}")
_SCORE = re.compile(r"(\d{1,9})/(\d{1,9})")  # which our own tables give
_NARROWS_A_DENIAL = re.compile(
    r"\b(?:except|only|but|unless|for|with|without|if|when|on|yes|partial\w*)\b|\d", re.IGNORECASE
)
_PLAIN_VERDICT = re.compile(r"yes|partial|(?:fully |partially )?(?:supported|implemented)", re.IGNORECASE)
_LIKE_A_MARK = re.compile(r"(?:x|o|\+|yes|no|wip|tbd|soon|in progress|not yet)(?: .*)?")


class Mark(NamedTuple):
    """What a cell says of support, with any remark after it."""

    support: Support
    remark: str = ""


def with_symbols(text: str) -> str:
    """Spells `:x:` and the like as the symbols that they stand for."""
    return SYMBOL.sub(lambda found: _SHORTCODES.get(found[0], found[0]), text).replace("\ufe0f", "")


def mark_in(cell: str, meanings: Meanings = MARKS) -> Mark:
    """Reads a cell's mark. A remark after a yes, as in `yes (2-D only)`, makes it partial."""
    text = with_symbols(without_footnotes(cell)).strip()
    is_only_a_footnote = bool(cell) and not text
    mark = None if is_only_a_footnote else _mark_or_none(text, meanings)
    if mark is None:
        raise ValueError(
            "could mean either. Write yes, no or partial, "
            "or explain it above the table, as in `WIP: not supported`."
        )
    return mark


def _mark_or_none(text: str, meanings: Meanings) -> Mark | None:
    if _is_known(text, meanings):
        return Mark(_meaning(text, meanings))
    end = _end_of_mark(text)
    if not end:
        return None
    remark = " ".join(text[end:].split()).lstrip(",;:.-–— ")
    if remark.startswith("(") and remark.endswith(")"):
        remark = remark[1:-1]
    return _with_remark(_meaning(text[:end], meanings), remark, meanings)


def _end_of_mark(text: str) -> int:
    """Returns where a mark ends and its remark begins, or 0 if nothing tells."""
    if symbol := SYMBOL.match(text):
        return symbol.end()
    remark = _REMARK_START.search(text)
    return remark.start() if remark else 0


def _with_remark(support: Support, remark: str, meanings: Meanings) -> Mark | None:
    """Returns what a mark and its remark say together, or None if they do not go together."""
    if score := _SCORE.fullmatch(remark):
        return Mark(support) if support in (_scored(score[1], score[2]), "partial") else None
    if remark and _is_known(remark, meanings):
        in_words = _meaning(remark, meanings)
        if support == in_words or (support in (None, "partial") and in_words is False):
            return Mark(in_words)
        return Mark("partial") if support is not False and "partial" in (support, in_words) else None
    if support == "partial":
        return Mark(support, remark)
    if support is None or SYMBOL.search(remark):
        return None
    if support is False:
        return None if _NARROWS_A_DENIAL.search(remark) else Mark(False, remark)
    if NOT_YET.match(remark):
        return None
    return Mark(True if not remark or is_harmless(remark) else "partial", remark)


def _scored(passed: str, total: str) -> Support:
    if passed == "0":
        return False
    return True if passed == total else "partial"


def _key(text: str) -> str:
    return " ".join(text.lower().split())


def _is_known(text: str, meanings: Meanings) -> bool:
    return _key(text) in meanings or _meaning(text, meanings) is False


def _meaning(text: str, meanings: Meanings) -> Support:
    key = _key(text)
    return False if DENIAL.fullmatch(key) or _PLANNED.fullmatch(key) else meanings.get(key)


def least(supports: Sequence[Support]) -> Support:
    """Returns the support of steps that must all work."""
    return next((worst for worst in (False, None, "partial") if worst in supports), True)


def is_blank(cell: str) -> bool:
    return MARKS.get(cell.lower(), "") is None


def says_no(cell: str) -> bool:
    """True if a cell that is meant for versions or types holds a no."""
    try:
        return cell != "0" and mark_in(cell).support is False
    except ValueError:
        return False


def are_marks(cells: Sequence[str]) -> bool:
    """True if a column gives verdicts, readable or not, which passing it over would lose."""
    return are_mostly_marks(cells) or any(
        SYMBOL.match(cell) or DENIAL.fullmatch(cell) or _PLAIN_VERDICT.fullmatch(cell) for cell in cells
    )


def are_mostly_marks(cells: Sequence[str]) -> bool:
    filled = [with_symbols(cell).lower() for cell in cells if not is_blank(cell)]
    if filled and set(filled) <= {"0", "1"}:
        return True
    words = (without_footnotes(cell).partition("(")[0].strip() for cell in filled if not cell.isdecimal())
    verdicts = [
        word
        for word in words
        if word and (word in MARKS or word == IMAGE or DENIAL.match(word) or _LIKE_A_MARK.fullmatch(word))
    ]
    return 2 * len(verdicts) >= len(filled) > 0
