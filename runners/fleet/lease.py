"""Keeps a claimed job: tells the server of its progress and log, and stops it when it must end."""

import threading
import time
from typing import Self

from runners.common.terminal import inert
from runners.errors import CannotDo
from runners.fleet.client import Client, is_conflict
from runners.fleet.messages import MAX_LOG, JobProgress

_RENEW_SECONDS = 1


class Lease:
    """A worker's hold on one attempt at a job. While it is entered, a thread renews it every second.

    `stop` is set when the job must end: its deadline has passed, or the server has taken it away.
    """

    def __init__(self, client: Client, job: int, attempt: int, deadline_seconds: float) -> None:
        self.stop = threading.Event()
        self.is_overdue = False
        self.overdue_message = f"It passed the worker's deadline of {deadline_seconds:g} s."
        self._client = client
        self._job = job
        self._attempt = attempt
        self._deadline = time.monotonic() + deadline_seconds
        self._counts = (0, 0)
        self._log = ""
        self._writing = threading.Lock()
        self._ended = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._keeper.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._keeper.join()  # a renewal that came after a release would take the job back

    def note_progress(self, done: int, total: int) -> None:
        self._counts = (done if total else 0, total)

    def write_log(self, text: str) -> None:
        """Adds text to the job's log, of which only the end is kept."""
        with self._writing:
            self._log = (self._log + inert(text))[-MAX_LOG:]

    def renew(self) -> None:
        """Sends the progress and the log, and sets `stop` if the job is no longer ours."""
        try:
            self._client.report_progress(self._job, self._attempt, JobProgress(*self._counts, self._log))
        except CannotDo as problem:  # a server that is away stops nothing
            if is_conflict(problem):
                self.stop.set()

    def _keep(self) -> None:
        while not self._ended.wait(_RENEW_SECONDS):
            if time.monotonic() > self._deadline:
                self.is_overdue = True
                self.stop.set()
            self.renew()
