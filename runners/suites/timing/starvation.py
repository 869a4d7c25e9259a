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

_BUSY_CORES = 0.25
_MOST_WAITED = 0.25  # of the samples' time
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


def was_starved(before: CpuUse, after: CpuUse, sampled_seconds: float) -> bool:
    """It takes both signs: our threads may wait for each other, and others may use only spare cores.

    The kept samples can be a small part of the span, and all of the waiting may have fallen on them.
    """
    cores_of_others = (after.used_by_others - before.used_by_others) / (after.clock - before.clock)
    share_waited = (after.waited - before.waited) / sampled_seconds
    return cores_of_others > _BUSY_CORES and share_waited > _MOST_WAITED


def _seconds_waited() -> float:
    nanoseconds = 0
    for path in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            nanoseconds += int(path.read_text().split()[1])
    return nanoseconds / 1e9
