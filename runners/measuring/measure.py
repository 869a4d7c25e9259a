"""Makes a run: has its cases judged, and writes the report."""

import threading
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime
from typing import cast

from runners.backends import adapter_for
from runners.cases.case import Case, Wanted
from runners.documents import FORMAT, TORCH_DOMAIN, BackendInfo, Report, Result
from runners.errors import CannotDo
from runners.measuring.batches import HuntedBatches, ListedBatches
from runners.measuring.corpus import keep_new_failures, kept_cases, make_corpus
from runners.measuring.judging import Judging
from runners.measuring.planning import Hunt, Order, RunPlan, plan_run, select_cases
from runners.measuring.probing import slug_of
from runners.sandbox.device_lock import holding
from runners.sandbox.places import CPU
from runners.sandbox.process import Stopped
from runners.suites import HUNTING_SUITES, OPINFO_SUITE, SWEEP_SUITE, TIMING_SUITE
from runners.suites.base import Hunter


class CutShort(Stopped):
    """The run was stopped after some of its cases. Its `report` is partial, and holds those."""

    def __init__(self, report: Report, cases_total: int, next_case: str) -> None:
        super().__init__()
        self.report = report
        self.cases_total = cases_total
        self.next_case = next_case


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
    """Locks the devices, has the plan's cases judged, and returns the report.

    `on_progress` hears how many cases are done, of how many; in a hunt, seconds. A total of 0 is unknown.

    Setting `stop` raises Stopped, which is a CutShort if any case was finished.
    """

    def keep_waiting() -> None:
        on_progress(0, 0)
        if stop.is_set():
            raise Stopped

    order = plan.order
    if order.corpus:
        make_corpus(order.corpus)
    kept = kept_cases(plan)
    judging = Judging(plan, on_progress, stop, on_result)
    cases: list[Case] = []
    with holding(*plan.places, alone=order.suite == TIMING_SUITE, keep_waiting=keep_waiting):
        started_at = datetime.now(UTC)
        if not order.hunt:
            cases = select_cases(plan, on_progress, stop, on_gpu=CPU not in plan.places, kept=kept)
            cases = _in_running_order(order, cases)
        judging.judge_all(ListedBatches(kept), shows_progress=False)
        still_fails = {case.name: case.name in judging.failing for case in kept}
        try:
            if order.hunt:
                _hunt(plan, order.hunt, judging)
            else:
                # A kept case stands for the one that it was shrunk from, as long as it fails.
                rest = [case for case in cases if not still_fails.get(case.name)]
                judging.judge_all(_batches_of(order, rest))
        finally:
            if order.corpus:
                results = [judged.result for judged in judging.by_name.values()]
                keep_new_failures(plan, order.corpus, results, judging.failing, still_fails)
    unfinished = [case.name for case in cases if case.name not in judging.by_name]
    is_partial = bool(order.ops or order.cases or order.dtypes or order.hunt or order.model or unfinished)
    report = _report(plan, judging, started_at, is_partial=is_partial)
    if unfinished:
        raise CutShort(report, len(cases), unfinished[0])
    return report


def _batches_of(order: Order, cases: list[Case]) -> ListedBatches:
    """Keeps the cases together that one child must see, or can share work between."""
    # In a hunting suite, each run then shrinks the same cases. In `opinfo`, an op's forms share samples.
    if order.suite in (*HUNTING_SUITES, OPINFO_SUITE):
        return ListedBatches(cases, lambda case: case.family)
    if order.suite == SWEEP_SUITE and adapter_for(order.backend).reuses_compilations:
        return ListedBatches(cases, lambda case: (case.op, case.dtype))
    return ListedBatches(cases)


def _hunt(plan: RunPlan, hunt: Hunt, judging: Judging) -> None:
    """Judges new cases until the hunt's time is over. Raises CannotDo if it met none."""
    tries = cast(Hunter, plan.suite).hunt(Wanted(plan.order.ops), hunt.seed)
    try:
        judging.judge_all(HuntedBatches(tries, hunt.seconds, set(judging.by_name)))
    except KeyboardInterrupt:  # it only ends the hunt early, and what was found is kept
        if not judging.by_name:
            raise
    if not judging.by_name:
        with_ops = f" with {' or '.join(plan.order.ops)}" if plan.order.ops else ""
        raise CannotDo(f"The hunt met no case{with_ops} in {hunt.seconds:g} s.")


def _report(plan: RunPlan, judging: Judging, started_at: datetime, *, is_partial: bool) -> Report:
    """Returns the report of the cases judged so far. Raises Stopped if there are none."""
    order = plan.order
    ready = judging.ready
    if not (ready and judging.by_name):
        raise Stopped
    judged = [judging.by_name[name] for name in sorted(judging.by_name)]
    has_onnx_cases = any(case.result.domain != TORCH_DOMAIN for case in judged)
    return Report(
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
            mapped=adapter_for(order.backend).mapped and has_onnx_cases,
            options=ready.options,
            libraries=ready.libraries,
            runner=order.backend,
        ),
        suite=order.suite,
        domain=plan.domain,
        started_at=started_at,
        partial=is_partial,
        results=[case.result for case in judged],
        determinism=[case.determinism for case in judged if case.determinism],
        fast_math=[case.fast_math for case in judged if case.fast_math],
        timings=[case.timing for case in judged if case.timing],
    )


def _in_running_order(order: Order, cases: list[Case]) -> list[Case]:
    """Rotates the cases, which are sorted by name, so that the order's `first_case` leads."""
    start = bisect_left([case.name for case in cases], order.first_case)
    if order.suite == TIMING_SUITE and start < len(cases):
        # Only an op's smaller sizes show that a larger one would take too long.
        pairs = [(case.op, case.dtype) for case in cases]
        start = pairs.index(pairs[start])
    return cases[start:] + cases[:start]
