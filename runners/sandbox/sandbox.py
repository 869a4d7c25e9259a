"""Runs cases in a child process, so that a crash, a hang or a runaway allocation costs one case."""

import threading
import time
from typing import Self

from msgspec import structs

from runners.backends import absence, with_threads
from runners.documents import FAILURES
from runners.errors import CannotDo
from runners.sandbox.process import ChildProcess, Limits, Lost
from runners.sandbox.protocol import Ready, Setup
from runners.suites.base import Case, Verdict

_REPEATS_TO_ACQUIT = 5
_WARM_UP_SECONDS = 5
_BLIND_RESTARTS = 3  # after an error, while no case has passed by which to tell a spoiled process
_RESTART_PAUSES = (0, 1, 3)


class _CannotRestart(Exception):
    """The backend started once, and no longer does."""


class Sandbox:
    """One backend in one child at a time. Use it from one thread."""

    def __init__(self, setup: Setup, limits: Limits, stop: threading.Event) -> None:
        self._setup = setup
        self._limits = limits
        self._stop = stop
        self._child: ChildProcess | None = None
        self._last_pass: Case | None = None
        self._blind_restarts = 0
        self._failed_restarts = 0
        self._restart_problem = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard_child()

    def start(self) -> Ready:
        if cause := absence(self._setup.backend):
            raise CannotDo(f"{self._setup.backend} cannot start. {cause}")
        options, variables = with_threads(self._setup.backend, self._setup.options, self._setup.threads)
        self._child = ChildProcess(self._stop, variables)
        return self._child.open_backend(structs.replace(self._setup, options=options))

    def judge(self, case: Case) -> Verdict:
        try:
            verdict = self._judge_fairly(case)
            if verdict.outcome == "error":
                self._replace_child_if_spoiled()
        except _CannotRestart as cause:
            return Verdict("skipped", f"Not tried, because after an earlier case {cause}")
        if verdict.outcome == "pass":
            self._last_pass = case
        return verdict

    def _judge_fairly(self, case: Case) -> Verdict:
        ran_others = self._running_child().cases_run > 0
        verdict = self._try(case)
        if verdict.outcome != "crash" or not ran_others:
            return verdict
        # An earlier case may have damaged the heap or leaked, so only a fresh process can convict this one.
        for _ in range(_REPEATS_TO_ACQUIT):
            try:
                alone = self._try(case)
            except _CannotRestart:
                return verdict
            if alone.outcome in FAILURES:
                break
        if alone.outcome in ("crash", "timeout"):
            return alone
        doubt = "(A process died here after other cases; alone, this case does not crash.)"
        return structs.replace(alone, message=f"{alone.message} {doubt}".strip())

    def _try(self, case: Case) -> Verdict:
        child, limits = self._running_child(), self._limits
        try:
            if not child.cases_run:
                # A runtime may compile or connect on first use, which is not this case's doing.
                started = time.monotonic()
                verdict = child.judge(case, limits, grace=_WARM_UP_SECONDS)
                if time.monotonic() - started <= limits.seconds:
                    return verdict
            return child.judge(case, limits)
        except Lost as loss:
            self._discard_child()
            return loss.verdict

    def _replace_child_if_spoiled(self) -> None:
        """One device fault can make every later call fail, so a case that passed is tried again."""
        if self._last_pass is None:
            self._blind_restarts += 1
            spoiled = self._blind_restarts <= _BLIND_RESTARTS
        else:
            spoiled = self._try(self._last_pass).outcome != "pass"
        if spoiled:
            self._discard_child()

    def _running_child(self) -> ChildProcess:
        """A crash may leave the device busy for a moment. If it stays so, the finished cases are kept."""
        while self._child is None:
            if self._failed_restarts == len(_RESTART_PAUSES):
                raise _CannotRestart(self._restart_problem)
            self._stop.wait(_RESTART_PAUSES[self._failed_restarts])
            try:
                self.start()
                self._failed_restarts = 0
            except CannotDo as problem:
                self._discard_child()
                self._failed_restarts += 1
                self._restart_problem = str(problem)
        return self._child

    def _discard_child(self) -> None:
        if self._child:
            self._child.end()
            self._child = None
