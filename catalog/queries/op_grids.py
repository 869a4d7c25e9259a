"""One op, broken down by type and by version."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from catalog.models import Backend, Op, Tally
from catalog.queries.evidence import cells_by, evidence_frame
from catalog.queries.filters import Filters
from catalog.queries.findings import Finding
from catalog.queries.layers import Layers
from catalog.queries.matrix import Lane, lanes_of
from catalog.rules.cells import Cell
from catalog.rules.dtypes import dtype_order, is_container


@dataclass(frozen=True)
class GridRow:
    label: str
    filters: Filters  # that lead to the cases behind its cells
    cells: Sequence[tuple[Lane, Cell]]


@dataclass(frozen=True)
class Grids:
    by_type: list[GridRow]
    by_version: list[GridRow]
    findings: list[Finding]


def op_grids(op: Op, backends: Sequence[Backend], filters: Filters, allowed_dtypes: Iterable[str]) -> Grids:
    layers = Layers(backends, Op.objects.filter(pk=op.pk).select_related("domain"))
    lanes = lanes_of(backends, filters, layers)
    tallies = Tally.objects.filter(op=op, state__backend__in=backends)

    def row(label: str, narrowed: Filters, cells: Mapping[tuple[Any, str], Cell], key: int | str) -> GridRow:
        measured = ((lane, cells.get((key, lane.backend.slug), Cell())) for lane in lanes)
        return GridRow(
            label,
            narrowed,
            [(lane, layers.cell(cell, lane.backend, op, narrowed)) for lane, cell in measured],
        )

    def whole_op(label: str, narrowed: Filters) -> GridRow:
        return row(
            label, narrowed, cells_by(evidence_frame(tallies, narrowed, layers.versions), "op_id"), op.pk
        )

    typed = cells_by(evidence_frame(tallies, filters, layers.versions), "dtype")
    entries = (entry for backend in backends for entry in layers.claims.of(backend, op, ()).entries)
    known = set(allowed_dtypes) or {dtype for entry in entries for dtype in entry.dtypes or ()}
    # Untested sequences and optionals would bury the tensor types under dozens of empty rows.
    dtypes = {dtype for dtype in known if not is_container(dtype)} | {dtype for dtype, _ in typed if dtype}
    by_type = [
        row(dtype, replace(filters, dtype=dtype), typed, dtype) for dtype in sorted(dtypes, key=dtype_order)
    ]
    forms = reversed(layers.versions[op.pk])
    by_version = [whole_op(str(each.since), replace(filters, opset=each.since)) for each in forms]
    return Grids(
        [whole_op("All types", filters), *by_type], by_version, [each for each in layers.findings if each.op]
    )
