"""Findings are worked out when they are asked for, so they follow every edit and vanish with their cause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce
from django.urls import reverse

from catalog.models import Backend, Op, Tally
from catalog.queries.claims import Claims
from catalog.queries.evidence import Versions
from catalog.queries.filters import Filters
from catalog.queries.floors import FloorReport
from catalog.rules.findings import RULES, Cases, Subject
from catalog.rules.versions import version_in_force


@dataclass(frozen=True)
class Finding:
    kind: str
    backend: Backend
    op: Op
    version: int | None
    dtype: str
    detail: str

    @property
    def evidence_url(self) -> str:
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
) -> list[Finding]:
    cases = _cases(Tally.objects.filter(op__in=ops, state__backend__declaration__isnull=False), backends)
    missed: dict[tuple[int, int, str], list[str]] = defaultdict(list)
    for backend_id, reports in floors.items():
        for report in reports:
            for name in report.standing.missing if report.held else ():
                missed[backend_id, report.floor.domain_id, name].append(str(report.floor))
    found = []
    for op in ops:
        for backend in backends:
            own, floors_missed = (
                cases.get((backend.pk, op.pk), ()),
                missed.get((backend.pk, op.domain_id, op.name), ()),
            )
            if not (own or floors_missed):
                continue
            declaration = claims.declaration(backend)
            subject = Subject(
                claims.of(backend, op, versions[op.pk]),
                own,
                declared_for=(declaration and declaration.version) or "",
                unmet={dtype: claims.unmet(backend, op, dtype) for dtype in {each.dtype for each in own}},
                floors_missed=floors_missed,
            )
            found += [
                Finding(kind, backend, op, each.version, each.dtype, each.detail)
                for kind, rule in RULES.items()
                for each in rule(subject)
            ]
    kinds = list(RULES)
    return sorted(
        found,
        key=lambda each: (
            each.backend.slug,
            kinds.index(each.kind),
            each.op.domain.name,
            each.op.name,
            each.version or 0,
            each.dtype,
        ),
    )


def _cases(
    tallies: QuerySet[Tally], backends: Sequence[Backend]
) -> Mapping[tuple[int, int], Sequence[Cases]]:
    tried: QuerySet[Any] = tallies.filter(state__backend__in=backends, lowered=False).exclude(
        outcome="skipped"
    )
    described = tried.annotate(
        measured_on=Coalesce("partial_run__backend_version", "state__base_run__backend_version", Value(""))
    )
    cases: dict[tuple[int, int], list[Cases]] = defaultdict(list)
    columns = ("count" if name == "number" else name for name in Cases._fields)
    for backend_id, op_id, *facts in described.values_list("state__backend", "op", *columns):
        cases[backend_id, op_id].append(Cases(*facts))
    return cases
