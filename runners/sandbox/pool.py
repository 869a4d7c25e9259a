"""The sandboxes that one thread of a run has, each started when it is first asked for."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from msgspec import structs

from runners.backends import BACKENDS, BY_ENVIRONMENT, REFERENCE, adapter_for
from runners.common.processes import usable_cores
from runners.sandbox.process import Limits
from runners.sandbox.protocol import JudgeFunction, Setup
from runners.sandbox.sandbox import Sandbox

_MOST_THREADS = 8


class SandboxPool(ExitStack):
    """One thread's `main` sandbox, and any others that its checks ask for. Leaving it ends them all."""

    def __init__(
        self, setup: Setup, limits: Limits, stop: threading.Event, judge: JudgeFunction | None = None
    ) -> None:
        super().__init__()
        self._setup = setup
        self._limits = limits
        self._stop = stop
        self._judge = judge
        self.notes: dict[object, Any] = {}  # what a check has learnt from earlier cases
        self._others: dict[tuple[int | None, int], Sandbox] = {}
        self.main = self.enter_context(Sandbox(setup, limits, stop, judge))

    @property
    def thread_counts(self) -> Sequence[int | None]:
        """The numbers of threads with which to repeat a case.

        It is `[None]` where the backend has no such setting, the user has fixed it, or a GPU does the work.
        """
        setting = adapter_for(self._setup.backend).threads
        if setting is None or setting in self._setup.options or self.main.ready.device.is_gpu:
            return [None]
        return sorted({1, 2, min(usable_cores(), _MOST_THREADS)})

    def may_run_side_by_side(self, threads: int | None) -> bool:
        """True if two sandboxes with this many threads may work at once, and that can hide no race."""
        name = self._setup.backend
        if name not in BACKENDS or not BACKENDS[name].parallel or usable_cores() == 1:
            return False
        # The evaluator's only threads are those of NumPy's products, and each gets a fixed part of the work.
        return threads == 1 or name == REFERENCE

    @property
    def threads_are_only_asked(self) -> bool:
        """True if the number of threads goes into environment variables, which the backend may ignore."""
        return adapter_for(self._setup.backend).threads == BY_ENVIRONMENT

    @cached_property
    def unoptimised(self) -> Sandbox | None:
        """A sandbox with the runtime's graph optimiser turned off, or None if it has no switch for that."""
        switches = adapter_for(self._setup.backend).unoptimised
        if not switches:
            return None
        setup = structs.replace(self._setup, options={**self._setup.options, **switches})
        return self.enter_context(Sandbox(setup, self._limits, self._stop, self._judge))

    def sandbox(self, threads: int | None, number: int) -> Sandbox:
        """Returns a further sandbox with this many threads. Each `number` gives a separate process."""
        if (threads, number) not in self._others:
            setup = structs.replace(self._setup, threads=threads)
            sandbox = Sandbox(setup, self._limits, self._stop, self._judge)
            self._others[threads, number] = self.enter_context(sandbox)
        return self._others[threads, number]
