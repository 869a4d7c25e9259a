"""Runs requests in a child process, so that a crash, a hang or a runaway allocation costs one case.

A child serves many cases, so one case can harm the next. Two rules keep the blame where it belongs.

A crash counts only in a child that has run no other case, since an earlier one may have damaged the heap or
leaked. After a crash in a used child, the request is made again in a fresh one.

An error may spoil the child, as a device fault does, so that every later call fails. After an error, the last
request that succeeded is made again, and the child is replaced if that fails now.
"""

import sys
import threading
import time
from typing import Self

from msgspec import structs

from runners.backends import ONNX_MODEL, absence, adapter_for, with_threads
from runners.cases.case import Case, CaseEnded, Verdict
from runners.documents import FAILURES, Outcome
from runners.errors import CannotDo
from runners.sandbox.forks import Forker
from runners.sandbox.process import ChildProcess, Limits, Lost, child_environment
from runners.sandbox.protocol import JudgeFunction, JudgeRequest, Ready, Reply, Request, Setup

_REPEATS_TO_ACQUIT = 5  # how often a case must survive alone after a crash in a used child
_WARM_UP_SECONDS = 5
_RESTART_PAUSES = (0, 1, 3)  # seconds before each try to start a child


class _CannotRestart(CaseEnded):
    """The backend started once, and no longer does."""

    def __init__(self, cause: str) -> None:
        super().__init__(Verdict("skipped", f"Not tried, because after an earlier case {cause}"))


class Sandbox:
    """One backend in one child at a time. Use it from one thread."""

    def __init__(
        self, setup: Setup, limits: Limits, stop: threading.Event, judge: JudgeFunction | None = None
    ) -> None:
        self.setup = setup
        self._limits = limits
        self._stop = stop
        self._judge = judge
        self._child: ChildProcess | None = None
        self._forker: Forker | None = None  # from the second child on
        self._ready: Ready | None = None
        self._last_success: Request[object] | None = None
        self._blind_restarts = 0  # those made with no earlier success by which to test the child
        self._failed_restarts = 0  # in a row
        self._restart_problem = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._discard_child()
        if self._forker:
            self._forker.end()
            self._forker = None

    @property
    def ready(self) -> Ready:
        """What the backend says of itself. It is started if it never was."""
        return self._ready or self.start()

    def start(self) -> Ready:
        """Starts a child with the backend in it. Raises CannotDo if the backend cannot start."""
        setup = self.setup
        if cause := absence(setup.backend):
            raise CannotDo(f"{setup.backend} cannot start. {cause}")
        options, variables = with_threads(setup.backend, setup.options, setup.threads)
        if self._ready and not self._forker and _may_fork(setup.backend):
            self._forker = Forker(child_environment(variables))
        self._child = ChildProcess(self._stop, variables, self._forker)
        self._ready = self._child.open_backend(structs.replace(setup, options=options))
        return self._ready

    def judge(self, case: Case) -> Verdict:
        """Runs the suite's own `judge` in the child."""
        if self._judge is None:
            raise TypeError("This sandbox was made without a judge.")
        return self.answer(JudgeRequest(self._judge, case))

    def ask(self, request: Request[Reply]) -> Reply:
        """Returns the reply. Raises CaseEnded if the child gives a verdict in its place, or is lost."""
        answer = self.answer(request)
        if isinstance(answer, Verdict):
            raise CaseEnded(answer)
        return answer

    def prepare(self, request: Request[Reply]) -> Reply:
        """Like `ask`, for work that leaves the backend alone, and so tells nothing of its state."""
        while True:
            child = self._running_child()
            try:
                answer = child.ask(request, self._limits)
            except Lost as loss:
                self._discard_child()
                if loss.verdict.outcome == "crash" and child.has_run_the_backend:
                    continue  # an earlier case may have damaged the heap
                raise
            if isinstance(answer, Verdict):
                raise CaseEnded(answer)
            return answer

    def answer(self, request: Request[Reply]) -> Reply | Verdict:
        """Returns the reply, or a verdict in its place, by the rules at the top of this file.

        A failed transfer in a used child may be an earlier case's doing too. It is tried again if that child
        proves spoiled.
        """
        try:
            ran_others = self._running_child().has_run_the_backend
            answer = self._ask_fairly(request)
            if ran_others and _has_failed_to_transfer(answer) and self._replace_child_if_spoiled():
                answer = self._ask_fairly(request)
            if _outcome_of(answer) == "error":
                self._replace_child_if_spoiled()
        except _CannotRestart as cause:
            return cause.verdict
        if _is_success(answer):
            self._last_success = request
        return answer

    def _ask_fairly(self, request: Request[Reply]) -> Reply | Verdict:
        """Makes the request. If a used child crashes, repeats it in a fresh one, whose answer counts."""
        ran_others = self._running_child().has_run_the_backend
        answer = self._try(request)
        if _outcome_of(answer) != "crash" or not ran_others:
            return answer
        # An earlier case may have damaged the heap or leaked, so only a fresh process can convict this one.
        for _ in range(_REPEATS_TO_ACQUIT):
            try:
                alone = self._try(request)
            except _CannotRestart:
                return answer
            if _outcome_of(alone) in FAILURES:
                break
        if not isinstance(alone, Verdict) or alone.outcome in ("crash", "timeout"):
            return alone
        doubt = "(A process died here after other cases; alone, this case does not crash.)"
        return structs.replace(alone, message=f"{alone.message} {doubt}".strip())

    def _try(self, request: Request[Reply]) -> Reply | Verdict:
        """Makes the request, and turns the loss of the child into a verdict.

        A child's first request gets extra time. If it needs that, it is made again within the usual limit.
        """
        child = self._running_child()
        limits = self._limits
        try:
            if not child.has_run_the_backend:
                child.has_run_the_backend = True
                # A runtime may compile or connect on first use, which is not this case's doing.
                started = time.monotonic()
                answer = child.ask(request, limits, grace=_WARM_UP_SECONDS)
                if time.monotonic() - started <= limits.seconds:
                    return answer
            return child.ask(request, limits)
        except Lost as loss:
            self._discard_child()
            return loss.verdict

    def _replace_child_if_spoiled(self) -> bool:
        """Discards the child if it can no longer do what it did before. True if it was discarded.

        One device fault can make every later call fail, so a request that succeeded is made again. While none
        has succeeded, the child is taken for spoiled, as many times as its adapter allows.
        """
        if self._last_success is None:
            self._blind_restarts += 1
            is_spoiled = self._blind_restarts <= adapter_for(self.setup.backend).blind_restarts
        else:
            is_spoiled = not _is_success(self._try(self._last_success))
        if is_spoiled:
            self._discard_child()
        return is_spoiled

    def _running_child(self) -> ChildProcess:
        """Returns the child, and starts one if there is none.

        A crash may leave the device busy for a moment, so it tries a few times. Then it raises
        _CannotRestart, which skips the remaining cases and keeps the finished ones.
        """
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


def _may_fork(backend: str) -> bool:
    """True if this backend's children may be forked from a process that has imported ONNX.

    Kernels need no ONNX, and macOS's libraries do not survive a fork.
    """
    return sys.platform == "linux" and ONNX_MODEL in adapter_for(backend).programs


def _outcome_of(answer: object) -> Outcome | None:
    """Returns a verdict's outcome, and None for any other reply."""
    return answer.outcome if isinstance(answer, Verdict) else None


def _has_failed_to_transfer(answer: object) -> bool:
    return isinstance(answer, Verdict) and answer.transfer_failed


def _is_success(answer: object) -> bool:
    return not isinstance(answer, Verdict) or answer.outcome == "pass"
