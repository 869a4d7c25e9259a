"""Makes a run: spreads its cases over sandboxes, and writes the report."""

import math
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from runners.backends import adapter_for
from runners.cases.case import Case, Verdict
from runners.common.processes import usable_cores
from runners.documents import (
    FORMAT,
    BackendInfo,
    Determinism,
    FastMath,
    Report,
    Result,
    Timing,
)
from runners.measuring.planning import Order, RunPlan, plan_run, select_cases
from runners.measuring.probing import slug_of
from runners.sandbox.device_lock import holding
from runners.sandbox.places import CPU
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Stopped
from runners.sandbox.protocol import Ready
from runners.suites import TIMING_SUITE, judge_case
from runners.suites.base import Examiner, Suite

_MAX_PROCESSES = 4
_CASES_WORTH_A_PROCESS = 200
_PROGRESS_SECONDS = 0.2


class CutShort(Stopped):
    """The run was stopped after some of its cases. Its `report` is partial, and holds those."""

    def __init__(self, report: Report, cases_total: int, next_case: str) -> None:
        super().__init__()
        self.report = report
        self.cases_total = cases_total
        self.next_case = next_case


class _Judged(NamedTuple):
    result: Result
    determinism: Determinism | None
    fast_math: FastMath | None
    timing: Timing | None


def measure(
    order: Order,
    on_progress: Callable[[int, int], None],
    stop: threading.Event,
    on_result: Callable[[Result], None] = lambda result: None,
) -> Report:
    """Plans the run, and carries it out."""
    return carry_out(plan_run(order, stop), on_progress, stop, on_result)


def carry_out(
    plan: RunPlan,
    on_progress: Callable[[int, int], None],
    stop: threading.Event,
    on_result: Callable[[Result], None] = lambda result: None,
) -> Report:
    """`on_progress` hears how many cases are done, of how many.

    Setting `stop` raises Stopped, which is a CutShort if any case was finished.
    """

    def keep_waiting() -> None:
        on_progress(0, 0)
        if stop.is_set():
            raise Stopped

    order = plan.order
    with holding(*plan.places, alone=order.suite == TIMING_SUITE, keep_waiting=keep_waiting):
        started_at = datetime.now(UTC)
        cases = select_cases(plan, on_progress, stop, on_gpu=CPU not in plan.places)
        cases = _in_running_order(order, cases)
        ready, by_name = _judge_all(plan, cases, on_progress, stop, on_result)
    judged = [by_name[name] for name in sorted(by_name)]
    unfinished = [case.name for case in cases if case.name not in by_name]
    report = Report(
        format=FORMAT,
        shard=order.shard,
        shards=order.shards,
        backend=BackendInfo(
            slug=order.slug or slug_of(order.backend, order.options, ready),
            version=ready.version,
            device=ready.device.name,
            driver=ready.device.driver,
            capabilities=ready.device.capabilities,
            software=ready.device.software,
            mapped=adapter_for(order.backend).mapped,
            options=ready.options,
            libraries=ready.libraries,
            runner=order.backend,
        ),
        suite=order.suite,
        domain=plan.domain,
        started_at=started_at,
        partial=bool(order.ops or order.cases or unfinished),
        results=[case.result for case in judged],
        determinism=[case.determinism for case in judged if case.determinism],
        fast_math=[case.fast_math for case in judged if case.fast_math],
        timings=[case.timing for case in judged if case.timing],
    )
    if unfinished:
        raise CutShort(report, len(cases), unfinished[0])
    return report


def open_pool(order: Order, stop: threading.Event) -> SandboxPool:
    return SandboxPool(order.setup, order.limits, stop, partial(judge_case, order.suite))


def judge_in(pool: SandboxPool, suite: Suite) -> Callable[[Case], Verdict]:
    """The function that gives the suite's cases their verdicts."""
    return partial(suite.examine, pool) if isinstance(suite, Examiner) else pool.main.judge


def _in_running_order(order: Order, cases: list[Case]) -> list[Case]:
    """Takes the cases by name, and begins with the order's first."""
    start = bisect_left([case.name for case in cases], order.first_case)
    if order.suite == TIMING_SUITE and start < len(cases):
        # Only an op's smaller sizes show that a larger one would take too long.
        pairs = [(case.op, case.dtype) for case in cases]
        start = pairs.index(pairs[start])
    return cases[start:] + cases[:start]


def _process_count(plan: RunPlan, case_count: int) -> int:
    order = plan.order
    if isinstance(plan.suite, Examiner) and not getattr(plan.suite, "is_parallel", False):
        return 1
    if order.processes:
        return min(order.processes, case_count)
    if not adapter_for(order.backend).parallel or CPU not in plan.places:
        return 1
    return min(usable_cores(), _MAX_PROCESSES, math.ceil(case_count / _CASES_WORTH_A_PROCESS))


def _judge_all(
    plan: RunPlan,
    cases: list[Case],
    on_progress: Callable[[int, int], None],
    stop: threading.Event,
    on_result: Callable[[Result], None],
) -> tuple[Ready, dict[str, _Judged]]:
    """Gives the finished cases by name. A case that `stop` interrupts is not among them."""
    waiting = deque(cases)
    started: list[Ready] = []
    judged: dict[str, _Judged] = {}

    def work() -> None:
        with suppress(Stopped), open_pool(plan.order, stop) as pool:
            started.append(pool.main.start())
            judge = judge_in(pool, plan.suite)
            while True:
                try:
                    case = waiting.popleft()
                except IndexError:
                    return
                verdict = judge(case)
                judged[case.name] = _Judged(
                    _result(case, verdict), verdict.determinism, verdict.fast_math, verdict.timing
                )
                on_result(judged[case.name].result)

    processes = _process_count(plan, len(cases))
    with ThreadPoolExecutor(processes) as threads:
        try:
            running = {threads.submit(work) for _ in range(processes)}
            while running:
                finished, running = wait(running, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                on_progress(len(judged), len(cases))
        except BaseException:
            stop.set()  # the other threads end their children
            raise
    if not judged:
        raise Stopped
    return started[0], judged


def _result(case: Case, verdict: Verdict) -> Result:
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
