"""Finds the column of a table that names ops, and counts how many of them the domain has."""

import re
from dataclasses import dataclass
from functools import cached_property

from catalog.formats.imported import Catalog
from catalog.formats.op_table.frameworks import frameworks_in
from catalog.formats.op_table.headings import names_ops, subject_of, topic_of
from catalog.formats.op_table.layout import Table
from catalog.formats.op_table.marks import MARKS, are_marks, are_mostly_marks, is_blank
from catalog.formats.op_table.names import is_known_op
from catalog.formats.op_table.sections import domain_above
from catalog.formats.op_table.words import OPS

# Other frameworks share up to half of their names with ONNX.
KNOWN_TO_READ = 2 / 3
_KNOWN_TO_ADD_THE_REST = 4 / 5
TOO_FEW_TO_TELL = 2


@dataclass(frozen=True)
class OpTable:
    """A table with a column of ops."""

    table: Table
    domain: str
    is_curated: bool
    op: int  # the column of names
    own_framework: int | None  # the domain's column, where several frameworks stand side by side
    other_frameworks: list[int]
    known: int  # how many of its names the domain has
    unknown_names: list[str]  # the other names

    @property
    def home(self) -> list[str]:
        """The domain's framework, if its name has one."""
        return frameworks_in(self.domain)

    @property
    def column_frameworks(self) -> list[str]:
        """Whose ops the table's own header says that they are."""
        return frameworks_in(self.table.header.cell(self.op)) if self.own_framework is None else self.home

    @cached_property
    def may_add_ops(self) -> bool:
        """True if the few names that the domain lacks are likely to be the backend's own ops."""
        is_mixed = any(set(frameworks_in(heading)) - set(self.home) for heading in self.table.header.cells)
        total = self.known + len(self.unknown_names)
        are_few = len(self.unknown_names) <= TOO_FEW_TO_TELL or self.known >= _KNOWN_TO_ADD_THE_REST * total
        return are_few and not is_mixed


def op_table_of(table: Table, default_domain: str, catalog: Catalog) -> OpTable | None:
    """Returns the table with its column of ops found, or None if no column names ops."""
    domain = domain_above(table.header) or default_domain
    home = frameworks_in(domain)
    own, others = _framework_columns(table, home)
    op = _op_column(table, own, others, domain, catalog)
    if op is None:
        return None
    names = _names_in(table, op, home)
    unknown_names = [name for name in names if not is_known_op(name, domain, catalog)]
    return OpTable(
        table,
        domain,
        catalog(domain).curated,
        op,
        own,
        others,
        len(names) - len(unknown_names),
        unknown_names,
    )


def row_frameworks(table: Table) -> list[list[str]]:
    """Returns what a column Framework says of each row. An empty cell continues the one above."""
    index = next(
        (n for n, heading in enumerate(table.header.cells) if topic_of(heading) == "framework"), None
    )
    found: list[list[str]] = []
    named: list[str] = []
    for row in table.rows:
        if cell := row.cell(index):
            named = frameworks_in(cell) or [cell]
        found.append(named)
    return found


def _names_in(table: Table, op: int, home: list[str]) -> list[str]:
    """Returns the distinct names, but for rows that say that they are of another domain or framework."""
    domains = [n for n, heading in enumerate(table.header.cells) if topic_of(heading) == "domain"]
    names = [
        row.cell(op)
        for row, named in zip(table.rows, row_frameworks(table), strict=True)
        if (not named or set(home) & set(named)) and not any("." in row.cell(n) for n in domains)
    ]
    return [name for name in dict.fromkeys(names) if not is_blank(name) and name not in MARKS]


def _framework_columns(table: Table, home: list[str]) -> tuple[int | None, list[int]]:
    """Returns the column of the domain's framework and those of others, if the table has both."""
    headings = table.header.cells
    named = {index: frameworks_in(heading) for index, heading in enumerate(headings)}
    own = next((n for n in named if home and named[n] == home and _is_one_name(headings[n])), None)
    if own is None:
        return None, []
    others = [index for index, frameworks in named.items() if frameworks and home[0] not in frameworks]
    if not are_marks(table.column(own)):
        # In `ONNX op | TensorFlow | PyTorch` over marks, the last two are backends.
        others = [index for index in others if not are_mostly_marks(table.column(index))]
    return (own, others) if others else (None, [])


def _is_one_name(heading: str) -> bool:
    """True of `ONNX` and `ONNX ops supported`, but not of the backend `onnx-reference`."""
    rest = re.sub(rf"(?i)\b(?:names?|types?|in)\b|{OPS}\b|\(.*", "", subject_of(heading))
    return len(re.findall(r"[A-Za-z]+", rest)) == 1


def _op_column(table: Table, own: int | None, others: list[int], domain: str, catalog: Catalog) -> int | None:
    """Returns the column headed as ops that has most of the domain's, or else any that is full of them."""
    headings = table.header.cells

    def known_in(index: int) -> int:
        return sum(is_known_op(cell, domain, catalog) for cell in table.column(index))

    def fitness(index: int) -> tuple[bool, int, bool]:
        is_ours = bool(set(frameworks_in(headings[index])) & set(frameworks_in(domain)))
        return is_ours, known_in(index), headings[index].lower() != "name"

    if own is not None and not are_marks(table.column(own)):
        return own
    candidates = [index for index in range(len(headings)) if index != own and index not in others]
    headed = [index for index in candidates if names_ops(headings[index])]
    if headed:
        return max(headed, key=fitness)
    if own is not None:
        return next(iter(candidates), None)
    best = max(candidates, key=fitness, default=None)
    if best is None or is_known_op(headings[best], domain, catalog):
        return None
    known = known_in(best)
    return best if known > TOO_FEW_TO_TELL and known >= KNOWN_TO_READ * len(table.rows) else None
