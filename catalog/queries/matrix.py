"""The coverage matrix: ops by backends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from catalog.models import Backend, Job, Op, SuiteState, Tally
from catalog.models.ops import ops_by_name
from catalog.queries.evidence import cells_by, evidence_frame
from catalog.queries.filters import Filters
from catalog.queries.floors import FloorReport
from catalog.queries.layers import Layers, exists
from catalog.rules.cells import STATES, Cell, State
from catalog.rules.declared import DECLARED_STATES, DeclaredState
from runners.documents import DEFAULT_DOMAIN

_NO_EVIDENCE = Cell()


@dataclass(frozen=True)
class Row:
    op: Op
    cells: Sequence[Cell]  # in the order of the columns


@dataclass(frozen=True)
class Lane:
    """A backend, and which of its layers a page shows."""

    backend: Backend
    measured: bool
    declared: bool


@dataclass(frozen=True)
class Column:
    lane: Lane
    states: dict[State, int]  # of the ops that count, before rows are hidden by state
    declared_states: dict[DeclaredState, int]
    findings: int
    floors: Sequence[FloorReport]  # those of the domain that it is held to
    refused_opset: int | None  # the oldest opset whose models it would not load at all

    @property
    def backend(self) -> Backend:
        return self.lane.backend

    @property
    def op_count(self) -> int:
        return sum(self.states.values())

    @property
    def mostly_untested(self) -> bool:
        return 2 * self.states["untested"] > self.op_count


@dataclass(frozen=True)
class Matrix:
    columns: list[Column]
    rows: list[Row]
    ruled_out: list[Op]  # they match the search, but the opset lacks them or they cannot take the type


def listed_ops(filters: Filters) -> QuerySet[Op]:
    ops = Op.objects.listed().select_related("domain")
    if filters.domain:
        ops = ops.filter(domain__name=filters.domain)
    if filters.side_effect:
        ops = ops.filter(side_effect=filters.side_effect)
    # "Conv, MatMul" asks for either.
    if terms := [term for term in map(str.strip, filters.q.lower().split(",")) if term]:
        names = ops.values_list("pk", "name", "aliases")
        found = [
            pk for pk, name, aliases in names if any(t in n.lower() for n in (name, *aliases) for t in terms)
        ]
        return ops.filter(pk__in=found)
    return ops


def op_named(domain: str, name: str) -> Op | None:
    """By its name or an alias."""
    return ops_by_name(listed_ops(Filters(domain=domain))).get((domain, name))


def shown_backends(filters: Filters, *, with_pending: bool = False) -> list[Backend]:
    """`with_pending` adds those that have no results yet, but a job."""
    backends = Backend.objects.with_versions()
    if filters.backends:
        return list(backends.filter(slug__in=filters.backends))
    shown = Q(latest_run__isnull=False) | Q(declaration__isnull=False)
    if filters.domain:
        declaring = Backend.objects.filter(declared_domains__name=filters.domain).values("pk")
        shown = Q(pk__in=_with_results(filters.domain)) | Q(pk__in=declaring)
    if with_pending:
        awaited = Job.objects.filter(backend=OuterRef("pk"), state__in=(*Job.PENDING, Job.State.ERRORED))
        shown |= Q(latest_run=None) & Q(Exists(awaited))
    return list(backends.filter(shown))


def lanes_of(backends: Sequence[Backend], filters: Filters, layers: Layers) -> list[Lane]:
    """With both layers asked for, a backend shows those that it has."""
    if filters.show != "both":
        return [Lane(each, filters.show == "measured", filters.show == "declared") for each in backends]
    measured = _with_results(filters.domain)

    def lane(backend: Backend) -> Lane:
        declaration = layers.claims.declaration(backend)
        declares = bool(declaration and (not filters.domain or filters.domain in declaration.domains()))
        return Lane(backend, backend.pk in measured or not declares, declares)

    return list(map(lane, backends))


def matrix(filters: Filters, backends: Sequence[Backend], only: Op | None = None) -> Matrix:
    ops = listed_ops(filters).filter(pk=only.pk) if only else listed_ops(filters)
    layers = Layers(backends, ops)
    tallies = Tally.objects.filter(op__in=ops, state__backend__in=backends)
    cells = cells_by(evidence_frame(tallies, filters, layers.versions), "op_id")
    with_evidence = {op_id for (op_id, _), cell in cells.items() if cell.outcomes}
    rows, ruled_out = [], []
    for op in sorted(ops, key=lambda op: (op.domain.name, not op.category, op.category, op.name.lower())):
        if filters.category not in ("", op.category_name) or (op.retired and op.pk not in with_evidence):
            continue
        if op.pk in with_evidence or exists(layers.versions[op.pk], filters):
            own = ((cells.get((op.pk, backend.slug), _NO_EVIDENCE), backend) for backend in backends)
            rows.append(Row(op, [layers.cell(cell, backend, op, filters) for cell, backend in own]))
        else:
            ruled_out.append(op)
    lanes = lanes_of(backends, filters, layers)
    refused = _refused_opsets(backends, filters.domain)

    def column(index: int, lane: Lane) -> Column:
        counted = [row.cells[index] for row in rows if row.op.counted]
        measured, declared = (
            Counter(each.state for each in counted),
            Counter(each.declared.state for each in counted),
        )
        floors = layers.floors[lane.backend.pk]
        return Column(
            lane,
            {state: measured[state] for state in STATES},
            {state: declared[state] for state in DECLARED_STATES},
            sum(len(row.cells[index].findings) for row in rows),
            [each for each in floors if each.held and filters.domain in ("", each.floor.domain.name)],
            refused.get(lane.backend.pk),
        )

    columns = [column(index, lane) for index, lane in enumerate(lanes)]
    return Matrix(columns, [row for row in rows if _is_wanted(row, lanes, filters)], ruled_out)


def domains_of(backend: Backend) -> list[str]:
    """Those that it has evidence or claims in."""
    measured = (name for names in backend.states.values_list("domains", flat=True) for name in names)
    return sorted({*measured, *backend.declared_domains.values_list("name", flat=True)})


def coverage_by_domain(backend: Backend) -> dict[str, Matrix]:
    """Its column in each, and its failing ops' rows."""
    return {
        domain: matrix(Filters(domain=domain, state="failing"), [backend]) for domain in domains_of(backend)
    }


def _with_results(domain: str) -> set[int]:
    """The ids of backends."""
    states = SuiteState.objects.filter(has_results=True).values_list("backend", "domains")
    return {key for key, domains in states if not domain or domain in domains}


def _refused_opsets(backends: Sequence[Backend], domain: str) -> dict[int, int]:
    """Domains number their opsets apart, so with none chosen it speaks of the default one."""
    refusals = Tally.objects.filter(
        state__backend__in=backends, op__domain__name=domain or DEFAULT_DOMAIN, reason="opset"
    )
    oldest = refusals.values("state__backend").annotate(oldest=Min("opset"))
    return {each["state__backend"]: each["oldest"] for each in oldest}


def _is_wanted(row: Row, lanes: Sequence[Lane], filters: Filters) -> bool:
    if filters.state and filters.state not in {cell.state for cell in row.cells}:
        return False
    if filters.declared and filters.declared not in {cell.declared.state for cell in row.cells}:
        return False
    shown = list(zip(lanes, row.cells, strict=True))
    measured = {cell.state for lane, cell in shown if lane.measured}
    declared = {cell.declared.state for lane, cell in shown if lane.declared}
    return not filters.differences or len(measured) > 1 or len(declared) > 1
