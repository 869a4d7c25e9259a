"""The folders in which Opmatrix keeps its files, and a lock that only one process can hold."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runners.errors import CannotDo


def home_folder() -> Path:
    """Returns the folder of the embedded database, the embedded broker and the secret key."""
    folder = Path(os.environ.get("OPMATRIX_HOME") or "~/.opmatrix").expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opmatrix")


@contextmanager
def only_process_with(lock_file: Path, refusal: str) -> Iterator[None]:
    """Holds a lock on the file. Raises CannotDo with `refusal` if another process has it."""
    with lock_file.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotDo(refusal) from None
        yield
