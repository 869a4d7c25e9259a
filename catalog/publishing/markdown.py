"""Writes Markdown in which a user's text stays text."""

import re
from collections.abc import Iterable, Sequence

_PLAIN = re.compile(r"[A-Za-z0-9]+([ _-][A-Za-z0-9]+)*")
_PLAIN_WORD = re.compile(
    r"[(“'\"]*([A-Za-z0-9…]+([_,'’-][A-Za-z0-9]+|\.[0-9]+)*(\(s\))?|=|[0-9]+\+|`\w+`)[)”'\".,:;]*"
)
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def text(value: str, longest: int = 1000) -> str:
    """Returns the value on one line.

    It becomes code unless it is plain, so that it makes no link, mention or image.
    """
    line = _UNSEEN.sub(" ", value).strip()
    if len(line) > longest:
        line = f"{line[:longest]}…"
    if not line or _PLAIN.fullmatch(line):
        return line
    fence = "`" * (_longest_ticks(line) + 1)
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def prose(sentence: str) -> str:
    """Escapes like `text`, but only the stretch from the first odd word to the last becomes code."""
    words = _UNSEEN.sub(" ", sentence).split()
    odd = [index for index, word in enumerate(words) if not _PLAIN_WORD.fullmatch(word)]
    if not odd:
        return " ".join(words)
    start, end = odd[0], odd[-1] + 1
    return " ".join([*words[:start], text(" ".join(words[start:end]), longest=10_000), *words[end:]])


def block(content: str, language: str = "") -> str:
    """Returns a fenced block that its content cannot close."""
    fence = "`" * max(3, _longest_ticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def _longest_ticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join(map(line, (header, ["---"] * len(header), *rows)))
