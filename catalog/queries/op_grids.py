"""One op, broken down by type and by version."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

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
    cells: Sequence[tuple[Backend, Cell]]


@dataclass(frozen=True)
class Grids:
    by_type: list[GridRow]
    by_version: list[GridRow]


def op_grids(op: Op, backends: Sequence[Backend], filters: Filters, allowed_dtypes: Iterable[str]) -> Grids:
    versions = versions_of(Op.objects.filter(pk=op.pk))
    own: Sequence[OpVersion] = versions[op.pk]
    tallies = Tally.objects.filter(op=op, state__backend__in=backends)

    def row(label: str, narrowed: Filters, cells: Mapping[tuple[Any, str], Cell], key: int | str) -> GridRow:
        found = (cells.get((key, backend.slug), Cell()) for backend in backends)
        return GridRow(
            label,
            narrowed,
            [
                (backend, qualified(cell, own, narrowed))
                for backend, cell in zip(backends, found, strict=True)
            ],
        )

    def whole_op(label: str, narrowed: Filters) -> GridRow:
        return row(label, narrowed, cells_by(evidence_frame(tallies, narrowed, versions), "op_id"), op.pk)

    typed = cells_by(evidence_frame(tallies, filters, versions), "dtype")
    # Untested sequences and optionals would bury the tensor types under dozens of empty rows.
    dtypes = {dtype for dtype in allowed_dtypes if not is_container(dtype)} | {
        dtype for dtype, _ in typed if dtype
    }
    by_type = [
        row(dtype, replace(filters, dtype=dtype), typed, dtype) for dtype in sorted(dtypes, key=dtype_order)
    ]
    by_version = [whole_op(str(each.since), replace(filters, opset=each.since)) for each in reversed(own)]
    return Grids([whole_op("All types", filters), *by_type], by_version)
