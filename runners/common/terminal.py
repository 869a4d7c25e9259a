"""A progress bar and safe printing, with no dependency that a locked-down machine might lack."""

import re
import sys
from collections.abc import Mapping
from io import TextIOWrapper
from typing import cast

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BAR_WIDTH = 30
_LOG_STEPS = 5


def inert(text: str) -> str:
    """Text from a backend or a server must not steer the terminal."""
    return _CONTROL.sub("?", text)


def say(text: str) -> None:
    # As standard error does already, so that an ASCII locale is no reason to stop.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    print(inert(text), flush=True)


def warn(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def counts_line(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


class ProgressBar:
    """Redraws in place on a terminal, and writes a few plain lines to a log."""

    def __init__(self, label: str) -> None:
        self._label = inert(label)
        self._logged_step = 0
        self._finished = False

    def show(self, done: int, total: int) -> None:
        if self._finished or not total:
            return
        self._finished = done == total
        filled = _BAR_WIDTH * done // total
        line = f"{self._label} [{'#' * filled:-<{_BAR_WIDTH}}] {done:,}/{total:,}"
        if sys.stderr.isatty():
            print(f"\r{line}", end="\n" if self._finished else "", file=sys.stderr, flush=True)
        elif (step := _LOG_STEPS * done // total) > self._logged_step:
            self._logged_step = step
            warn(line)
