"""Reads a message: which line gives the cause, and what is left of it without its names and numbers."""

import re
from collections.abc import Iterable
from functools import lru_cache

from runners.common.crash_output import LAST_OUTPUT, cause_among, lines_without_frames

GAP = "…"  # stands for a name or a number

_LONGEST_READ = 8000
_LONGEST_LINE = 1000
_BACKTRACE = re.compile(r"^stack backtrace:", re.IGNORECASE | re.MULTILINE)
_PYTEST_MARK = "E   "
# What leads up to the cause on its line: the exception's class, a number in a chain, a place in the source.
_LEAD_IN = re.compile(
    r"^.*\b(Message|THROWN): "
    r"|^(> |Caused by: |\d+: |[\w.]*(Error|Exception|Fail): |what\(\): |\[\w+\]( : \w+)+ : )+"
)
_GTEST_OPENING = re.compile(r"(\S+\.\w+:[\d*]+|unknown file)(: Failure)?|Failed")  # the cause follows
_ONLY_A_SIGNAL = re.compile(r"(Segmentation fault|Aborted|Bus error|Illegal instruction|SIG[A-Z]+)\W*$")
_CHAIN_LINK = re.compile(r" +\d+: ")
_SOURCE = re.compile(
    r"(?<!\S)/?([\w.+-]+/)+[\w.+-]+:\d+\S*( [^()]{0,200}::[^()]{0,200}\([^()]*\)( const)?)? ?"
)
_PARTICULAR = (
    r"(?<!\w)'[^' ]*'|\"[^\" ]*\"|`[^` ]*`|(?<=name: )\S+"  # a name
    r"|\[[^\[\]]*\]|\{[^{}]*\}|\([\d, ?-]+\)"  # a shape or a list
    r"|(?<!\S)/\S+"  # a path
    r"|(?<!\w)-?\w*\d(?:[\w.,+-]*\w)?"  # a number, or a word with one in it, as most types are
    r"|\b(?i:bool|boolean|string|float|double|half|nan|inf|true|false)\b"
)
_WANTS_A_CONSTANT = re.compile(
    r"\b(must be|to be|as|is|not|expects?) (an? )?(const|constants?)\b|\bnon-constant\b"
    r"|\b(must be|to be) (an? )?(known|determined)\b|\binput is variable",
    re.IGNORECASE,
)
_REFUSAL_WORDS = re.compile(
    r"\bunimplemented\b|\bnot ?(yet |currently )?implemented|\bunsupported\b(?! operand)"
    r"|(\bnot|n't) (yet |currently )?support(ed)?\b|\bonly supports?\b"
    r"|\b(unknown|unrecogni[sz]ed) (\w+[ .]){0,2}(op|operator|\w*type)\b|\bno (kernel|implementation)\b"
    rf"|{_WANTS_A_CONSTANT.pattern}",
    re.IGNORECASE,
)
_TYPE_LIKE = re.compile(r"(?i:[a-z]{1,6}\d{1,3}|bool|string)")
_TYPES_IN_A_GAP = 3


@lru_cache(maxsize=4096)
def cause_in_error(message: str, op: str | None) -> str:
    """Returns the one line of an error's message that says most about its cause."""
    text = _BACKTRACE.split(message[:_LONGEST_READ], maxsplit=1)[0]
    # "Unimplemented(Det)" says all, whatever went wrong because of it.
    lacking = re.search(rf"(?i:unimplemented|unsupported)\W{{1,2}}{re.escape(op)}\b\W?", text) if op else None
    if lacking:
        return lacking[0].strip()
    lines = [line for line in _innermost_error(text) if not _GTEST_OPENING.fullmatch(line.strip())]
    # A line that ends in a colon, or in a list of shapes, only introduces the next.
    telling = [line for line in lines if not line.rstrip().endswith((":", "}"))] or lines
    if telling and not _has_words(telling[0]):
        return _tidied(" ".join(lines), op)  # a bare value says nothing without the lines around it
    return _tidied(telling[0], op) if telling else ""


def cause_in_crash(message: str) -> str:
    """Returns the line in which a dying process gave its cause, or "" if it gave none but the signal."""
    lines = cause_among(lines_without_frames(message[:_LONGEST_READ].split(LAST_OUTPUT, 1)[-1]))
    return _tidied(lines[-1], None) if lines and not _ONLY_A_SIGNAL.search(lines[-1]) else ""


def _innermost_error(text: str) -> list[str]:
    """Returns the lines about the error itself, without the test's source or the errors that wrap it."""
    lines = lines_without_frames(text)
    if from_pytest := [line.removeprefix(_PYTEST_MARK) for line in lines if line.startswith(_PYTEST_MARK)]:
        return from_pytest
    if text.startswith("Traceback"):  # Python
        return [line for line in lines if not line.startswith(" ")][-1:]
    if "\nCaused by:\n" in text:  # Rust
        chain = text.rpartition("\nCaused by:\n")[2].splitlines()
        return list(filter(_CHAIN_LINK.match, chain))[-1:] or chain
    from_java = [line for line in lines if line.startswith("Caused by: ")]
    return from_java[-1:] or lines


@lru_cache(maxsize=4096)
def template_of(line: str, op: str | None) -> str:
    """Returns the line with a gap in place of each name and number."""
    return _particulars(line, op).sub(GAP, line)


def common_wording(lines: Iterable[tuple[str, str | None]]) -> str:
    """Merges lines of one template, each with its op. Only what differs among them becomes a gap."""
    pieces = [_particulars(line, op).split(line) for line, op in set(lines)]
    wording = "".join(_one_of(set(alike)) for alike in zip(*pieces, strict=False))
    return re.sub(f"{GAP}+", GAP, wording)


def refusal_words_in(line: str) -> str:
    found = _REFUSAL_WORDS.search(line)
    return found[0] if found else ""


def wants_a_constant(line: str) -> bool:
    return bool(_WANTS_A_CONSTANT.search(line))


def _one_of(pieces: set[str]) -> str:
    """Returns the piece if all are the same, a few types as in "F16/F64", or else a gap."""
    if len(pieces) == 1 or (len(pieces) <= _TYPES_IN_A_GAP and all(map(_TYPE_LIKE.fullmatch, pieces))):
        return "/".join(sorted(pieces))
    return GAP


def _tidied(line: str, op: str | None) -> str:
    """Drops what leads up to the cause, unless only a name would be left, as of `KeyError: 'alpha'`."""
    line = " ".join(line[:_LONGEST_LINE].replace("\0", "␀").split())
    rest = _SOURCE.sub("", _LEAD_IN.sub("", line)).rstrip(". ")
    return rest if _has_words(template_of(rest, op)) else line


def _has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def _particulars(line: str, op: str | None) -> re.Pattern[str]:
    own_name = rf"\b{re.escape(op)}(?:-\d+)?\b|" if op and op in line else ""
    return re.compile(f"({own_name}{_PARTICULAR})")
