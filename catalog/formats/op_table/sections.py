"""What the titles above a table say of its rows."""

import re

from catalog.formats.op_table.marks import Support
from catalog.formats.op_table.names import DOMAIN_NAME
from catalog.formats.op_table.words import DENIAL, DOUBT, OPS, SUPPORT, sentences
from catalog.formats.tables import TableRow

_OF_OPS = rf"(?: (?:onnx )?{OPS})?:?"
_DENIALS = re.compile(rf"(?:[\d.]+ )?(?:(?:onnx )?{OPS} )?(?:{DENIAL.pattern}){_OF_OPS}", re.IGNORECASE)
_IN_PART = re.compile(rf"(?:[\d.]+ )?partial(?:ly)? (?:support(?:ed)?|implemented){_OF_OPS}", re.IGNORECASE)
_OF_OTHER_OPS = re.compile(r"not (?:listed|in th|shown|mentioned)|unlisted|\bother\b|\belse\b", re.IGNORECASE)
_OF_THE_TABLE = re.compile(r"\b(?:following|below|these|here|this (?:table|list)|listed)\b|:$", re.IGNORECASE)
_ASIDE = re.compile(r"(?:do not|don.t) (?:edit|modify|change)|not? \w+ by hand", re.IGNORECASE)
_WORDS_OF_A_TITLE = 8


def domain_above(header: TableRow) -> str | None:
    """Returns the domain that the nearest heading names, as in `## com.microsoft`."""
    named = (set(DOMAIN_NAME.findall(title)) for title in reversed(header.titles) if title.startswith("#"))
    return next((domains.pop() for domains in named if len(domains) == 1), None)


def speaks_of_support(header: TableRow) -> bool:
    return any(SUPPORT.search(text) for text in (*header.titles, *header.cells))


def listed_support(header: TableRow, op_heading: str) -> Support:
    """Returns what being listed means in a table without marks.

    Raises ValueError if a title leaves that in doubt.
    """
    doubt = ""
    for title in (op_heading.replace("_", " "), *reversed(header.titles)):
        words = title.strip("#*_ ")
        if _DENIALS.fullmatch(words) and (not doubt or DENIAL.search(doubt)):
            return False
        if _IN_PART.fullmatch(words) and not doubt:
            return "partial"
        doubt = doubt or _doubt_in(words, is_heading=title.startswith("#"))
        if title.startswith("#") and (doubt or words.lower().startswith("supported")):
            break
    if doubt:
        raise ValueError(
            f"under {doubt[:80]!r}, a listed op may not be supported. "
            "Add a column Supported, with yes, no or partial."
        )
    return True


def _doubt_in(title: str, *, is_heading: bool) -> str:
    """Returns a sentence of the title that casts doubt on the table, if one does.

    In a paragraph, only the sentences that may be about the table count.
    """
    for sentence in sentences(title):
        is_short = len(sentence.split()) <= _WORDS_OF_A_TITLE
        is_about_it = is_heading or is_short or _OF_THE_TABLE.search(sentence)
        if is_about_it and DOUBT.search(_ASIDE.sub("", sentence)) and not _OF_OTHER_OPS.search(sentence):
            return sentence
    return ""
