"""Spreads a run's cases over sandboxes, and collects their verdicts."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from runners.backends import adapter_for
from runners.cases.case import Case, Verdict
from runners.common.processes import usable_cores
from runners.documents import FAILURES, Determinism, FastMath, Result, Timing
from runners.measuring.batches import Batches
from runners.measuring.planning import Order, RunPlan
from runners.sandbox.places import CPU
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Stopped
from runners.sandbox.protocol import Ready
from runners.suites import judge_case
from runners.suites.base import Examiner, Suite

_MAX_PROCESSES = 4
_CASES_WORTH_A_PROCESS = 200
_PROGRESS_SECONDS = 0.2


class Judged(NamedTuple):
    """What a report keeps of one case's verdict: its result, and what else was measured."""

    result: Result
    determinism: Determinism | None
    fast_math: FastMath | None
    timing: Timing | None


class Judging:
    """A run in progress: it has cases judged on several threads, and keeps a `Judged` for each.

    The verdicts themselves come from the suite, which is a `Judge` or an `Examiner`. A case that `stop`
    interrupts gets none.
    """

    def __init__(
        self,
        plan: RunPlan,
        on_progress: Callable[[int, int], None],
        stop: threading.Event,
        on_result: Callable[[Result], None],
    ) -> None:
        self.by_name: dict[str, Judged] = {}
        self.failing: dict[str, Case] = {}  # as they were tried, if there is a corpus to keep them
        self.ready: Ready | None = None
        self._plan = plan
        self._on_progress = on_progress
        self._stop = stop
        self._on_result = on_result

    def judge_all(self, batches: Batches, *, shows_progress: bool = True) -> None:
        """Judges the batches' cases. Returns when all are done, or `stop` is set."""
        processes = _process_count(self._plan, batches.size)
        if not processes:
            return
        judged: list[str] = []
        with ThreadPoolExecutor(processes) as threads:
            try:
                running = {threads.submit(self._work, batches, judged) for _ in range(processes)}
                while running:
                    finished, running = wait(running, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    if shows_progress:
                        self._on_progress(*batches.progress(len(judged), is_over=not running))
                    else:
                        self._on_progress(0, 0)
            except BaseException:
                self._stop.set()  # the other threads end their children
                raise

    def _work(self, batches: Batches, judged: list[str]) -> None:
        """One thread's loop: starts a backend of its own, and judges batches until there are no more."""
        with suppress(Stopped), open_pool(self._plan.order, self._stop) as pool:
            self.ready = pool.main.start()
            judge = judge_in(pool, self._plan.suite)
            while batch := batches.take():
                for case in batch:
                    self._record(case, judge(case))
                    judged.append(case.name)

    def _record(self, case: Case, verdict: Verdict) -> None:
        result = _result(case, verdict)
        self.by_name[case.name] = Judged(result, verdict.determinism, verdict.fast_math, verdict.timing)
        if self._plan.order.corpus and verdict.outcome in FAILURES:
            self.failing[case.name] = verdict.as_tried or case
        self._on_result(result)


def open_pool(order: Order, stop: threading.Event) -> SandboxPool:
    return SandboxPool(order.setup, order.limits, stop, partial(judge_case, order.suite))


def judge_in(pool: SandboxPool, suite: Suite) -> Callable[[Case], Verdict]:
    """Returns the function that gives the suite's cases their verdicts in this pool."""
    return partial(suite.examine, pool) if isinstance(suite, Examiner) else pool.main.judge


def _process_count(plan: RunPlan, case_count: int) -> int:
    """Returns how many children judge cases side by side."""
    order = plan.order
    if isinstance(plan.suite, Examiner) and not getattr(plan.suite, "is_parallel", False):
        return min(case_count, 1)
    if order.processes:
        return min(order.processes, case_count)
    if not adapter_for(order.backend).parallel or CPU not in plan.places:
        return min(case_count, 1)
    return min(usable_cores(), _MAX_PROCESSES, math.ceil(case_count / _CASES_WORTH_A_PROCESS))


def _result(case: Case, verdict: Verdict) -> Result:
    """Returns the report's line for a case, with the facts of the case as it was tried."""
    case = verdict.as_tried or case
    return Result(
        case=case.name,
        op=case.op,
        domain=case.reported_domain,
        version=case.version,
        opset=case.opset,
        dtype=case.dtype,
        types=case.types,
        lowered=case.lowered,
        needs=tuple(case.needs),
        constants=tuple(case.constants),
        features=tuple(case.features),
        ulps=verdict.ulps,
        inputs_changed=verdict.inputs_changed,
        outcome=verdict.outcome,
        reason=verdict.reason,
        message=verdict.message,
        computed_as=verdict.computed_as,
    )
