"""Hands a run's cases to its threads, and knows how far the run has come."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from operator import attrgetter
from typing import Protocol

from runners.cases.case import Case
from runners.documents import MAX_RESULTS


class Batches(Protocol):
    """A supply of cases, from which several threads take at once."""

    size: int  # in cases, as far as that is known

    def take(self) -> Sequence[Case]:
        """Returns the next cases for one thread, and none when there are no more."""

    def progress(self, judged: int, is_over: bool) -> tuple[int, int]:
        """Returns how much is done, and of how much."""


class ListedBatches:
    """A fixed list of cases, handed out in batches of those that have the same key."""

    def __init__(self, cases: Sequence[Case], key: Callable[[Case], Hashable] = attrgetter("name")) -> None:
        self.size = len(cases)
        batches: dict[Hashable, list[Case]] = {}
        for case in cases:
            batches.setdefault(key(case), []).append(case)
        self._waiting = deque(batches.values())

    def take(self) -> Sequence[Case]:
        try:
            return self._waiting.popleft()
        except IndexError:
            return []

    def progress(self, judged: int, is_over: bool) -> tuple[int, int]:
        return judged, self.size


class HuntedBatches:
    """A hunt's cases, one at a time, until the seconds are over or a report would be too long."""

    def __init__(self, tries: Iterator[Case | None], seconds: float, tried_already: Collection[str]) -> None:
        self.size = MAX_RESULTS - len(tried_already)
        self._tries = tries
        self._seconds = seconds
        self._tried_already = tried_already
        self._lock = threading.Lock()
        self._taken = 0
        self._started: float | None = None

    def take(self) -> Sequence[Case]:
        with self._lock:
            self._started = self._started or time.monotonic()  # once a backend is ready
            # A generator that has raised an error is finished, so the other threads get no more cases.
            for case in self._tries:
                if self._elapsed() >= self._seconds or self._taken >= self.size:
                    break
                if case and case.name not in self._tried_already:
                    self._taken += 1
                    return [case]
            return []

    def progress(self, judged: int, is_over: bool) -> tuple[int, int]:
        """Counts in seconds, the last of which lasts until the last case is judged and shrunk."""
        total = max(round(self._seconds), 1)
        if is_over:
            return total, total
        done = int(total * self._elapsed() / self._seconds)
        return min(done, total - 1), total

    def _elapsed(self) -> float:
        return time.monotonic() - self._started if self._started else 0
