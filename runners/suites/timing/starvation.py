"""Tells when other programs keep this process's threads from the cores.

A thread pool then waits for the scheduler at every call, which can make a quick op hundreds of times as slow.
The samples agree with each other, and the host's probe, on one core, sees nothing.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MOST_LOST = 0.25  # of a core
_CORES = os.cpu_count() or 1


class CpuUse(NamedTuple):
    """Running totals in seconds, of which only differences mean anything."""

    clock: float
    used_by_others: float  # on all cores
    waited: float  # by our threads, ready to run and without a core


def cpu_use() -> CpuUse:
    clock = time.monotonic()
    if sys.platform != "linux":  # no other system counts the waiting
        return CpuUse(clock, 0, 0)
    idle = float(Path("/proc/uptime").read_text().split()[1])
    return CpuUse(clock, _CORES * clock - idle - time.process_time(), _seconds_waited())


def was_starved(before: CpuUse, after: CpuUse) -> bool:
    """It takes both: our threads may wait for each other, and other programs may use only spare cores."""
    lost = min(after.waited - before.waited, after.used_by_others - before.used_by_others)
    return lost > _MOST_LOST * (after.clock - before.clock)


def _seconds_waited() -> float:
    nanoseconds = 0
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            nanoseconds += int(path.read_text().split()[1])
    return nanoseconds / 1e9
