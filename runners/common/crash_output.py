"""Finds the cause in what a dying process printed, among its chatter and its stack frames."""

import re

LAST_OUTPUT = "Its last output:"  # in a crash's message, before what the process printed

_TAIL_LENGTH = 1000
_CAUSE_LENGTH = 500
_FRAME = re.compile(
    r"\s+(at |in \S+, |File \"|@ +0x|\.\.\. \d+ more)"  # Rust and Java, our own, Python, glog
    r"|\s*(frame )?#\d+:? "  # gdb, the sanitizers and PyTorch
    r"|\s+\d+: +(0x[0-9a-f]+|\S*::|<|\S+$)"  # Rust
    r"|\s*(?i:(stack )?(back|stack ?)?trace(back)?\b.{0,30}:$)"
    r"|note: .*RUST_BACKTRACE|Extension modules: "
)
# The surer signs come first, since a log may use the word "fatal" for anything.
_SIGNS_OF_A_CAUSE = (
    re.compile(
        r"panicked at |^panic: |what\(\): |[Aa]ssertion .*failed|Check failed|Sanitizer: |^LLVM ERROR"
        r"|^(free|malloc|realloc)\(\): |^double free|^corrupted "
    ),
    re.compile(r"(?<![\w-])(?<!not )fatal\b", re.IGNORECASE),
)


def lines_without_frames(output: str) -> list[str]:
    """Returns the lines of an output that are neither stack frames nor empty."""
    return [line for line in output.splitlines() if line.strip() and not _FRAME.match(line)]


def cause_among(lines: list[str]) -> list[str]:
    """Returns the line that names a crash's cause, and the next line if that one ends in a colon.

    The list is empty if no line names a cause.
    """
    for sign in _SIGNS_OF_A_CAUSE:
        for index, line in enumerate(lines):
            if sign.search(line[:_CAUSE_LENGTH]):
                return lines[index : index + (2 if line.endswith(":") else 1)]
    return []


def abridged(output: str) -> str:
    """Returns a short output whole, and of a long one its cause and last lines, without the frames."""
    if len(output) <= _TAIL_LENGTH:
        return output.strip()
    lines = lines_without_frames(output)
    tail = ("\n".join(lines) or output)[-_TAIL_LENGTH:]
    cause = "\n".join(line[:_CAUSE_LENGTH] for line in cause_among(lines))
    return tail.strip() if cause in tail else f"{cause}\n[…]\n{tail}"
