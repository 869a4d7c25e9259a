"""Works out which of a floor's ops each backend has."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from catalog.models import Backend, Floor, Op, Tally
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims
from catalog.queries.op_versions import versions_of
from catalog.rules.declared import CatalogVersion
from catalog.rules.floors import FloorStanding, standing, why_missing
from runners.common.json_bytes import BadDocument
from runners.documents import Opset


@dataclass(frozen=True)
class FloorReport:
    """How one backend meets one floor."""

    floor: Floor
    held: bool  # whether what is missing is a finding
    atomic: Opset | None
    standing: FloorStanding
    reasons: Mapping[str, str]  # for each op that is missing

    @property
    def missing_by_reason(self) -> list[tuple[str, list[str]]]:
        names: dict[str, list[str]] = defaultdict(list)
        for name, reason in self.reasons.items():
            names[reason].append(name)
        return list(names.items())


def floors_in_force() -> list[Floor]:
    """Returns the newest version of each floor."""
    floors = Floor.objects.select_related("domain").order_by("version")
    newest = {(floor.domain_id, floor.name): floor for floor in floors}
    return sorted(newest.values(), key=lambda floor: floor.pk)


def floor_named(wanted: str) -> Floor:
    """Finds the floor written as `[DOMAIN/]NAME[@VERSION]`. An empty name is the built-in one."""

    def spellings(floor: Floor, *names: str) -> set[str]:
        return {*names, *(f"{floor.domain}/{name}" for name in names)}

    in_force = floors_in_force()
    found = [
        floor
        for floor in in_force
        if wanted in spellings(floor, floor.name) or (floor.built_in and not wanted)
    ]
    if not found:
        every_version = Floor.objects.select_related("domain")
        found = [floor for floor in every_version if wanted in spellings(floor, str(floor))]
    if len(found) != 1:
        problem = "names a floor in several domains" if found else "names no floor"
        choices = ", ".join(f"{floor.domain}/{floor.name}" for floor in found or in_force)
        raise BadDocument("floor", f"{wanted[:100]!r} {problem}. Use one of: {choices}.")
    return found[0]


def is_held(backend: Backend, floor: Floor, claims: Claims) -> bool:
    """True if the backend must meet the floor."""
    if floor.backends:
        return backend.slug in floor.backends
    declaration = claims.declaration(backend)
    opsets = declaration.opsets if declaration else ()
    return any(opset.domain == floor.domain.name and (opset.ops or opset.all_available) for opset in opsets)


def floor_reports(
    backends: Sequence[Backend], floors: Sequence[Floor], claims: Claims
) -> dict[int, list[FloorReport]]:
    """Returns, by backend id, one report for each floor."""
    in_domains = Op.objects.filter(domain__in={floor.domain_id for floor in floors}).select_related("domain")
    named = {name for floor in floors for name in floor.ops}
    by_name = {(domain, name): op for (domain, name), op in ops_by_name(in_domains).items() if name in named}
    versions = versions_of(Op.objects.filter(pk__in=[op.pk for op in by_name.values()]))
    passing: dict[int, set[int]] = defaultdict(set)
    passes = Tally.objects.filter(
        state__backend__in=backends, op__in=by_name.values(), outcome="pass", lowered=False
    )
    for backend_id, op_id in passes.values_list("state__backend", "op").distinct():
        passing[backend_id].add(op_id)

    def report(backend: Backend, floor: Floor) -> FloorReport:
        ops = [op for name in floor.ops if (op := by_name.get((floor.domain.name, name)))]
        declared = {op.name for op in ops if claims.offers(backend, op, versions[op.pk], atomic_only=True)}
        found = standing(
            [op.name for op in ops],
            declared=declared,
            passing={op.name for op in ops if op.pk in passing[backend.pk]},
            markers={op.name for op in ops if op.marker or op.retired},
        )
        declaration = claims.declaration(backend)
        reasons = {
            op.name: _reason(backend, op, versions[op.pk], claims) for op in ops if op.name in found.missing
        }
        atomic = declaration.atomic() if declaration else None
        return FloorReport(floor, is_held(backend, floor, claims), atomic, found, reasons)

    return {backend.pk: [report(backend, floor) for floor in floors] for backend in backends}


def _reason(backend: Backend, op: Op, forms: Sequence[CatalogVersion], claims: Claims) -> str:
    """Returns why the op is missing from the backend's atomic opset."""

    def is_claimed(*, atomic_only: bool) -> bool:
        return claims.of(backend, op, forms, atomic_only=atomic_only).state().state in ("full", "partial")

    return why_missing(
        has_declaration=claims.declaration(backend) is not None,
        is_atomic=is_claimed(atomic_only=True),
        is_declared=is_claimed(atomic_only=False),
        unmet=claims.unmet(backend, op),
    )


def extensions_of(backend: Backend, reports: Sequence[FloorReport], claims: Claims) -> dict[str, list[str]]:
    """Returns, by domain, the ops that the backend declares beyond these floors."""
    required = {(report.floor.domain_id, name) for report in reports for name in report.standing.required}
    beyond: dict[str, list[str]] = defaultdict(list)
    ops = Op.objects.listed().filter(domain__declarers=backend, marker=False).select_related("domain")
    versions = versions_of(ops)
    for op in ops.order_by("domain__name", "name"):
        if (op.domain_id, op.name) not in required and claims.offers(backend, op, versions[op.pk]):
            beyond[op.domain.name].append(op.name)
    return dict(beyond)
