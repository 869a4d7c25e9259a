"""Tells when other programs keep this process's threads from the cores.

A thread pool then waits for the scheduler at every call, which can make a quick op hundreds of times as slow.
The samples agree with each other, and the host's probe, on one core, sees nothing.
"""

import os
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_BUSY_CORES = 0.25  # that other programs use, on average
_MOST_WAITED = 0.25  # of a sample's time
_CORES = os.cpu_count() or 1


class StarvationWatch:
    """Watches one series of samples."""

    def __init__(self) -> None:
        self._started, self._used_by_others = time.monotonic(), _seconds_used_by_others()
        self._waited = _seconds_waited()

    def longest_wait(self) -> float:
        """The most seconds that one thread was ready and had no core, since the last call."""
        before, self._waited = self._waited, _seconds_waited()
        return max((seconds - before.get(thread, 0) for thread, seconds in self._waited.items()), default=0)

    def was_starved(self, shares_waited: Sequence[float]) -> bool:
        """True if a thread waited during most of these samples, while other programs were busy.

        It takes both signs: our threads may wait for each other, and others may use only spare cores.
        """
        used_by_others = _seconds_used_by_others() - self._used_by_others
        others_were_busy = used_by_others > _BUSY_CORES * (time.monotonic() - self._started)
        return others_were_busy and statistics.median(shares_waited) > _MOST_WAITED


def _seconds_used_by_others() -> float:
    """A running total over all cores, of which only differences mean anything."""
    try:
        idle = float(Path("/proc/uptime").read_text().split()[1])
    except OSError:  # not Linux, or a sandbox that hides it
        return 0
    return _CORES * time.monotonic() - idle - time.process_time()


def _seconds_waited() -> dict[str, float]:
    """Running totals, by thread."""
    waited = {}
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it has just ended
            waited[thread.name] = int((thread / "schedstat").read_bytes().split()[1]) / 1e9
    return waited
