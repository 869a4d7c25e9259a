"""A progress bar and safe printing, with no dependency that a locked-down machine might lack."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from io import TextIOWrapper
from typing import cast

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BAR_WIDTH = 30
_LOG_STEPS = 5
_QUIET_SECONDS = 4
_CLEAR_THE_REST = "\x1b[K"


def inert(text: str) -> str:
    """Replaces control characters, so that text from a backend or a server cannot steer the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str) -> None:
    """Prints to standard output."""
    # As standard error does already, so that an ASCII locale is no reason to stop.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    print(inert(text), flush=True)


def warn(text: str) -> None:
    """Prints to standard error."""
    print(inert(text), file=sys.stderr, flush=True)


def counts_line(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def table_lines(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yields the rows with their columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


class ProgressBar:
    """Shows progress: in place on a terminal, and as a few plain lines in a log."""

    def __init__(self, label: str, unit: str = "", note: Callable[[bool], str] | None = None) -> None:
        """`note` returns words for the end of the line. Its argument is true for the last line."""
        self._label = inert(label)
        self._unit = unit
        self._note = note
        self._logged_step = 0
        self._finished = False
        self._started = time.monotonic()
        self._has_told_of_making = False

    def show(self, done: int, total: int) -> None:
        """Updates the bar. Without a total, `done` counts the cases that have been made so far."""
        if self._finished:
            return
        if not total:
            self._show_making(done)
            return
        self._finished = done == total
        step = _LOG_STEPS * done // total
        if sys.stderr.isatty():
            _redraw(self._line(done, total), end="\n" if self._finished else "")
        elif step > self._logged_step:
            self._logged_step = step
            warn(self._line(done, total))

    def _line(self, done: int, total: int) -> str:
        filled = _BAR_WIDTH * done // total
        line = f"{self._label} [{'#' * filled:-<{_BAR_WIDTH}}] {done:,}/{total:,}{self._unit}"
        return f"{line}, {self._note(self._finished)}" if self._note else line

    def _show_making(self, made: int) -> None:
        if not made or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        if sys.stderr.isatty():
            _redraw(f"Making the cases: {made:,}")
        elif not self._has_told_of_making:
            self._has_told_of_making = True
            warn("Making the cases…")


def _redraw(line: str, end: str = "") -> None:
    print(f"\r{line}{_CLEAR_THE_REST}", end=end, file=sys.stderr, flush=True)
