"""The current timings, and the cost classes that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db.models import F, Max, Q, QuerySet

from catalog.models import Backend, Op, TimingPoint
from catalog.rules.speed import BackendTiming
from catalog.rules.timings import consensus, typical
from runners.contracts.costs import COPY_CASE, YARDSTICK_DTYPE, YARDSTICK_OP, Cost, Spread, Timed, cost_of

Costs = Mapping[tuple[int, int], Sequence[Cost]]  # by backend id and op id: one for each type


_ADDS = Q(op__name__iexact=YARDSTICK_OP, dtype=YARDSTICK_DTYPE)
_COPIES = Q(op=None, case__startswith=COPY_CASE, dtype=YARDSTICK_DTYPE)

# Beyond this multiple of the yardstick's rate, an op gives a view of its input, or reads only a part of it.
_TOO_QUICK_TO_MOVE_DATA = 4


class Rate(NamedTuple):
    """A timing's throughput, with the rate to hold it against."""

    billions: float  # a second
    unit: str
    yardstick: float | None  # the backend's rate to hold it against, in the same unit
    yardstick_name: str

    @property
    def percent(self) -> float | None:
        return 100 * self.billions / self.yardstick if self.yardstick else None

    @property
    def is_too_quick(self) -> bool:
        """True if the op cannot have moved its data in that time."""
        return self.yardstick is not None and self.billions > _TOO_QUICK_TO_MOVE_DATA * self.yardstick


def current_timings(backends: Iterable[Backend]) -> QuerySet[TimingPoint]:
    return TimingPoint.objects.filter(is_current=True, state__backend__in=backends)


def timed_backends(slugs: Sequence[str] = (), domain: str = "") -> list[Backend]:
    """Returns the backends with current timings, among `slugs` and in `domain` if those are given."""
    points = TimingPoint.objects.filter(is_current=True)
    if domain:
        points = points.filter(op__domain__name=domain)
    backends = Backend.objects.with_versions().filter(pk__in=points.values("state__backend"))
    return list(backends.filter(slug__in=slugs) if slugs else backends)


def costs_of(backends: Iterable[Backend]) -> Costs:
    """Works out each op's cost classes. An op is held against the yardstick of its own suite and device."""
    points = current_timings(backends).exclude(size=None).exclude(bytes=None)
    points = points.filter(Q(op__isnull=False) | _COPIES)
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
        "cpu_starved",
    )
    rows = points.order_by("case").values_list(*columns, *Spread._fields)
    for backend, suite, device, op, name, dtype, case, size, moved, starved, *quartiles in rows:
        timed = Timed(Spread(*quartiles), size, moved, case, suite, dtype, starved, name)
        if op:
            groups[backend, suite, device, op, dtype].append(timed)
        if timed.yardstick:
            yardsticks[backend, suite, device].append(timed)
    costs: dict[tuple[int, int], list[Cost]] = defaultdict(list)
    for (backend, suite, device, op, _), cases in groups.items():
        costs[backend, op].append(cost_of(cases, yardsticks[backend, suite, device]))
    return costs


def measured_hints(ops: Iterable[Op], backends: Sequence[Backend]) -> dict[Op, str]:
    """Returns the cost class that the backends agree on, for each op that one of them has a class for."""
    costs = costs_of(backends)

    def agreed(op: Op) -> str | None:
        typical_costs = (typical(costs.get((backend.pk, op.pk), ())) for backend in backends)
        return consensus(cost.name for cost in typical_costs if cost)

    return {op: hint for op in ops if (hint := agreed(op))}


class Rates:
    """Each point's throughput, beside its backend's at the same size.

    Arithmetic is held against the backend's best. Bytes are held against the yardstick, which must move
    them all, where the best may be an op that moves none.
    """

    def __init__(self, backends: Iterable[Backend]) -> None:
        points = current_timings(backends).filter(median__gt=0, cpu_starved=False)
        self._flops = _best(points, "flops")
        self._adds = _best(points.filter(_ADDS), "bytes")
        self._copies = _best(points.filter(_COPIES), "bytes")

    def of(self, backend_id: int, point: TimingPoint) -> Rate | None:
        if point.cpu_starved:
            return None
        place = backend_id, point.size
        if point.flops and point.median:
            return Rate(point.flops / point.median / 1e9, "GFLOP/s", self._flops.get(place), "its best")
        if point.bytes and point.median:
            rate = point.bytes / point.median / 1e9
            if place in self._adds or place not in self._copies:
                return Rate(rate, "GB/s", self._adds.get(place), "Add's")
            return Rate(rate, "GB/s", self._copies[place], "a copy's")
        return None


def backend_timings(points: Iterable[TimingPoint], costs: Costs) -> list[BackendTiming]:
    """Returns the points as timings to rank.

    A timing is noisy if it is scattered or starved, and also wherever the Cost page calls it so.
    """

    def timing(point: TimingPoint) -> BackendTiming:
        spread = Spread(point.low, point.median, point.high)
        own = costs.get((point.state.backend_id, point.op_id or 0), ())
        is_doubted = any(cost.is_noisy and cost.timed.case == point.case for cost in own)
        is_noisy = spread.is_noisy or point.cpu_starved or is_doubted
        slug = point.state.backend.slug
        name = f"{slug} (as {point.computed_as})" if point.computed_as else slug
        return BackendTiming(name, spread, is_noisy)

    return list(map(timing, points))


def _best(points: QuerySet[TimingPoint], work: str) -> dict[tuple[int, int | None], float]:
    """Returns the best rate of `work`, in billions a second, by backend id and size."""
    rates = points.values_list("state__backend", "size").annotate(rate=Max(F(work) / F("median")))
    return {(backend_id, size): rate / 1e9 for backend_id, size, rate in rates if rate}
