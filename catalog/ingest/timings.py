"""A point for each timed case of each run, and which of them are the branch's state."""

from collections.abc import Mapping, Sequence

from catalog.ingest.new_ops import OpName
from catalog.models import Op, Run, SuiteState, TimingPoint
from catalog.rules.branch_state import sound_timings
from runners.contracts.costs import spread_of
from runners.documents import Report

_BATCH = 500


def record_timings(state: SuiteState, run: Run, reports: Sequence[Report], ops: Mapping[OpName, Op]) -> None:
    points = [
        TimingPoint(
            state=state,
            run=run,
            op=ops[domain, timing.op] if timing.op else None,
            case=timing.case,
            dtype=timing.dtype or "",
            size=timing.size,
            bytes=timing.bytes,
            flops=timing.flops,
            samples=None if timing.summarised else len(timing.samples),
            cpu_starved=bool(timing.cpu_starved),
            computed_as=computed_as,
            **spread_of(timing.samples)._asdict(),
        )
        for timing, domain, computed_as in sound_timings(reports).values()
    ]
    TimingPoint.objects.bulk_create(points, _BATCH)


def mark_current(state: SuiteState, run_by_case: Mapping[str, int]) -> None:
    """Marks, for each case, the point of the given run as the current one."""
    state.timings.filter(is_current=True).update(is_current=False)
    points = state.timings.filter(run__in=set(run_by_case.values())).values_list("pk", "case", "run")
    keys = [key for key, case, run in points if run_by_case.get(case) == run]
    for start in range(0, len(keys), _BATCH):
        TimingPoint.objects.filter(pk__in=keys[start : start + _BATCH]).update(is_current=True)
