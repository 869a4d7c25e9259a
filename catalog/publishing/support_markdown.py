"""A backend's support page in Markdown."""

from collections.abc import Iterator, Sequence

from catalog.models import Backend
from catalog.publishing.markdown import prose, table, text
from catalog.publishing.support_words import (
    declared_in,
    evidence_of,
    explanation_of,
    faults_in,
    limits_of,
    measured_in,
)
from catalog.queries.support_tables import SupportRow, SupportTable
from catalog.wording.legends import SUPPORT_SYMBOLS, meanings_for_a_legend


def support_as_markdown(backend: Backend, tables: Sequence[SupportTable]) -> str:
    parts = [f"# Ops that {text(backend.slug)} {prose(backend.version)}".rstrip() + " supports"]
    if backend.device:
        parts.append(f"On {text(backend.device)}.")
    parts.append(explanation_of(tables) if tables else "It has no results, and has declared nothing.")
    if any(support_table.column.suites for support_table in tables):
        has_references = any(support_table.column.score.references for support_table in tables)
        meanings = (
            f"{SUPPORT_SYMBOLS[support]} **{support}**: {meaning}."
            for support, meaning in meanings_for_a_legend(with_reference=has_references).items()
        )
        parts.append(" ".join(meanings))
    for support_table in tables:
        parts += [
            f"## {text(support_table.domain)}",
            prose(evidence_of(support_table)),
            *_table(support_table),
        ]
    return "\n\n".join(parts) + "\n"


def _table(support_table: SupportTable) -> Iterator[str]:
    is_measured = bool(support_table.column.suites)
    is_shown = {
        "Op": True,
        "Opsets": support_table.has_opsets,
        "Measured": is_measured,
        "Limits and faults": is_measured,
        "Declared": support_table.column.lane.declared,
    }
    header = [name for name, shown in is_shown.items() if shown]
    rows = ({"Op": text(op.name), **_cells(row)} for op, own_rows in support_table.ops for row in own_rows)
    if support_table.ops:
        yield table(header, ([cells[name] for name in header] for cells in rows))
    if support_table.unknown:
        names = ", ".join(text(op.name) for op in support_table.unknown)
        yield f"Nothing is known of: {names}."


def _cells(row: SupportRow) -> dict[str, str]:
    measured = (
        f"{SUPPORT_SYMBOLS[support]} {support}: {prose(dtypes)}" for support, dtypes in measured_in(row)
    )
    limits = [*limits_of(row), *(words for _, words in faults_in(row))]
    return {
        "Opsets": row.span.label,
        "Measured": "<br>".join(measured) or f"{SUPPORT_SYMBOLS['untested']} untested",
        "Limits and faults": "<br>".join(map(prose, limits)),
        "Declared": "<br>".join(map(prose, filter(None, (declared_in(row), *row.span.claim.remarks)))),
    }
