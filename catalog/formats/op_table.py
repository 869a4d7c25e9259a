"""A hand-kept table of ops, in Markdown or CSV, with marks of support, versions, types or notes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from catalog.formats.checking import slug_from
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions
from catalog.formats.op_table_cells import MARKS, Span, Support, mark_in, spans_in, types_in
from catalog.formats.tables import Row, csv_rows, markdown_rows
from catalog.rules.dtypes import COMMON_DTYPES, canonical_dtype
from runners.documents import DEFAULT_DOMAIN, FORMAT, Declaration, DeclaredOp, Opset, Target
from runners.json_bytes import BadDocument, text_of

_OP = re.compile(r"(\w+[ _])?(ops?|operators?|operations?)([ _](name|type))?|name", re.IGNORECASE)
_ROLES = {  # by a word of the heading, in this order
    "note": "note|comment|limitation|restriction|remark|description|constraint",
    "domain": "^domain$",
    "versions": "opset|version|since",
    "types": "type|precision",
    "support": "support|status|implemented",
}


@dataclass
class _Columns:
    header: Row
    op: int
    by_role: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def cell(self, row: Row, role: str) -> str:
        return row.cell(next(iter(self.by_role[role]), None))


def recognises(start: str) -> bool:
    return not start.startswith(("{", "<?xml", "<test")) and any(
        _is_header(row.cells) for row in _rows(start, first=True)
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    entries: dict[str, dict[str, list[str | DeclaredOp]]] = defaultdict(lambda: defaultdict(list))
    unstated = []
    for columns, rows in _tables(text_of(data)):
        for row in rows:
            if not row.cell(columns.op):
                raise row.fault("it names no op.")
            said = list(_claims(columns, row, options.domain or DEFAULT_DOMAIN, catalog))
            unstated += [] if said else [row.cell(columns.op)]
            for backend, domain, entry in said:
                entries[backend][domain].append(entry)
    if not entries:
        raise BadDocument(
            "body", "no table was found with a column of ops (Op, Operator, Name) and a row under it."
        )
    declarations = {slug: _declaration(by_domain, options) for slug, by_domain in entries.items()}
    warnings = [f"{len(unstated):,} row(s) say neither yes nor no, such as {name}." for name in unstated[:1]]
    return Imported(declarations=declarations, warnings=warnings)


def _is_header(cells: Sequence[str]) -> bool:
    return any(map(_OP.fullmatch, cells))


def _likeness(cells: Sequence[str]) -> int:
    """A title may speak of ops too, but it has fewer cells, and none of a header's other words."""
    has_role = any(
        re.search("|".join(_ROLES.values()), cell, re.IGNORECASE) for cell in cells if not _OP.fullmatch(cell)
    )
    return _is_header(cells) * (2 * sum(map(bool, cells)) + has_role)


def _rows(text: str, *, first: bool = False) -> list[Row]:
    rows = markdown_rows(text)
    if any(row.is_header for row in rows):
        return [row for row in rows if (row.is_header or not first) and not row.cell(0).startswith("# ")]
    found = csv_rows(text, _likeness)
    return [row for row in [next(found, None)] if row] if first else list(found)


def _tables(text: str) -> Iterator[tuple[_Columns, list[Row]]]:
    tables: list[list[Row]] = []
    for row in _rows(text):
        if row.is_header:
            tables.append([row])
        elif tables and not re.match(r"#+ ", row.cell(0)):
            tables[-1].append(row)
    return ((_columns(header, rows), rows) for header, *rows in tables if _is_header(header.cells))


def _columns(header: Row, rows: Sequence[Row]) -> _Columns:
    """A column of marks whose heading names neither support nor a type is a backend's."""
    named = [index for index, cell in enumerate(header.cells) if _OP.fullmatch(cell)]
    columns = _Columns(header, min(named, key=lambda index: header.cells[index].lower() == "name"))
    for index, heading in enumerate(header.cells):
        marks = [
            mark_in(row.cell(index)) for row in rows if MARKS.get(mark_in(row.cell(index)), "") is not None
        ]
        has_marks = 2 * sum(mark in MARKS and not mark.isdecimal() for mark in marks) > len(marks)
        has_marks |= bool(marks) and set(marks) <= {"0", "1"}
        role = next(
            (role for role, words in _ROLES.items() if re.search(words, heading, re.IGNORECASE)), None
        )
        if canonical_dtype(heading) in COMMON_DTYPES:
            role = "type mark"
        elif has_marks and role is None and heading:
            role = "backend"
        if role and index != columns.op:
            columns.by_role[role].append(index)
    if len(columns.by_role["backend"]) == 1 and not columns.by_role["support"]:
        columns.by_role["support"] = columns.by_role.pop("backend")
    if len(columns.by_role["versions"]) > 1:
        raise header.fault("several columns give versions. Keep one, with ranges such as 7-12.")
    if len(set(filter(None, header.cells))) > 1 and not any(columns.by_role.values()):
        raise header.fault("no column says what is supported. Name one Supported, Opset, Types or Notes.")
    return columns


def _support(columns: _Columns, row: Row, index: int) -> Support:
    if (mark := mark_in(row.cell(index))) not in MARKS:
        heading = columns.header.cell(index)
        raise row.fault(
            f"{row.cell(index)[:50]!r} under {heading!r} could mean either. Write yes, no or partial."
        )
    return MARKS[mark]


def _overall(marks: Sequence[Support]) -> Support:
    """Several columns of support are steps, all of which must work."""
    return next((worst for worst in (False, None, "partial") if worst in marks), True)


def _claims(
    columns: _Columns, row: Row, domain: str, catalog: Catalog
) -> Iterator[tuple[str, str, DeclaredOp]]:
    roles, versions = columns.by_role, columns.cell(row, "versions")
    denied = [False] if mark_in(versions) in ("none", "no", "unsupported", "not supported") else []
    overall = _overall([*denied, *(_support(columns, row, index) for index in roles["support"])])
    dtypes = types_in(columns.cell(row, "types"))
    said: list[tuple[str, list[str] | None, Support]] = [(UNNAMED, dtypes if overall else None, overall)]
    if roles["type mark"] and overall:
        said = [
            (UNNAMED, [canonical_dtype(columns.header.cell(n))], _support(columns, row, n))
            for n in roles["type mark"]
        ]
    elif roles["backend"] and not roles["support"]:
        said = [
            (slug_from(columns.header.cell(n)), dtypes, _support(columns, row, n)) for n in roles["backend"]
        ]
    note = " ".join(filter(None, map(row.cell, roles["note"]))) or None
    for named, span in _spans(columns, row, "" if denied else versions):
        own_domain = named or columns.cell(row, "domain") or domain
        op = catalog(own_domain).op_spelt(row.cell(columns.op)) or row.cell(columns.op)
        for backend, types, supported in said:
            if supported is not None:
                yield backend, own_domain, DeclaredOp(op, span, types, supported=supported, note=note)


def _spans(columns: _Columns, row: Row, cell: str) -> list[tuple[str | None, Span | None]]:
    heading = columns.cell(columns.header, "versions").lower()
    if MARKS.get(mark_in(cell), "") is None or cell.lower() in ("all", "any"):
        return [(None, None)]
    try:
        return list(spans_in(cell, are_starts=bool(re.search("since|min|from", heading))))
    except ValueError as problem:
        raise row.fault(str(problem)) from problem


def _declaration(by_domain: dict[str, list[str | DeclaredOp]], options: ImportOptions) -> Declaration:
    main = options.domain or DEFAULT_DOMAIN
    main = main if main in by_domain else next(iter(by_domain))
    opsets = [
        Opset(domain=domain, role="atomic" if domain == main else "extension", ops=ops)
        for domain, ops in by_domain.items()
    ]
    target = Target({} if options.opset is None else {main: str(options.opset)})
    return Declaration(format=FORMAT, target=target, opsets=opsets)
