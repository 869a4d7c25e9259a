import re
from collections.abc import Iterable, Sequence

_PLAIN = re.compile(r"[A-Za-z0-9]+([ _-][A-Za-z0-9]+)*")
_PLAIN_WORD = re.compile(r"[(“'\"]*([A-Za-z0-9…]+([_,'’-][A-Za-z0-9]+|\.[0-9]+)*|=|`\w+`)[)”'\".,:;]*")
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def text(value: str, longest: int = 1000) -> str:
    """As code unless it is plain, so that it makes no link, mention, image or new cell."""
    line = _UNSEEN.sub(" ", value).strip()
    line = line if len(line) <= longest else f"{line[:longest]}…"
    if not line or _PLAIN.fullmatch(line):
        return line
    fence = "`" * (_longest_ticks(line) + 1)
    padding = " " * ("`" in line)
    return f"{fence}{padding}{line}{padding}{fence}".replace("|", "\\|")


def prose(sentence: str) -> str:
    """Like `text`, word by word, so that a sentence stays one."""
    words = _UNSEEN.sub(" ", sentence).split()
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else text(word) for word in words)


def block(content: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(content) + 1)
    return f"{fence}{language}\n{content}\n{fence}"


def _longest_ticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
