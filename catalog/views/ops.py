"""An op's page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.models import Op
from catalog.publishing.cell_html import CellWriter
from catalog.publishing.type_slots import TypeSlots
from catalog.queries.cases import first_failure
from catalog.queries.claims import needs_of
from catalog.queries.facts.store import Facts, facts_of
from catalog.queries.facts.support import waiting_types
from catalog.queries.faults import faults_in_cell
from catalog.queries.filters import Filters
from catalog.queries.listing import shown_backends
from catalog.queries.matrix import Matrix
from catalog.queries.observations import behaviour_of
from catalog.queries.op_grids import GridRow, OpGrids
from catalog.rules.versions import version_in_force
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters
from catalog.views.static_site import StaticRequest


def op_or_404(facts: Facts, name: str) -> Op:
    op = facts.op_named(name)
    if op is None:
        raise Http404
    return op


@with_filters
def op_page(request: HttpRequest, filters: Filters, domain: str, name: str) -> HttpResponse:
    filters = replace(filters.of_cases, domain=domain, backends=filters.backends, show=filters.show)
    backends = shown_backends(filters)
    facts = facts_of(domain)
    op = op_or_404(facts, name)
    index = facts.op_index[op.pk]
    matrix = Matrix(filters, backends, only=op, facts=facts)
    lanes, cells = matrix.layers.lanes, matrix.layers.cells(index)
    grids = OpGrids(matrix, index)
    failing = [lane.backend for lane, cell in zip(lanes, cells, strict=True) if cell.state == "failing"]
    # A static site has no pages for cells, so there this page lists their faults, in place of one case.
    is_static = isinstance(request, StaticRequest)
    with_faults = failing if is_static else []
    with_case = [] if is_static else failing
    versions = {version.since: version for version in op.versions.all()}
    chosen = (
        max(versions, default=None) if filters.opset is None else version_in_force(versions, filters.opset)
    )
    context = {
        "op": op,
        "description": Op.objects.values_list("description", flat=True).get(pk=op.pk),
        "filters": filters,
        "warnings": matrix.warnings,
        "backends": matrix.backends,
        "is_possible": matrix.layers.support.exists[index],
        "answers": sorted(zip(lanes, cells, strict=True), key=lambda answer: not answer[1].total),
        "failures": [(backend, first_failure(facts, backend, filters, op)) for backend in with_case],
        "faults": [row for backend in with_faults for row in faults_in_cell(facts, backend, op, filters)],
        "versions": list(reversed(versions.values())),
        "version": None if chosen is None else versions[chosen],
        "by_type": _grid(matrix, op, grids.by_type(), has_marks=False),
        "by_version": _grid(matrix, op, grids.by_version(), has_marks=True),
        "findings": matrix.findings.groups[:],
        "shows_measured": any(lane.measured for lane in lanes),
        "has_references": any(cell.is_reference for cell in cells),
        "shows_declared": any(lane.declared for lane in lanes),
        "behaviour": behaviour_of(op, filters, list(zip(matrix.backends, cells, strict=True))),
        "needs": needs_of(op, facts.claims.vocabularies[domain]),
        "last_edit": op.contract_edits.first(),
        "waiting_types": waiting_types(facts, index),
        "first_mention": op.mentions.select_related("run__backend").order_by("run__started_at").first(),
    }
    return render(request, "opmatrix/op.html", context)


def _grid(matrix: Matrix, op: Op, rows: Sequence[GridRow], *, has_marks: bool) -> dict[str, Any]:
    """Returns the context of one table.

    Without `has_marks`, each row is of one type, and its cells have one mark.
    """
    lanes = matrix.layers.lanes
    scored: set[str] = set()
    tried: set[str] = set()
    if has_marks:
        for row in rows:
            scored.update(row.scored_types)
            tried.update(dtype for cell in row.cells for dtype in cell.pairs)
    slots = TypeSlots(scored, tried, len(lanes))
    writer = CellWriter(slots, with_claims=matrix.asks_for_claims, with_counts=not has_marks)

    def drawn(row: GridRow) -> list[str]:
        return [
            writer.write(cell, lane, row.scored_types, cell_url(lane.backend, op, row.filters))
            for lane, cell in zip(lanes, row.cells, strict=True)
        ]

    return {"slots": slots, "lanes": lanes, "rows": [(row.label, drawn(row)) for row in rows]}
