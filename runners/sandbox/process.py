"""One child process: starts it, asks it, watches its time and memory, and ends all that it started."""

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from runners.cases.case import CaseEnded, Verdict
from runners.common.crash_output import LAST_OUTPUT, abridged
from runners.common.processes import SECRETS, python_environment, start_watchdog
from runners.errors import CannotDo
from runners.sandbox.forks import Fork, Forker
from runners.sandbox.protocol import Ready, Reply, Request, Setup

GIB = 2**30
START_SECONDS = 120
_WATCH_MILLISECONDS = 25
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_OUTPUT_BYTES_READ = 2**20


def _default_memory() -> int:
    return min(4 * GIB, os.sysconf("SC_PHYS_PAGES") * _PAGE_BYTES // 4)


@dataclass(frozen=True)
class Limits:
    """The time and the memory that one request may take."""

    seconds: float = 60
    memory: int = field(default_factory=_default_memory)  # bytes, beyond what the started backend holds


class Stopped(Exception):
    """Someone asked the run to end early."""


class Lost(CaseEnded):
    """The child died, or had to be ended."""


def child_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Returns this process's environment, without its secrets and with `variables`."""
    return python_environment(without=SECRETS) | dict(variables)


class ChildProcess:
    """One child and the socket to it. Its `Sandbox` decides when to replace it, and whom to blame."""

    def __init__(
        self, stop: threading.Event, variables: Mapping[str, str], forker: Forker | None = None
    ) -> None:
        self.has_run_the_backend = False
        self._stop = stop
        self._memory_at_start = 0
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - closed by end()
        self._connection, theirs = Pipe()
        with theirs:
            self._process = self._started(theirs.fileno(), variables, forker)
        self._watchdog = start_watchdog(self._process.pid)
        self._answers = select.poll()
        self._answers.register(self._connection, select.POLLIN)

    def _started(
        self, channel: int, variables: Mapping[str, str], forker: Forker | None
    ) -> subprocess.Popen[bytes] | Fork:
        """Forks the child if there is a forker, and else starts a new Python."""
        if forker:
            with suppress(OSError, EOFError):  # if it has been killed, the slow way still works
                return forker.fork(channel, self._output.fileno())
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "runners.sandbox.child", str(channel)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[channel],
            env=child_environment(variables),
            start_new_session=True,  # so that whatever the backend starts ends with it
        )

    def open_backend(self, setup: Setup) -> Ready:
        """Has the child start the backend. Raises CannotDo if it cannot."""
        try:
            ready: Ready = self._exchange(setup, Limits(START_SECONDS, memory=sys.maxsize))
        except Lost as loss:
            raise CannotDo(f"{setup.backend} cannot start. {loss}") from None
        self._memory_at_start = self._resident_bytes()
        return ready

    def ask(self, request: Request[Reply], limits: Limits, grace: float = 0) -> Reply | Verdict:
        """Returns the reply, or raises Lost. `grace` is seconds beyond the limit."""
        reply: Reply | Verdict = self._exchange(request, limits, grace)
        return reply

    def end(self) -> None:
        """Kills the child and all that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with self._watchdog:
            self._watchdog.kill()  # or it would signal a group whose number may be another's by then
        self._process.wait()
        self._connection.close()
        self._output.close()

    def _exchange(self, message: object, limits: Limits, grace: float = 0) -> Any:
        """Sends a message, and watches the child until it answers. Raises Lost or Stopped instead."""
        self._output.truncate(0)  # so that a crash quotes only its own output
        deadline = time.monotonic() + limits.seconds + grace
        try:
            self._connection.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            while not self._stop.is_set():
                if self._answers.poll(_WATCH_MILLISECONDS):
                    return self._receive()
                self._watch(deadline, limits)
        except (EOFError, OSError):
            raise self._death() from None
        raise Stopped

    def _receive(self) -> Any:
        reply = self._connection.recv()
        if isinstance(reply, CannotDo):
            raise reply
        return reply

    def _watch(self, deadline: float, limits: Limits) -> None:
        """Raises Lost if the child has died, or has passed its deadline or its memory limit."""
        # A process that the backend forked may hold the socket open after the child is gone.
        if self._process.poll() is not None and not self._answers.poll(0):
            raise self._death()
        if time.monotonic() > deadline:
            raise Lost(Verdict("timeout", f"No answer within {limits.seconds:g} s.{self._last_output()}"))
        if self._resident_bytes() - self._memory_at_start > limits.memory:
            message = (
                f"Runaway allocation: ended after taking more than {limits.memory / GIB:.3g} GiB of memory."
            )
            raise Lost(Verdict("crash", message))

    def _resident_bytes(self) -> int:
        """Returns the memory that the child holds.

        That is watched, and not capped with an rlimit, because GPU drivers reserve far more than they ever
        touch.
        """
        with suppress(OSError):  # only Linux has this file
            return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * _PAGE_BYTES
        return 0

    def _death(self) -> Lost:
        """Returns the crash of a child that has gone, with how it ended and what it last printed."""
        try:
            status = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            how = "closed its connection"
        else:
            how = f"exited with status {status}" if status >= 0 else f"died of {_signal_name(-status)}"
        return Lost(Verdict("crash", f"The process {how}.{self._last_output()}"))

    def _last_output(self) -> str:
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(size - _OUTPUT_BYTES_READ, 0))
        text = abridged(self._output.read(_OUTPUT_BYTES_READ).decode(errors="replace"))
        return f" {LAST_OUTPUT}\n{text}" if text else ""


def _signal_name(number: int) -> str:
    names = {known.value: known.name for known in signal.Signals}
    name = names.get(number, f"signal {number}")
    return f"{name} ({signal.strsignal(number)})"
