"""Lays what is declared, and the findings, over measured cells. Every page with a cell goes through here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet

from catalog.models import Backend, KnownIssue, Op
from catalog.queries.claims import Claims
from catalog.queries.costs import costs_of
from catalog.queries.evidence import versions_of
from catalog.queries.filters import Filters
from catalog.queries.findings import Finding, findings_of
from catalog.queries.floors import floor_reports, floors_in_force
from catalog.queries.observations import repeatability_of
from catalog.rules.cells import Cell
from catalog.rules.declared import Form
from catalog.rules.determinism import Repeatability, weakest
from catalog.rules.timings import typical
from catalog.rules.versions import version_in_force


class Layers:
    def __init__(self, backends: Sequence[Backend], ops: QuerySet[Op]) -> None:
        self.versions = versions_of(ops)
        self._issues = list(KnownIssue.objects.in_force())
        self.claims = Claims(backends)
        self.floors = floor_reports(backends, floors_in_force(), self.claims)
        self._repeatability = repeatability_of(backends, ops)
        self._costs = costs_of(backends)
        self.findings = findings_of(
            backends, ops, self.versions, self.claims, self.floors, self._repeatability, self._costs
        )
        self._findings_by_cell: dict[tuple[int, int | None], list[Finding]] = defaultdict(list)
        for finding in self.findings:
            self._findings_by_cell[finding.backend.pk, finding.op.pk if finding.op else None].append(finding)

    def cell(self, measured: Cell, backend: Backend, op: Op, filters: Filters) -> Cell:
        forms = self.versions[op.pk]
        return replace(
            measured,
            older_versions_untested=_older_versions_untested(measured, forms, filters),
            determinism=weakest(self.repeatability(backend, op, filters)),
            cost=typical(
                each
                for each in self._costs.get((backend.pk, op.pk), ())
                if filters.dtype in ("", each.timed.dtype) and filters.suite in ("", each.timed.suite)
            ),
            has_known_issue=measured.state == "failing"
            and any(each.names_cell(backend.slug, op.domain.name, op.name) for each in self._issues),
            declared=self.claims.declared(backend, op, forms, filters.dtype, filters.opset),
            findings=tuple(each.kind for each in self.findings_in(backend, op, filters)),
        )

    def repeatability(self, backend: Backend, op: Op, filters: Filters) -> list[Repeatability]:
        numbers = [form.since for form in self.versions[op.pk]]
        in_force = None if filters.opset is None else version_in_force(numbers, filters.opset)
        return [
            each
            for each in self._repeatability.get((backend.pk, op.pk), ())
            if filters.dtype in ("", each.dtype)
            and filters.suite in ("", each.suite)
            and (filters.opset is None or each.version in (None, in_force))
        ]

    def findings_in(self, backend: Backend, op: Op, filters: Filters) -> list[Finding]:
        found = self._findings_by_cell.get((backend.pk, op.pk), ())
        return [
            each for each in found if each.is_within(filters, [form.since for form in self.versions[op.pk]])
        ]


def findings_matching(slugs: Sequence[str], domain: str, op: str, kind: str) -> list[Finding]:
    backends = Backend.objects.filter(slug__in=slugs) if slugs else Backend.objects.all()
    ops = Op.objects.listed().select_related("domain")
    found = Layers(list(backends), ops.filter(domain__name=domain) if domain else ops).findings
    return [
        each
        for each in found
        if kind in ("", each.kind)
        and (each.op or not domain)
        and (not op or (each.op and op.lower() in map(str.lower, each.op.names)))
    ]


def exists(forms: Sequence[Form], filters: Filters) -> bool:
    """An op that the opset lacks, or that cannot take the type, is not untested: it is no row."""
    if forms and filters.opset is not None:
        in_force = version_in_force((form.since for form in forms), filters.opset)
        forms = [form for form in forms if form.since == in_force and not form.deprecated]
        if not forms:
            return False
    allowed = {dtype for form in forms for dtype in form.dtypes}
    return not (filters.dtype and allowed) or filters.dtype in allowed


def _older_versions_untested(cell: Cell, forms: Sequence[Form], filters: Filters) -> bool:
    """A refusal of the newest version says nothing about the older ones, which most models use."""
    if filters.opset is not None or not cell.versions or cell.reasons == ("op",):
        return False
    older = [form for form in forms if form.since < cell.versions[0]]
    return bool(older) and exists(older, filters)
