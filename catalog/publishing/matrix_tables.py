"""A matrix as CSV, and as a Markdown table that can stand in for a hand-kept one."""

import csv
import io
from collections.abc import Iterator
from itertools import groupby

from catalog.publishing.cell_words import types_by_support, types_in_words
from catalog.publishing.markdown import table, text
from catalog.queries.matrix import Matrix, MatrixRow
from catalog.rules.cells import Cell

_MARKS = {"full": "✅", "partial": "🟡", "none": "❌", "failing": "🛑", "untested": "❔", "unknown": "❔"}
_LEGEND = (
    "✅ fully · 🟡 in part · ❌ not supported · 🛑 a wrong result, error or crash · ❔ not known.\n"
    "A cell with passed/tried cases is measured, and one without is what the backend declares.\n"
    "Its mark is the worst of all its cases, so see the types for where an op works."
)


def as_csv(matrix: Matrix) -> str:
    """Returns the matrix as CSV, with a byte order mark, without which spreadsheets misread UTF-8."""
    fields = ("measured", "passed", "total", "skipped", "declared")
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(
        [
            "domain",
            "op",
            "category",
            *(f"{column.backend} {name}" for column in matrix.columns for name in fields),
            # Last, so that the other columns keep their places.
            *(f"{column.backend} types" for column in matrix.columns),
        ]
    )
    for row in matrix.rows:
        names = map(_not_a_formula, (row.op.domain.name, row.op.name, row.op.category_name))
        facts = (
            (cell.state, cell.passed, cell.total, cell.skipped, cell.declared.state) for cell in row.cells
        )
        types = (_not_a_formula(types_in_words(cell.pairs)) for cell in row.cells)
        writer.writerow([*names, *(fact for of_cell in facts for fact in of_cell), *types])
    return f"\ufeff{out.getvalue()}"


def as_markdown(matrix: Matrix) -> str:
    lanes = matrix.layers.lanes
    header = ["Op"]
    for lane in lanes:
        header.append(text(lane.backend.slug))
        if lane.measured and lane.declared:
            header.append(text(f"{lane.backend} declared"))
    header += [text(f"{lane.backend} types") for lane in lanes if lane.measured]

    def cells(row: MatrixRow) -> Iterator[str]:
        yield text(row.op.name)
        for lane, cell in zip(lanes, row.cells, strict=True):
            if lane.measured:
                yield _MARKS[cell.state] + (f" {cell.passed}/{cell.total}" if cell.total else "")
            if lane.declared:
                yield _MARKS[cell.declared.state]
        yield from (_types(cell) for lane, cell in zip(lanes, row.cells, strict=True) if lane.measured)

    parts = [_LEGEND, *_scope(matrix)]
    for domain, rows in groupby(matrix.rows, lambda row: row.op.domain.name):
        parts += [f"## {text(domain)}", table(header, (list(cells(row)) for row in rows))]
    return "\n\n".join(parts) + "\n"


def _scope(matrix: Matrix) -> Iterator[str]:
    """Yields sentences that name the filters on cases, and the backends' versions."""
    filters = matrix.filters
    chosen = {"type": filters.dtype, "opset": filters.opset, "suite": filters.suite}
    limits = [f"{name} {text(str(value))}" for name, value in chosen.items() if value not in ("", None)]
    if limits:
        yield f"Only for {', '.join(limits)}."
    versions = [
        f"{text(backend.slug)} {text(backend.version)}" for backend in matrix.backends if backend.version
    ]
    if versions:
        yield f"Versions: {', '.join(versions)}."


def _types(cell: Cell) -> str:
    return "; ".join(
        f"{support}: {' '.join(map(text, names))}"
        for support, names in types_by_support(cell.pairs)
        if support != "untested"
    )


def _not_a_formula(value: str) -> str:
    """Puts a quote before what a spreadsheet would take for a formula.

    One that parts cells by semicolons finds a cell after each, so those are guarded too.
    """
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part
        for part in value.split(";")
    )
