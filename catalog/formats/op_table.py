"""A hand-kept table of ops, in Markdown or CSV, with marks of support, versions, types or notes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from catalog.formats import op_table_cells as cells
from catalog.formats.imported import Catalog, DomainNames, Imported, ImportOptions
from catalog.formats.op_table_cells import DENIAL, Span, Support
from catalog.formats.op_table_columns import (
    Columns,
    columns_of,
    domain_above,
    is_header,
    likeness,
    subject_of,
)
from catalog.formats.tables import Row, csv_rows, markdown_rows
from catalog.formats.type_words import type_spelt
from runners.documents import DEFAULT_DOMAIN, FORMAT, Declaration, DeclaredOp, Opset, Target
from runners.json_bytes import BadDocument, text_of

T = TypeVar("T")

_FIRST = re.compile(r"\b(?:since|min|minimum|from|first|lowest)\b")
_LAST = re.compile(r"\b(?:max|maximum|until|up to|last|latest|highest)\b")
_NOT_YET = re.compile(
    rf"(?:planned|todo|wip|in progress|coming soon|not yet|❌|{DENIAL.pattern})(?!\w)(?! [^(])"
)


class _Claim(NamedTuple):
    backend: str
    domain: str
    entry: DeclaredOp
    row: Row
    table: int  # its header's line


def recognises(start: str) -> bool:
    return not start.startswith(("{", "<?xml", "<test")) and any(
        is_header(row.cells) for row in _rows(start, first=True)
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    claims: list[_Claim] = []
    unstated, warnings = [], []
    for header, *rows in _tables(text_of(data)):
        domain = domain_above(header) or options.domain or DEFAULT_DOMAIN
        columns = columns_of(header, rows, options, catalog(domain))
        warnings += columns.warnings
        for row in rows:
            _check_shape(columns, row)
            said = list(_claims(columns, row, columns.cell(row, "domain") or domain, catalog))
            unstated += [] if said else [row.cell(columns.op)]
            claims += said
    warnings += (f"{len(unstated):,} row(s) say neither yes nor no, such as {name}." for name in unstated[:1])
    if not claims:
        nothing = "no table was found with a column of ops (Op, Operator, Name) and a row under it."
        raise BadDocument("body", warnings[-1] if unstated else nothing)
    warnings += list(_repeats(claims))[:1]
    entries: dict[str, dict[str, list[str | DeclaredOp]]] = defaultdict(lambda: defaultdict(list))
    for claim in claims:
        entries[claim.backend][claim.domain].append(claim.entry)
    declarations = {slug: _declaration(by_domain, options) for slug, by_domain in entries.items()}
    return Imported(declarations=declarations, warnings=warnings)


def _rows(text: str, *, first: bool = False) -> list[Row]:
    rows = markdown_rows(text)
    if any(row.is_header for row in rows):
        return [row for row in rows if row.is_header or not first]
    found = csv_rows(text, likeness)
    return [row for row in [next(found, None)] if row] if first else list(found)


def _tables(text: str) -> list[list[Row]]:
    """Each begins with its header. Rows that go on under a new heading are a table of their own."""
    tables: list[list[Row]] = []
    for row in _rows(text):
        if row.is_header:
            tables.append([row])
        elif tables and re.match(r"#+ ", row.cell(0)):
            tables.append([tables[-1][0]._replace(titles=[*row.titles, row.cell(0)])])
        elif tables:
            tables[-1].append(row)
    return [table for table in tables if len(table) > 1 and is_header(table[0].cells)]


def _check_shape(columns: Columns, row: Row) -> None:
    if not row.cell(columns.op):
        raise row.fault("it names no op.")
    width = max(index for index, heading in enumerate(columns.header.cells, 1) if heading)
    if extra := next(filter(None, row.cells[width:]), None):
        raise row.fault(
            f"{extra[:50]!r} is under no heading. In CSV, quote a cell that holds the separator; "
            "in Markdown, write a bar as \\|."
        )


def _parsed(columns: Columns, row: Row, index: int, parse: Callable[[str], T]) -> T:
    try:
        return parse(row.cell(index))
    except ValueError as problem:
        raise row.fault(f"{row.cell(index)[:50]!r} under {columns.headings([index])} {problem}") from problem


def _least(marks: Sequence[Support]) -> Support:
    """Several columns of support are steps, all of which must work."""
    return next((worst for worst in (False, None, "partial") if worst in marks), True)


def _claims(columns: Columns, row: Row, domain: str, catalog: Catalog) -> Iterator[_Claim]:
    roles = columns.by_role
    details = (f"{columns.header.cell(n)}: {row.cell(n)}" for n in roles["detail"] if row.cell(n))
    note = " ".join(filter(None, (*map(row.cell, roles["note"]), *details))) or None
    said = [
        (backend, types, supported)
        for backend, indexes in columns.backends.items()
        for types, supported in _by_type(columns, row, _support(columns, row, indexes), catalog(domain))
    ]
    for named, span in _spans(columns, row):
        for op in _parsed(columns, row, columns.op, partial(cells.ops_in, names=catalog(named or domain))):
            for backend, types, supported in said:
                if supported is not None:
                    entry = DeclaredOp(op, span, types, supported=supported, note=note)
                    yield _Claim(backend, named or domain, entry, row, columns.header.line)


def _support(columns: Columns, row: Row, indexes: Sequence[int]) -> Support:
    roles = columns.by_role
    scope = [row.cell(n) for n in (*roles["versions"], *roles["types"])]
    notes = [row.cell(n).lower().rstrip(".") for n in roles["note"]]
    denial = next(chain(filter(cells.says_no, scope), filter(DENIAL.fullmatch, notes)), None)
    if indexes:
        marked = _least([_parsed(columns, row, n, cells.mark_in) for n in indexes])
        if marked and denial:
            raise row.fault(f"it is marked as supported, and also says {denial[:50]!r}.")
        return False if denial else marked
    if denial or not columns.listed_means:
        return False
    if columns.has_marks:
        return True
    if doubt := next(filter(_NOT_YET.match, notes), None):
        raise row.fault(f"the note {doubt[:50]!r} could mean either. Add a column Supported, with yes or no.")
    return None if scope and all(map(cells.is_blank, scope)) else True


def _by_type(
    columns: Columns, row: Row, overall: Support, names: DomainNames
) -> Iterator[tuple[list[str] | None, Support]]:
    def types_at(index: int) -> cells.Types:
        if cells.says_no(row.cell(index)):
            return cells.Types()
        return _parsed(columns, row, index, partial(cells.types_in, names=names))

    roles = columns.by_role
    if overall is None:
        return
    if roles["type mark"] and overall:
        for index in roles["type mark"]:
            dtype = type_spelt(subject_of(columns.header.cell(index)))
            yield [dtype], _least([overall, _parsed(columns, row, index, cells.mark_in)])
        return
    listed = types_at(roles["types"][0]) if roles["types"] else cells.Types()
    denied = list(listed.but or ())
    if denied and not overall:
        raise row.fault("it denies all types but some. Give those a row of their own, marked yes.")
    for index in roles["denied types"] if overall else ():
        lacking = types_at(index)
        if not (lacking.only or cells.is_blank(row.cell(index)) or cells.says_no(row.cell(index))):
            raise row.fault(f"under {columns.headings([index])}, name each type.")
        denied += lacking.only or ()
    yield listed.only, overall
    if denied:
        yield denied, False


def _spans(columns: Columns, row: Row) -> list[tuple[str | None, Span | None]]:
    cell = columns.cell(row, "versions")
    if cells.is_blank(cell) or cells.says_no(cell) or cell.lower() in ("all", "any"):
        return [(None, None)]
    heading = columns.cell(columns.header, "versions").lower().replace("_", " ")

    def parse(text: str) -> list[tuple[str | None, Span | None]]:
        bound = _LAST.search(heading)
        return list(cells.spans_in(text, "first" if _FIRST.search(heading) else "last" if bound else None))

    return _parsed(columns, row, columns.by_role["versions"][0], parse)


def _repeats(claims: Sequence[_Claim]) -> Iterator[str]:
    """Refuses rows that contradict each other, and warns of tables that overlap."""
    seen: dict[object, _Claim] = {}
    for claim in claims:
        entry = claim.entry
        scope = claim.backend, claim.domain, entry.name, entry.versions, frozenset(entry.dtypes or ())
        if (first := seen.setdefault(scope, claim)).entry.supported != entry.supported:
            raise claim.row.fault(
                f"line {first.row.line} says otherwise of {entry.name[:50]}. Keep one row, "
                "marked partial if need be; give each backend a column or a file of its own."
            )
        if first.table != claim.table:
            yield (
                f"{entry.name} is in two tables, on lines {first.row.line} and {claim.row.line}. "
                "All tables were read as one backend's."
            )


def _declaration(by_domain: dict[str, list[str | DeclaredOp]], options: ImportOptions) -> Declaration:
    main = options.domain or DEFAULT_DOMAIN
    main = main if main in by_domain else next(iter(by_domain))
    opsets = [
        Opset(domain=domain, role="atomic" if domain == main else "extension", ops=ops)
        for domain, ops in by_domain.items()
    ]
    target = Target({} if options.opset is None else {main: str(options.opset)})
    return Declaration(format=FORMAT, target=target, opsets=opsets)
