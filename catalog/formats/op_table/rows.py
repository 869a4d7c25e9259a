"""Turns the rows of one op table into claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from catalog.formats.checking import DOMAIN, DOMAIN_RULE
from catalog.formats.imported import Catalog
from catalog.formats.op_table.backends import Backends
from catalog.formats.op_table.claims import BackendOp, RowClaim
from catalog.formats.op_table.columns import FORMS, Columns
from catalog.formats.op_table.footnotes import Footnotes, without_footnotes
from catalog.formats.op_table.marks import MARKS, Meanings, Support, is_blank
from catalog.formats.op_table.names import NamedOp, is_fit_to_add, is_known_op, ops_in
from catalog.formats.op_table.op_column import OpTable, row_frameworks
from catalog.formats.op_table.problems import Problems, examples, quoted
from catalog.formats.op_table.verdicts import RowReader, RowVerdict
from catalog.formats.op_table.words import DENIAL, DOUBT, LONGEST_TEXT
from catalog.formats.tables import TableRow
from runners.documents import DeclaredOp

_DEFAULT_DOMAIN_WORDS = ("onnx", "default", "standard", '""', "(default)", "ai.onnx (default)")
_TOTAL = re.compile(r"totals?\b", re.IGNORECASE)
_LIKE_OPS = re.compile(r"\w\*$|\w ?[/+] ?\w|~~|\w ?\(")


@dataclass
class Gathered:
    """What the tables of a file have given so far."""

    problems: Problems
    claims: list[RowClaim] = field(default_factory=list)
    in_doubt: set[BackendOp] = field(default_factory=set)
    unstated: list[str] = field(default_factory=list)  # names in rows that say neither yes nor no
    unstated_forms: set[BackendOp] = field(default_factory=set)  # ops with such a row for one of their forms
    unclear_notes: list[str] = field(default_factory=list)  # ops that are full despite a note
    capped: list[str] = field(default_factory=list)  # ops whose newest version is a lone number
    unknown_names: list[str] = field(default_factory=list)  # names that were kept out of a curated domain

    def claims_by_form(self) -> list[RowClaim]:
        """Returns the claims, marking those that are about one form of their op. Where `Relu6

        Clip` has a yes and `Clip

        Clip` has nothing, the yes is for one form of Clip.
        """
        return [
            claim._replace(is_one_form=True) if claim.backend_op in self.unstated_forms else claim
            for claim in self.claims
        ]

    def warnings(self) -> Iterator[str]:
        if unknown_names := list(dict.fromkeys(self.unknown_names)):
            yield f"Left out, since the domain has no such op: {examples(unknown_names)}."
        if self.unstated:
            yield f"{len(self.unstated):,} row(s) say neither yes nor no, such as {self.unstated[0][:50]}."
        if capped := list(dict.fromkeys(self.capped)):
            yield (
                "A lone number is one version, so any newer versions count as unsupported: "
                f"{examples(capped)}. If it is the first that works, head the column Since."
            )
        if noted := list(dict.fromkeys(self.unclear_notes)):
            yield (
                f"Read as fully supported, since their notes have no word of limit: {examples(noted)}. "
                "Put any note that is a limit in a column Limitations."
            )


@dataclass
class TableReader:
    """Reads the rows of one table into `gathered`."""

    source: OpTable
    columns: Columns
    backends: Backends
    listed: Support  # what a row says if it has no marks
    meanings: Meanings
    footnotes: Footnotes
    catalog: Catalog
    gathered: Gathered

    def read(self) -> None:
        home = self.source.home
        table = self.source.table
        rows = []
        for row, frameworks in zip(table.rows, row_frameworks(table), strict=True):
            if home and frameworks and home[0] not in frameworks:
                self.gathered.problems.skip(row.line, f"it is about {frameworks[0][:50]}, and not {home[0]}.")
            else:
                rows.append(self._with_own_name(row))
        above: list[NamedOp] = []
        for row in self._with_notes_joined(rows):
            if not is_blank(row.cell(self.source.op)):
                above = self._read_row(row)
            elif self.columns.having("other names", "other framework"):
                continue  # an op that the domain has no name for
            elif any(row.cell(index) for index, role in self.columns.roles.items() if role != "number"):
                self._doubt(row, "it names no op. Write the op's name in each of its rows.", above)

    def _with_own_name(self, row: TableRow) -> TableRow:
        """Returns the row under the domain's name for its op, where frameworks stand side by side."""
        own = self.source.own_framework
        name = row.cell(own)
        if own in (None, self.source.op) or name.lower() in MARKS or not self._is_known(name):
            return row
        replaced = {self.source.op: name, own: "yes"}
        return row._replace(cells=[replaced.get(index, cell) for index, cell in enumerate(row.cells)])

    def _with_notes_joined(self, rows: list[TableRow]) -> list[TableRow]:
        """Joins each row that has only notes to the row above."""
        notes = set(self.columns.having("note", "limit", "lacking forms"))
        joined: list[TableRow] = []
        for row in rows:
            if joined and {index for index, cell in enumerate(row.cells) if cell} <= notes:
                above = joined.pop()
                width = max(len(above.cells), len(row.cells))
                cells = [f"{above.cell(n)}\n{row.cell(n)}".strip()[:LONGEST_TEXT] for n in range(width)]
                joined.append(above._replace(cells=cells))
            else:
                joined.append(row)
        return joined

    def _read_row(self, row: TableRow) -> list[NamedOp]:
        """Reads a row for every backend, and returns the ops that it names."""
        cell, domain = row.cell(self.source.op), self._domain_of(row)
        if self._is_caption(row, domain):
            return []
        try:
            ops = ops_in(cell, domain, self.catalog)
        except ValueError as problem:
            ops = []
            self._doubt(row, f"{quoted(cell)} {problem}", [])
        width = max(
            (index for index, heading in enumerate(self.columns.header.cells, 1) if heading), default=0
        )
        if extra := next(filter(None, row.cells[max(width, self.source.op + 1) :]), None):
            advice = "In CSV, quote a cell that holds the separator; in Markdown, write a bar as \\|."
            self._doubt(row, f"{quoted(extra)} is under no heading. {advice}", ops)
        has_said = False
        for backend in self.backends:
            for op in ops or [NamedOp(domain, "", False)]:  # an unreadable name must not hide other problems
                has_said |= self._read_op(row, backend, op)
        if ops and not has_said:
            self.gathered.unstated.append(cell)
        return ops

    def _read_op(self, row: TableRow, backend: str, op: NamedOp) -> bool:
        """Gathers the row's claims about one op and backend, and returns whether it says anything."""
        gathered, columns = self.gathered, self.columns
        names = self.catalog(op.domain)
        reader = RowReader(row, columns, self.backends[backend], names, self.meanings, self.footnotes)
        reader.remarks.append(op.remark)
        verdicts = reader.verdicts(self.listed, row.cell(self.source.op))
        for doubt in reader.doubts:
            gathered.problems.doubt(row.line, doubt)
            gathered.in_doubt.add((backend, op.domain, op.name))
        if reader.doubts or not op.name:
            return True
        variant = tuple(row.cell(index) for index in self._variant_columns())
        if any(variant) and not verdicts:
            gathered.unstated_forms.add((backend, op.domain, op.name))
        if reader.has_unclear_note and any(verdict.support is True for verdict in verdicts):
            gathered.unclear_notes.append(op.name)
        if _ends_in_one_version(verdicts) and columns.having("versions", "backend versions"):
            gathered.capped.append(op.name)
        note = reader.note()[:LONGEST_TEXT] or None
        for own_domain, span, dtypes, support in verdicts:
            domain = own_domain or op.domain
            name = self._name_in(domain, op)
            if name is None:
                gathered.unknown_names.append(op.name)
                continue
            entry = DeclaredOp(name, op.span or span, dtypes, supported=support or False, note=note)
            table = columns.header.line
            gathered.claims.append(RowClaim(backend, domain, entry, row.line, table, op.is_one_form, variant))
        return bool(verdicts)

    def _name_in(self, domain: str, op: NamedOp) -> str | None:
        """Returns the op's name in the domain, or None if that is curated, lacks it and must not gain it."""
        names = self.catalog(domain)
        if name := names.op_spelt(op.name):
            return name
        may_add = not names.curated or (
            op.is_alone and self.source.may_add_ops and is_fit_to_add(op.name, names)
        )
        return op.name if may_add else None

    def _variant_columns(self) -> list[int]:
        forms = [
            index for index in self.columns.having("unread") if FORMS.search(self.columns.header.cell(index))
        ]
        return [*forms, *self.columns.having("other names", "other framework")]

    def _domain_of(self, row: TableRow) -> str:
        named = next((row.cell(index) for index in self.columns.having("domain")), "")
        if is_blank(named) or named.lower() in _DEFAULT_DOMAIN_WORDS:
            return self.source.domain
        if not DOMAIN.fullmatch(named):
            self._doubt(row, f"{quoted(named)} is no domain: {DOMAIN_RULE}", [])
            self.gathered.in_doubt.update(
                (backend, named, row.cell(self.source.op)) for backend in self.backends
            )
        return named

    def _is_caption(self, row: TableRow, domain: str) -> bool:
        """True of a row such as `Activations` or `Total | 12`, which is about other rows."""
        cell = row.cell(self.source.op)
        if _TOTAL.match(cell):
            return True
        if sum(map(bool, row.cells)) > 1 or is_known_op(cell, domain, self.catalog) or _LIKE_OPS.search(cell):
            return False
        has_marks = any(self.backends.values()) or self.columns.having("type mark", "opset")
        is_verdict = DENIAL.search(cell) or DOUBT.fullmatch(without_footnotes(cell).rstrip(":"))
        if is_verdict and not has_marks and row is not self.source.table.rows[-1]:
            self.gathered.problems.refuse(
                row.line, f"{quoted(cell)} is no op. Add a column Supported, with yes or no for each op."
            )
            return True
        is_a_name = not self.catalog(domain).curated and not is_verdict
        if not is_a_name:
            self.gathered.unknown_names.append(cell)
        return not is_a_name

    def _is_known(self, cell: str) -> bool:
        return is_known_op(cell, self.source.domain, self.catalog)

    def _doubt(self, row: TableRow, problem: str, ops: list[NamedOp]) -> None:
        self.gathered.problems.doubt(row.line, problem)
        self.gathered.in_doubt.update(
            (backend, op.domain, op.name) for backend in self.backends for op in ops
        )


def _ends_in_one_version(verdicts: list[RowVerdict]) -> bool:
    """True if the newest supported range is a single version."""
    spans = [verdict.span for verdict in verdicts if verdict.span and verdict.support]
    newest = max(spans, key=lambda span: span[0] or 0, default=None)
    return newest is not None and newest[0] == newest[1]
