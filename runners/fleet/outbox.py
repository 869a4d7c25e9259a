"""Finished reports, on the worker's disk until the server has them."""

import logging
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from runners.errors import CannotDo
from runners.fleet.client import Client, Refused, is_conflict, is_transient

log = logging.getLogger("opmatrix.worker")

REPORT_ROUTE = "report/"
_PAUSES = (1, 2, 4, 8, 15)  # seconds; the last repeats
_BAD_TOKEN = (401, 403)  # someone may yet renew it
_SERVER_FAULT = 500
# A database that restarts causes a few, but a report that breaks the server would cause them for ever.
_MOST_SERVER_FAULTS = 20


class Output(NamedTuple):
    """A job's results, and the route to which they are posted."""

    route: str
    content: bytes


class Outbox:
    """A folder of finished jobs' outputs that the server has not taken yet."""

    def __init__(self, folder: Path, client: Client) -> None:
        self._folder = folder
        self._client = client

    def put(self, job: int, attempt: int, output: Output) -> None:
        """Writes the output to disk, whole or not at all."""
        draft = self._folder / "draft"
        with draft.open("wb") as file:
            file.write(msgspec.msgpack.encode((job, attempt, output)))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / f"job-{job}-{attempt}.waiting")

    def is_empty(self) -> bool:
        return not any(self._folder.glob("*.waiting"))

    def deliver(self, give_up: threading.Event) -> None:
        """Sends the waiting outputs. Returns once the outbox is empty, or `give_up` is set."""
        for file in sorted(self._folder.glob("*.waiting")):
            if not self._deliver_file(file, give_up):
                return

    def _deliver_file(self, file: Path, give_up: threading.Event) -> bool:
        """Sends one report until the server takes it or refuses it for good. False if it gave up first."""
        job, attempt, output = msgspec.msgpack.decode(file.read_bytes(), type=tuple[int, int, Output])
        failures = 0
        server_faults = 0
        while file.exists():
            try:
                self._client.finish_job(job, attempt, *output)
                file.unlink()
            except CannotDo as problem:
                status = problem.status if isinstance(problem, Refused) else None
                if status == _SERVER_FAULT:
                    server_faults += 1
                may_work_later = is_transient(problem) or status in (*_BAD_TOKEN, _SERVER_FAULT)
                if not may_work_later or server_faults > _MOST_SERVER_FAULTS:
                    self._set_aside(file, job, attempt, output, problem)
                    break
                if not failures:
                    log.warning("Job %s: its report waits in %s. %s", job, file, problem)
                if give_up.wait(_PAUSES[min(failures, len(_PAUSES) - 1)]):
                    return False
                failures += 1
        return True

    def _set_aside(self, file: Path, job: int, attempt: int, output: Output, problem: CannotDo) -> None:
        """Takes a refused report out of the outbox, and keeps a copy unless the job is no longer ours."""
        if is_conflict(problem):
            log.info("Job %s was cancelled, or another worker has it.", job)
        else:
            kept = file.with_suffix(".refused")
            kept.write_bytes(output.content)
            log.warning("Job %s: its report is kept in %s. %s", job, kept, problem)
        with suppress(CannotDo):
            self._client.fail_job(job, attempt, f"Its report was refused. {problem}")
        file.unlink()
