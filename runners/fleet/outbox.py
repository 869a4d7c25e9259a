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
_PAUSES = (1, 2, 4, 8, 15)  # the last repeats
_BAD_TOKEN = (401, 403)  # someone may yet renew it
_SERVER_FAULT = 500
_SERVER_FAULTS_BORNE = 20  # a database that restarts causes a few, and a report that breaks the server all


class Output(NamedTuple):
    route: str
    content: bytes


class Outbox:
    def __init__(self, folder: Path, client: Client) -> None:
        self._folder = folder
        self._client = client

    def put(self, job: int, attempt: int, output: Output) -> None:
        draft = self._folder / "draft"
        with draft.open("wb") as file:
            file.write(msgspec.msgpack.encode((job, attempt, output)))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / f"job-{job}-{attempt}.waiting")

    def is_empty(self) -> bool:
        return not any(self._folder.glob("*.waiting"))

    def deliver(self, give_up: threading.Event) -> None:
        """Returns once the outbox is empty, or `give_up` is set."""
        for file in sorted(self._folder.glob("*.waiting")):
            job, attempt, output = msgspec.msgpack.decode(file.read_bytes(), type=tuple[int, int, Output])
            failures = faults = 0
            while file.exists():
                try:
                    self._client.finish_job(job, attempt, *output)
                    file.unlink()
                except CannotDo as problem:
                    status = problem.status if isinstance(problem, Refused) else None
                    faults += status == _SERVER_FAULT
                    may_pass = is_transient(problem) or status in (*_BAD_TOKEN, _SERVER_FAULT)
                    if not may_pass or faults > _SERVER_FAULTS_BORNE:
                        self._set_aside(file, job, attempt, output, problem)
                        continue
                    if not failures:
                        log.warning("Job %s: its report waits in %s. %s", job, file, problem)
                    if give_up.wait(_PAUSES[min(failures, len(_PAUSES) - 1)]):
                        return
                    failures += 1

    def _set_aside(self, file: Path, job: int, attempt: int, output: Output, problem: CannotDo) -> None:
        if is_conflict(problem):
            log.info("Job %s was cancelled, or another worker has it.", job)
        else:
            kept = file.with_suffix(".refused")
            kept.write_bytes(output.content)
            log.warning("Job %s: its report is kept in %s. %s", job, kept, problem)
        with suppress(CannotDo):
            self._client.fail_job(job, attempt, f"Its report was refused. {problem}")
        file.unlink()
