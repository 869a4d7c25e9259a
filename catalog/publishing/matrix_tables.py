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
    """With a byte order mark, without which spreadsheets misread UTF-8."""
    fields = ("measured", "passed", "total", "skipped", "declared")
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(
        [
            "domain",
            "op",
            "category",
            *(f"{each.backend} {name}" for each in matrix.columns for name in fields),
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
        writer.writerow([*names, *(fact for each in facts for fact in each), *types])
    return f"\ufeff{out.getvalue()}"


def as_markdown(matrix: Matrix) -> str:
    lanes, filters = matrix.layers.lanes, matrix.filters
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

    chosen = {"type": filters.dtype, "opset": filters.opset, "suite": filters.suite}
    limits = ", ".join(
        f"{name} {text(str(value))}" for name, value in chosen.items() if value not in ("", None)
    )
    versions = ", ".join(
        f"{text(each.backend.slug)} {text(each.backend.version)}" for each in lanes if each.backend.version
    )
    parts = [_LEGEND, limits and f"Only for {limits}.", versions and f"Versions: {versions}."]
    for domain, rows in groupby(matrix.rows, lambda row: row.op.domain.name):
        parts += [f"## {text(domain)}", table(header, (list(cells(row)) for row in rows))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _types(cell: Cell) -> str:
    return "; ".join(
        f"{support}: {' '.join(map(text, names))}"
        for support, names in types_by_support(cell.pairs)
        if support != "untested"
    )


def _not_a_formula(value: str) -> str:
    """A spreadsheet that parts cells by semicolons finds a cell after each, so those are guarded too."""
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part
        for part in value.split(";")
    )
