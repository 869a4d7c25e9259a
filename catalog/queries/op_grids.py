"""One op, broken down by type and by version."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from catalog.models import Backend, Op, OpVersion, Tally
from catalog.queries.evidence import cells_by, evidence_frame, versions_of
from catalog.queries.filters import Filters
from catalog.queries.matrix import qualified
from catalog.rules.cells import Cell
from catalog.rules.dtypes import dtype_order, is_container


@dataclass(frozen=True)
class GridRow:
    label: str
    filters: Filters  # that lead to the cases behind its cells
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Grids:
    overall: GridRow
    by_type: list[GridRow]
    by_version: list[GridRow]


def op_grids(op: Op, backends: Sequence[Backend], filters: Filters, allowed_dtypes: Iterable[str]) -> Grids:
    versions = versions_of(Op.objects.filter(pk=op.pk))
    own: Sequence[OpVersion] = versions[op.pk]
    tallies = Tally.objects.filter(op=op, state__backend__in=backends)

    def row(label: str, narrowed: Filters) -> GridRow:
        cells = cells_by(evidence_frame(tallies, narrowed, versions), "op_id")
        found = (cells.get((op.pk, backend.slug), Cell()) for backend in backends)
        return GridRow(label, narrowed, [qualified(cell, own, narrowed) for cell in found])

    any_type = replace(filters, dtype="")
    typed = cells_by(evidence_frame(tallies, any_type, versions), "dtype")
    # Untested sequences and optionals would bury the tensor types under dozens of empty rows.
    dtypes = {dtype for dtype in allowed_dtypes if not is_container(dtype)} | {
        dtype for dtype, _ in typed if dtype
    }
    by_type = [
        GridRow(
            dtype,
            replace(filters, dtype=dtype),
            [qualified(typed.get((dtype, backend.slug), Cell()), own, filters) for backend in backends],
        )
        for dtype in sorted(dtypes, key=dtype_order)
    ]
    by_version = [row(str(version.since), replace(filters, opset=version.since)) for version in reversed(own)]
    return Grids(row("All types", any_type), by_type, by_version)
