"""Keeps threads free for reading, however many writers wait for the database."""

from typing import Any

from rest_framework.permissions import SAFE_METHODS
from waitress.task import ThreadedTaskDispatcher

_POSTS_THAT_ONLY_READ = ("/check/", "/api/v1/model-checks/", "/api/v1/availability/")


class ReadersAndWriters:
    """Gives each request to a pool of threads for readers, or to another for writers.

    It stands in for waitress's one pool, which becomes the readers'.
    """

    def __init__(self, readers: Any, writing_threads: int) -> None:
        self._readers = readers
        self._writers = ThreadedTaskDispatcher()
        self._writers.set_thread_count(writing_threads)

    def add_task(self, channel: Any) -> None:
        request = channel.requests[0]
        # A malformed request may have neither a method nor a path.
        only_reads = request.error or request.command in SAFE_METHODS or request.path in _POSTS_THAT_ONLY_READ
        pool = self._readers if only_reads else self._writers
        pool.add_task(channel)

    def shutdown(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
