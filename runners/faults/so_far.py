"""Counts the distinct faults of a run while it goes on."""

import time

from runners.documents import FAILURES, Result
from runners.faults.fault import Tried
from runners.faults.grouping import faults_among
from runners.faults.wording import counted

_MOST_OF_THE_TIME = 0.05  # that counting may take, since it starts afresh each time


class FaultsSoFar:
    """Collects a run's results, and words its count of faults for a progress bar."""

    def __init__(self, suite: str, domain: str) -> None:
        self._suite = suite
        self._domain = domain
        self._cases: dict[str, Tried] = {}  # by name, which a kept case shares with its original
        self._faults = 0
        self._is_stale = False
        self._next_count = 0.0

    def add(self, result: Result) -> None:
        self._cases[result.case] = Tried.of(self._suite, self._domain, result)
        self._is_stale = self._is_stale or result.outcome in FAILURES

    def in_words(self, is_last: bool) -> str:
        started = time.monotonic()
        if self._is_stale and (is_last or started >= self._next_count):
            self._is_stale = False
            self._faults = len(faults_among("", list(self._cases.values())))
            self._next_count = started + (time.monotonic() - started) / _MOST_OF_THE_TIME
        return f"{counted(self._faults, 'distinct fault')} in {counted(len(self._cases), 'case')}"
