"""Keeps this user's other runs off a device while one of them times it."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from runners.common.home import cache_folder
from runners.common.terminal import warn

_POLL_SECONDS = 0.1
_POLLS_BEFORE_WARNING = 10


@contextmanager
def holding(*places: str, alone: bool, keep_waiting: Callable[[], None]) -> Iterator[None]:
    """Locks the devices: `alone` for a run that times them, and else shared with the other runs.

    `keep_waiting` is called during the wait, and raises to give up.
    """
    with ExitStack() as files:
        with suppress(OSError):  # a read-only home costs the guard, not the run
            folder = Path(os.environ.get("OPMATRIX_LOCK_FOLDER") or cache_folder())
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for place in sorted(set(places)):  # in one order, or two runs could wait for each other
                door = files.enter_context((folder / f"{place}.door").open("a"))
                room = files.enter_context((folder / f"{place}.lock").open("a"))
                # Whoever waits holds the door, so that a stream of short runs cannot keep a timing run out.
                _wait_for(door, fcntl.LOCK_EX, place, keep_waiting)
                _wait_for(room, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, place, keep_waiting)
                door.close()
        yield


def _wait_for(file: IO[str], kind: int, place: str, keep_waiting: Callable[[], None]) -> None:
    """Takes a lock of this `kind` on the file, and tells the user if that takes more than a second."""
    polls = 0
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(file, kind | fcntl.LOCK_NB)
        polls += 1
        if polls == _POLLS_BEFORE_WARNING:
            warn(f"Waiting for another run on the {place}: timings need it to themselves.")
        keep_waiting()
        time.sleep(_POLL_SECONDS)
