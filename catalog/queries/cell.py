"""One cell, with all that stands behind its declared state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from catalog.models import Backend, Op, Tally
from catalog.queries.evidence import cells_by, evidence_frame
from catalog.queries.filters import Filters
from catalog.queries.findings import Finding
from catalog.queries.layers import Layers, exists
from catalog.rules.cells import Cell
from catalog.rules.determinism import Repeatability
from catalog.rules.versions import version_in_force
from runners.documents import DeclaredOp


@dataclass(frozen=True)
class CellDetail:
    cell: Cell
    entries: Sequence[DeclaredOp]
    findings: Sequence[Finding]
    possible: bool  # whether the opset has the op, and the op takes the type
    version: int | None  # that the opset selects
    at_any_opset: Cell
    repeatability: Sequence[Repeatability]


def cell_detail(backend: Backend, op: Op, filters: Filters) -> CellDetail:
    layers = Layers([backend], Op.objects.filter(pk=op.pk).select_related("domain"))
    forms = layers.versions[op.pk]

    def cell_under(chosen: Filters) -> Cell:
        frame = evidence_frame(Tally.objects.filter(state__backend=backend, op=op), chosen, layers.versions)
        return layers.cell(cells_by(frame, "op_id").get((op.pk, backend.slug), Cell()), backend, op, chosen)

    return CellDetail(
        cell_under(filters),
        layers.claims.of(backend, op, forms).entries,
        layers.findings_in(backend, op, filters),
        exists(forms, filters),
        None if filters.opset is None else version_in_force((form.since for form in forms), filters.opset),
        cell_under(replace(filters, opset=None)),
        layers.repeatability(backend, op, filters),
    )
