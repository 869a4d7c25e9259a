"""Findings are worked out when they are asked for, so they follow every edit and vanish with their cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse

from catalog.models import Backend, CaseResult, FastMathObservation, Op, Tally
from catalog.queries.claims import Claims
from catalog.queries.costs import Costs
from catalog.queries.evidence import Versions
from catalog.queries.filters import Filters
from catalog.queries.floors import FloorReport
from catalog.rules.declared import OpClaims
from catalog.rules.determinism import Repeatability
from catalog.rules.fast_math import allowed_flags
from catalog.rules.findings import RULES, Cases, Subject
from catalog.rules.versions import version_in_force
from runners.documents import LAWS_SUITE


@dataclass(frozen=True)
class Finding:
    kind: str
    backend: Backend
    op: Op | None
    version: int | None
    dtype: str
    detail: str

    @property
    def evidence_url(self) -> str:
        if self.kind == "fast-math":
            return f"{reverse('numerics')}?backend={self.backend}#witnesses"
        if self.op is None:
            return f"{reverse('backend-cases', args=[self.backend.slug])}?suite={LAWS_SUITE}"
        if self.kind == "cost":
            return reverse(
                "op-cost", args=[self.op.domain.name, self.op.name], query={"backend": self.backend}
            )
        cell = reverse("cell", args=[self.backend.slug, self.op.domain.name, self.op.name])
        return cell + Filters(dtype=self.dtype).case_query

    def is_within(self, filters: Filters, versions: Sequence[int]) -> bool:
        in_force = self.version if filters.opset is None else version_in_force(versions, filters.opset)
        return (not filters.dtype or self.dtype in ("", filters.dtype)) and self.version in (None, in_force)


def findings_of(
    backends: Sequence[Backend],
    ops: QuerySet[Op],
    versions: Versions,
    claims: Claims,
    floors: Mapping[int, Sequence[FloorReport]],
    repeatability: Mapping[tuple[int, int], Sequence[Repeatability]],
    costs: Costs,
) -> list[Finding]:
    """Those of these ops, and those that belong to no op."""
    telling = Q(state__backend__declaration__isnull=False) | Q(inputs_changed=True)
    cases = _cases(Tally.objects.filter(telling, op__in=ops), backends)
    missed: dict[tuple[int, int, str], list[str]] = defaultdict(list)
    for backend_id, reports in floors.items():
        for report in reports:
            for name in report.standing.missing if report.held else ():
                missed[backend_id, report.floor.domain_id, name].append(str(report.floor))
    relaxations: dict[tuple[int, int | None], list[tuple[str, str]]] = defaultdict(list)
    observed = FastMathObservation.objects.filter(state__backend__in=backends, observed=True)
    for backend_id, op_id, flag, witness in observed.values_list("state__backend", "op", "flag", "detail"):
        relaxations[backend_id, op_id].append((flag, witness))
    laws = CaseResult.objects.filter(
        state__backend__in=backends, state__suite=LAWS_SUITE, op=None, outcome="fail"
    )
    broken_laws = list(laws.order_by("case").values_list("state__backend", "case"))

    def subject(backend: Backend, op: Op | None) -> Subject:
        declaration = claims.declaration(backend)
        common: dict[str, Any] = {
            "relaxations": relaxations.get((backend.pk, op.pk if op else None), ()),
            "allowed_flags": allowed_flags(declaration),
        }
        if op is None:
            return Subject(
                OpClaims(), broken_laws=[law for key, law in broken_laws if key == backend.pk], **common
            )
        own = cases.get((backend.pk, op.pk), ())
        return Subject(
            claims.of(backend, op, versions[op.pk]),
            own,
            declared_for=(declaration and declaration.version) or "",
            unmet={dtype: claims.unmet(backend, op, dtype) for dtype in {each.dtype for each in own}},
            floors_missed=missed.get((backend.pk, op.domain_id, op.name), ()),
            contract=op.contract,
            repeatability=repeatability.get((backend.pk, op.pk), ()),
            costs=costs.get((backend.pk, op.pk), ()),
            **common,
        )

    in_order = [None, *sorted(ops, key=lambda op: (op.domain.name, op.name))]
    found = []
    for backend in sorted(backends, key=lambda each: each.slug):
        subjects = [(op, subject(backend, op)) for op in in_order]
        found += [
            Finding(kind, backend, op, each.version, each.dtype, each.detail)
            for kind, rule in RULES.items()
            for op, facts in subjects
            for each in sorted(rule(facts), key=lambda each: (each.version or 0, each.dtype))
        ]
    return found


def _cases(
    tallies: QuerySet[Tally], backends: Sequence[Backend]
) -> Mapping[tuple[int, int], Sequence[Cases]]:
    tried: QuerySet[Any] = tallies.filter(state__backend__in=backends, lowered=False).exclude(
        outcome="skipped"
    )
    described = tried.annotate(
        measured_on=Coalesce("partial_run__backend_version", "state__base_run__backend_version", Value("")),
        # No rule asks a pass for its other types, and decoding them would take most of the time.
        other_types=Case(When(~Q(outcome="pass"), then="types")),
    )
    cases: dict[tuple[int, int], list[Cases]] = defaultdict(list)
    columns = ({"number": "count", "types": "other_types"}.get(name, name) for name in Cases._fields)
    for backend_id, op_id, *facts in described.values_list("state__backend", "op", *columns):
        cases[backend_id, op_id].append(Cases(*facts))
    return cases
