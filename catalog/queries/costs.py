"""The current timings, and the cost classes that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import F, Max, QuerySet

from catalog.models import Backend, Op, TimingPoint
from catalog.rules.timings import YARDSTICK, Cost, Spread, Timed, consensus, cost_of, typical

Costs = Mapping[tuple[int, int], Sequence[Cost]]  # by backend id and op id: one for each type


class Rate(NamedTuple):
    billions: float  # a second
    unit: str
    best: float  # that the backend reached in this unit

    @property
    def percent(self) -> float:
        return 100 * self.billions / self.best


def current_timings(backends: Iterable[Backend]) -> QuerySet[TimingPoint]:
    return TimingPoint.objects.filter(is_current=True, state__backend__in=backends)


def timed_backends(slugs: Sequence[str] = (), domain: str = "") -> list[Backend]:
    points = TimingPoint.objects.filter(is_current=True, **({"op__domain__name": domain} if domain else {}))
    backends = Backend.objects.with_versions().filter(pk__in=points.values("state__backend"))
    return list(backends.filter(slug__in=slugs) if slugs else backends)


def costs_of(backends: Iterable[Backend]) -> Costs:
    """An op is held against the Add of its own suite and device."""
    points = current_timings(backends).exclude(op=None).exclude(size=None).exclude(bytes=None)
    groups: dict[tuple[int, str, str, int, str], list[Timed]] = defaultdict(list)
    yardsticks: dict[tuple[int, str, str], list[Timed]] = defaultdict(list)
    columns = (
        "state__backend",
        "state__suite",
        "run__device",
        "op",
        "op__name",
        "dtype",
        "case",
        "size",
        "bytes",
    )
    for backend, suite, device, op, name, dtype, case, size, moved, *quartiles in points.order_by(
        "case"
    ).values_list(*columns, *Spread._fields):
        timed = Timed(Spread(*quartiles), size, moved, case, suite, dtype)
        groups[backend, suite, device, op, dtype].append(timed)
        if (name.lower(), dtype) == YARDSTICK:
            yardsticks[backend, suite, device].append(timed)
    costs: dict[tuple[int, int], list[Cost]] = defaultdict(list)
    for (backend, suite, device, op, _), cases in groups.items():
        costs[backend, op].append(cost_of(cases, yardsticks[backend, suite, device]))
    return costs


def measured_hints(ops: Iterable[Op], backends: Sequence[Backend]) -> dict[Op, str]:
    """For those of the ops that one of the backends has a class for."""
    costs = costs_of(backends)

    def agreed(op: Op) -> str | None:
        return consensus(cost.name for each in backends if (cost := typical(costs.get((each.pk, op.pk), ()))))

    return {op: hint for op in ops if (hint := agreed(op))}


class Rates:
    """Each point's throughput, beside the best that its backend reached at the same size."""

    def __init__(self, backends: Iterable[Backend]) -> None:
        points = current_timings(backends).filter(median__gt=0).values("state__backend", "size")
        peaks = points.annotate(**{f"most_{work}": Max(F(work) / F("median")) for work in ("bytes", "flops")})
        self._peaks: dict[tuple[int, int | None], Mapping[str, Any]] = {
            (each["state__backend"], each["size"]): each for each in peaks
        }

    def of(self, backend_id: int, point: TimingPoint) -> Rate | None:
        work, unit = ("flops", "GFLOP/s") if point.flops else ("bytes", "GB/s")
        if not (getattr(point, work) and point.median):
            return None
        best = self._peaks[backend_id, point.size][f"most_{work}"]
        return Rate(getattr(point, work) / point.median / 1e9, unit, best / 1e9)
