"""The coverage matrix: ops by backends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from catalog.models import Backend, Job, Op, OpVersion, Tally
from catalog.queries.evidence import cells_by, evidence_frame, versions_of
from catalog.queries.filters import Filters
from catalog.rules.cells import STATES, Cell, State
from catalog.rules.versions import version_in_force

_NO_EVIDENCE = Cell()


@dataclass(frozen=True)
class Row:
    op: Op
    cells: Sequence[Cell]  # in the order of the columns


@dataclass(frozen=True)
class Column:
    backend: Backend
    states: dict[State, int]  # of the ops that count, before rows are hidden by state
    refused_opset: int | None  # the oldest opset whose models it would not load at all

    @property
    def op_count(self) -> int:
        return sum(self.states.values())


@dataclass(frozen=True)
class Matrix:
    columns: list[Column]
    rows: list[Row]


def listed_ops(filters: Filters) -> QuerySet[Op]:
    ops = Op.objects.listed().select_related("domain")
    if filters.domain:
        ops = ops.filter(domain__name=filters.domain)
    # "Conv, MatMul" asks for either.
    terms = [Q(name__icontains=term) for term in map(str.strip, filters.q.split(",")) if term]
    return ops.filter(Q(*terms, _connector=Q.OR))


def shown_backends(filters: Filters, *, with_pending: bool = False) -> list[Backend]:
    """`with_pending` adds those that have no results yet, but a job."""
    backends = Backend.objects.select_related("latest_run")
    if filters.backends:
        return list(backends.filter(slug__in=filters.backends))
    shown = Q(latest_run__isnull=False)
    if filters.domain:
        shown = Q(
            Exists(Tally.objects.filter(state__backend=OuterRef("pk"), op__domain__name=filters.domain))
        )
    if with_pending:
        awaited = Job.objects.filter(backend=OuterRef("pk"), state__in=(*Job.PENDING, Job.State.ERRORED))
        shown |= Q(latest_run=None) & Q(Exists(awaited))
    return list(backends.filter(shown))


def matrix(
    filters: Filters,
    backends: Sequence[Backend],
) -> Matrix:
    ops = listed_ops(filters)
    versions = versions_of(ops)
    frame = evidence_frame(Tally.objects.filter(op__in=ops, state__backend__in=backends), filters, versions)
    cells = cells_by(frame, "op_id")
    with_evidence = {op_id for op_id, _ in cells}

    def row_of(op: Op) -> Row:
        own = (cells.get((op.pk, backend.slug), _NO_EVIDENCE) for backend in backends)
        return Row(op, [qualified(cell, versions[op.pk], filters) for cell in own])

    rows = [
        row_of(op)
        for op in sorted(ops, key=lambda op: (op.domain.name, not op.category, op.category, op.name.lower()))
        if filters.category in ("", op.category_name)
        and (op.pk in with_evidence or _exists(versions[op.pk], filters))
    ]
    refused = _refused_opsets(backends, filters.domain)
    columns = [
        Column(backend, _states(rows, index), refused.get(backend.pk))
        for index, backend in enumerate(backends)
    ]
    return Matrix(columns, [row for row in rows if _is_wanted(row, filters)])


def coverage_by_domain(backend: Backend) -> dict[str, Matrix]:
    """For each domain that the backend has evidence in: its column, and the rows of its failing ops."""
    tallies = Tally.objects.filter(state__backend=backend, op__isnull=False)
    domains = sorted(set(tallies.values_list("op__domain__name", flat=True).distinct()))
    return {domain: matrix(Filters(domain=domain, state="failing"), [backend]) for domain in domains}


def qualified(cell: Cell, versions: Sequence[OpVersion], filters: Filters) -> Cell:
    """A refusal of the newest version says nothing about the older ones, which most models use."""
    if filters.opset is not None or not cell.versions or cell.reasons == ("op",):
        return cell
    older = [version for version in versions if version.since < cell.versions[0]]
    return replace(cell, older_versions_untested=True) if older and _exists(older, filters) else cell


def _exists(versions: Sequence[OpVersion], filters: Filters) -> bool:
    """An op that the opset lacks, or that cannot take the type, is not untested: it is no row."""
    if versions and filters.opset is not None:
        in_force = version_in_force((version.since for version in versions), filters.opset)
        versions = [version for version in versions if version.since == in_force and not version.deprecated]
        if not versions:
            return False
    allowed = {dtype for version in versions for dtype in version.dtypes}
    return not (filters.dtype and allowed) or filters.dtype in allowed


def _states(rows: Sequence[Row], column: int) -> dict[State, int]:
    counts = Counter(row.cells[column].state for row in rows if row.op.counted)
    return {state: counts[state] for state in STATES}


def _refused_opsets(backends: Sequence[Backend], domain: str) -> dict[int, int]:
    refusals = Tally.objects.filter(state__backend__in=backends, op__domain__name=domain, reason="opset")
    oldest = refusals.values("state__backend").annotate(oldest=Min("opset"))
    return {each["state__backend"]: each["oldest"] for each in oldest}


def _is_wanted(row: Row, filters: Filters) -> bool:
    states = {cell.state for cell in row.cells}
    return (not filters.state or filters.state in states) and (not filters.differences or len(states) > 1)
