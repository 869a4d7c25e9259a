"""How ops were seen to behave, apart from being right."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from catalog.models import Backend, DeterminismObservation, FastMathObservation, Op, Tally
from catalog.queries.filters import Filters
from catalog.rules.cells import Cell
from catalog.rules.determinism import Repeatability
from runners.contracts.costs import Cost


@dataclass(frozen=True)
class Behaviour:
    """What was observed of one op on one backend."""

    backend: Backend
    determinism: Repeatability | None
    watched: int  # cases in which its inputs were looked at afterwards
    changed: int
    flags: Sequence[str]
    cost: Cost | None


def repeatability_of(
    backends: Sequence[Backend], ops: QuerySet[Op]
) -> Mapping[tuple[int, int], list[Repeatability]]:
    """Returns the observations of determinism, by backend id and op id."""
    rows = DeterminismObservation.objects.filter(state__backend__in=backends, op__in=ops)
    columns = ("state__suite" if name == "suite" else name for name in Repeatability._fields)
    found: dict[tuple[int, int], list[Repeatability]] = defaultdict(list)
    for backend_id, op_id, *facts in rows.values_list("state__backend", "op", *columns):
        found[backend_id, op_id].append(Repeatability(*facts))
    return found


def witnesses_of(
    backend: Backend, filters: Filters, *, op: Op | None = None, case: str = ""
) -> list[FastMathObservation]:
    """Returns the fast-math relaxations that were observed, in this op or in this case."""
    observed = FastMathObservation.objects.filter(state__backend=backend, observed=True)
    observed = observed.select_related("state")
    observed = observed.filter(op=op) if op else observed.filter(case=case)
    return list(observed.filter(state__suite=filters.suite) if filters.suite else observed)


def behaviour_of(op: Op, filters: Filters, cells: Sequence[tuple[Backend, Cell]]) -> list[Behaviour]:
    counts: Counter[tuple[int, bool | None]] = Counter()
    tallies = Tally.objects.filter(op=op)
    if filters.dtype:
        tallies = tallies.filter(dtype=filters.dtype)
    for backend_id, changed, count in tallies.values_list("state__backend", "inputs_changed", "count"):
        counts[backend_id, changed] += count
    flags = set(
        FastMathObservation.objects.filter(op=op, observed=True).values_list("state__backend", "flag")
    )
    found = (
        Behaviour(
            backend,
            cell.determinism,
            counts[backend.pk, True] + counts[backend.pk, False],
            counts[backend.pk, True],
            sorted(flag for backend_id, flag in flags if backend_id == backend.pk),
            cell.cost,
        )
        for backend, cell in cells
    )
    return [seen for seen in found if seen.determinism or seen.watched or seen.flags or seen.cost]
