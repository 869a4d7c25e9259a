"""Makes a run: picks the cases, spreads them over sandboxes, and writes the report."""

import difflib
import hashlib
import math
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import cast

from runners.backends import BACKENDS, MODULE_PREFIX, adapter_for
from runners.child_process import Limits
from runners.documents import DEFAULT_DOMAIN, FORMAT, MAX_SLUG, BackendInfo, Declaration, Report, Result
from runners.errors import CannotDo
from runners.protocol import Ready, Setup
from runners.sandbox import Sandbox
from runners.suites import DEFAULT_SUITE, suite_named
from runners.suites.base import Case, Verdict

_MAX_PROCESSES = 4
_CASES_WORTH_A_PROCESS = 200
_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True)
class Order:
    backend: str
    suite: str = DEFAULT_SUITE
    ops: Sequence[str] = ()
    cases: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    slug: str | None = None
    shard: int = 1
    shards: int = 1
    limits: Limits = field(default_factory=Limits)
    processes: int | None = None


def measure(order: Order, on_progress: Callable[[int, int], None], stop: threading.Event) -> Report:
    """`on_progress` hears how many cases are done, of how many. Setting `stop` raises Stopped."""
    started_at = datetime.now(UTC)
    adapter_for(order.backend)  # a mistyped name should not wait for the cases
    cases = _select(suite_named(order.suite).cases(), order)
    ready, verdicts = _judge_all(order, cases, on_progress, stop)
    return Report(
        format=FORMAT,
        shard=order.shard,
        shards=order.shards,
        backend=BackendInfo(
            slug=order.slug or default_slug(order.backend, order.options),
            version=ready.version,
            device=ready.device,
            options=ready.options,
            libraries=ready.libraries,
            runner=order.backend,
        ),
        suite=order.suite,
        started_at=started_at,
        partial=bool(order.ops or order.cases),
        results=[_result(case, verdicts[case.name]) for case in cases],
    )


def probe_backends(names: Sequence[str] = tuple(BACKENDS)) -> dict[str, Ready | CannotDo]:
    """Really starts each backend, since an installed one may still lack a driver or a device."""

    def probe(name: str) -> Ready | CannotDo:
        with Sandbox(Setup(name, {}, DEFAULT_SUITE), Limits(), threading.Event()) as sandbox:
            try:
                return sandbox.start()
            except CannotDo as cause:
                return cause

    with ThreadPoolExecutor(_MAX_PROCESSES) as pool:
        return dict(zip(names, pool.map(probe, names), strict=True))


def read_own_declaration(backend: str) -> Declaration:
    if not adapter_for(backend).declarer:
        declaring = ", ".join(name for name, adapter in BACKENDS.items() if adapter.declarer)
        raise CannotDo(f"{backend} has no declaration that Opmatrix can read. These have: {declaring}.")
    with Sandbox(Setup(backend, {}, DEFAULT_SUITE, declare=True), Limits(), threading.Event()) as sandbox:
        return cast(Declaration, sandbox.start().declaration)


def default_slug(backend: str, options: Mapping[str, str]) -> str:
    """Other options make another column, so they are part of the slug."""
    words = [
        backend.removeprefix(MODULE_PREFIX),
        *(f"{key}-{value}" for key, value in sorted(options.items())),
    ]
    slug = re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower()).strip("-")
    # A user's module called `reference` must not take the built-in backend's column.
    if backend.startswith(MODULE_PREFIX) and (slug in BACKENDS or not slug):
        slug = f"module-{slug}"
    if len(slug) > MAX_SLUG:
        slug = f"{slug[: MAX_SLUG - 9]}-{hashlib.sha256(slug.encode()).hexdigest()[:8]}"
    return slug


def _select(cases: list[Case], order: Order) -> list[Case]:
    _require_known(order.suite, "for op", order.ops, {case.op for case in cases})
    _require_known(order.suite, "named", order.cases, {case.name for case in cases})
    if order.ops or order.cases:
        cases = [case for case in cases if case.op in order.ops or case.name in order.cases]
    if order.shards > len(cases):
        raise CannotDo(f"{len(cases)} cases cannot fill {order.shards} shards.")
    # By name, so that shards made on different hosts divide the suite the same way.
    return sorted(cases, key=lambda case: case.name)[order.shard - 1 :: order.shards]


def _require_known(suite: str, relation: str, asked: Sequence[str], known: set[str]) -> None:
    for name in asked:
        if name not in known:
            by_lower_case = {each.lower(): each for each in known}
            close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.8)
            hint = f" Did you mean {by_lower_case[close[0]]}?" if close else ""
            raise CannotDo(f"The {suite} suite has no case {relation} {name!r}.{hint}")


def _process_count(order: Order, case_count: int) -> int:
    if order.processes:
        return min(order.processes, case_count)
    if not adapter_for(order.backend).parallel:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_PROCESSES, math.ceil(case_count / _CASES_WORTH_A_PROCESS))


def _judge_all(
    order: Order, cases: list[Case], on_progress: Callable[[int, int], None], stop: threading.Event
) -> tuple[Ready, dict[str, Verdict]]:
    waiting = deque(cases)
    verdicts: dict[str, Verdict] = {}

    def work() -> Ready:
        with Sandbox(Setup(order.backend, dict(order.options), order.suite), order.limits, stop) as sandbox:
            ready = sandbox.start()
            while True:
                try:
                    case = waiting.popleft()
                except IndexError:
                    return ready
                verdicts[case.name] = sandbox.judge(case)

    processes = _process_count(order, len(cases))
    with ThreadPoolExecutor(processes) as pool:
        try:
            running = {pool.submit(work) for _ in range(processes)}
            while running:
                finished, running = wait(running, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    description = future.result()
                on_progress(len(verdicts), len(cases))
        except BaseException:
            stop.set()  # the other threads end their children
            raise
    return description, verdicts


def _result(case: Case, verdict: Verdict) -> Result:
    return Result(
        case=case.name,
        op=case.op,
        domain=None if case.domain == DEFAULT_DOMAIN else case.domain,
        version=case.version,
        opset=case.opset,
        dtype=case.dtype,
        types=case.types,
        lowered=case.lowered,
        needs=case.needs,
        outcome=verdict.outcome,
        reason=verdict.reason,
        message=verdict.message,
        computed_as=verdict.computed_as,
    )
