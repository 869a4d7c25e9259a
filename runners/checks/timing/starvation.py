"""Tells when other programs keep this process's threads from the cores.

A thread pool then waits for the scheduler at every call, which can make a quick op hundreds of times as slow.
The samples agree with each other, and the host's probe, on one core, sees nothing.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

_BUSY_CORES = 0.25  # that other programs use, on average
_MOST_WAITED = 0.25  # of the samples' time
_CORES = os.cpu_count() or 1


class StarvationWatch:
    """Watches one series of samples."""

    def __init__(self) -> None:
        self._started, self._used_by_others = time.monotonic(), _seconds_used_by_others()
        self._waited = _seconds_waited()

    def was_starved(self, sampled_seconds: float) -> bool:
        """True if some thread has waited long for a core, while other programs were busy.

        It takes both signs: our threads may wait for each other, and others may use only spare cores.
        All waiting is held against the kept samples, since Linux books a wait only once it is over.
        """
        used_by_others = _seconds_used_by_others() - self._used_by_others
        others_were_busy = used_by_others > _BUSY_CORES * (time.monotonic() - self._started)
        waits = [seconds - self._waited.get(thread, 0) for thread, seconds in _seconds_waited().items()]
        return others_were_busy and max(waits, default=0) > _MOST_WAITED * sampled_seconds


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
