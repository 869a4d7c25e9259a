"""Runs cases in a child process, so that a crash, a hang or a runaway allocation costs one case."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Self

from msgspec import msgpack, structs

from runners.errors import CannotDo
from runners.processes import python_environment
from runners.protocol import NotReady, Ready, Setup
from runners.suites.base import Case, Verdict

GIB = 2**30
START_SECONDS = 120
_WATCH_MILLISECONDS = 25
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_LAST_OUTPUT_BYTES = 1000
_REPEATS_TO_ACQUIT = 5
_SECRETS = ("OPMATRIX_TOKEN", "OPMATRIX_BROKER_URL", "OPMATRIX_DATABASE_URL", "OPMATRIX_SECRET_KEY")


def _default_memory() -> int:
    return min(4 * GIB, os.sysconf("SC_PHYS_PAGES") * _PAGE_BYTES // 4)


@dataclass(frozen=True)
class Limits:
    seconds: float = 60
    memory: int = field(default_factory=_default_memory)  # bytes, beyond what the started backend holds


class Stopped(Exception):
    """Someone asked the run to end early."""


class _Lost(Exception):
    """The child died, or had to be ended."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


class Sandbox:
    """One backend in one child at a time. Use it from one thread: the child ends with that thread."""

    def __init__(self, setup: Setup, limits: Limits, stop: threading.Event) -> None:
        self._setup = setup
        self._limits = limits
        self._stop = stop
        self._child: _Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard_child()

    def start(self) -> Ready:
        return self._running_child().description

    def judge(self, case: Case) -> Verdict:
        ran_others = self._running_child().cases_run > 0
        verdict = self._try(case)
        if verdict.outcome != "crash" or not ran_others:
            return verdict
        # An earlier case may have damaged the heap or leaked, so only a fresh process can convict this one.
        for _ in range(_REPEATS_TO_ACQUIT):
            alone = self._try(case)
            if alone.outcome in ("crash", "timeout"):
                return alone
        doubt = "(A process died here after other cases; alone, this case does not crash.)"
        return structs.replace(alone, message=f"{alone.message} {doubt}".strip())

    def _try(self, case: Case) -> Verdict:
        try:
            return self._running_child().judge(case, self._limits)
        except _Lost as loss:
            self._discard_child()
            return loss.verdict

    def _running_child(self) -> "_Child":
        if self._child is None:
            self._child = _Child(self._stop)
            self._child.open_backend(self._setup)
        return self._child

    def _discard_child(self) -> None:
        if self._child:
            self._child.end()
            self._child = None


class _Child:
    description: Ready

    def __init__(self, stop: threading.Event) -> None:
        self.cases_run = 0
        self._stop = stop
        self._memory_at_start = 0
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - closed by end()
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "runners.child", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=python_environment(without=_SECRETS),
                start_new_session=True,  # so that whatever the backend starts ends with it
            )
        self._answers = select.poll()
        self._answers.register(self._connection, select.POLLIN)

    def open_backend(self, setup: Setup) -> None:
        try:
            answer = self._ask(setup, Limits(START_SECONDS, memory=sys.maxsize))
        except _Lost as loss:
            raise CannotDo(f"{setup.backend} cannot start. {loss}") from None
        opened: Ready | NotReady = msgpack.decode(answer, type=Ready | NotReady)
        if isinstance(opened, NotReady):
            raise CannotDo(f"{setup.backend} cannot start. {opened.cause}")
        self.description = opened
        self._memory_at_start = self._resident_bytes()

    def judge(self, case: Case, limits: Limits) -> Verdict:
        self.cases_run += 1
        return msgpack.decode(self._ask(case, limits), type=Verdict)

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()
        self._output.close()

    def _ask(self, question: Setup | Case, limits: Limits) -> bytes:
        self._output.truncate(0)  # so that a crash quotes only its own output
        deadline = time.monotonic() + limits.seconds
        try:
            self._connection.send_bytes(msgpack.encode(question))
            while not self._stop.is_set():
                if self._answers.poll(_WATCH_MILLISECONDS):
                    return self._connection.recv_bytes()
                self._watch(deadline, limits)
        except (EOFError, OSError):
            raise self._death() from None
        raise Stopped

    def _watch(self, deadline: float, limits: Limits) -> None:
        # A process that the backend forked may hold the socket open after the child is gone.
        if self._process.poll() is not None and not self._answers.poll(0):
            raise self._death()
        if time.monotonic() > deadline:
            raise _Lost(Verdict("timeout", f"No answer within {limits.seconds:g} s.{self._last_output()}"))
        if self._resident_bytes() - self._memory_at_start > limits.memory:
            message = (
                f"Runaway allocation: ended after taking more than {limits.memory / GIB:.3g} GiB of memory."
            )
            raise _Lost(Verdict("crash", message))

    def _resident_bytes(self) -> int:
        """Watched, not capped with an rlimit: GPU drivers reserve far more than they ever touch."""
        with suppress(OSError):  # only Linux has this file
            return int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]) * _PAGE_BYTES
        return 0

    def _death(self) -> _Lost:
        try:
            status = self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            how = "closed its connection"
        else:
            how = f"exited with status {status}" if status >= 0 else f"died of {_signal_name(-status)}"
        return _Lost(Verdict("crash", f"The process {how}.{self._last_output()}"))

    def _last_output(self) -> str:
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES, 0))
        text = self._output.read(_LAST_OUTPUT_BYTES).decode(errors="replace").strip()
        return f" Its last output:\n{text}" if text else ""


def _signal_name(number: int) -> str:
    names = {each.value: each.name for each in signal.Signals}
    return f"{names.get(number, f'signal {number}')} ({signal.strsignal(number)})"
