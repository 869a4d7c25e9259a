"""Which tables of a file list the domain's ops, and in which column. This keeps other frameworks' ops out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from catalog.formats.checking import slug_from
from catalog.formats.imported import Catalog
from catalog.formats.op_table.frameworks import frameworks_above, frameworks_in
from catalog.formats.op_table.headings import names_ops, topic_of
from catalog.formats.op_table.layout import Table
from catalog.formats.op_table.marks import MARKS, are_marks, is_blank
from catalog.formats.op_table.names import is_known_op
from catalog.formats.op_table.problems import Problems, examples, quoted
from catalog.formats.op_table.sections import domain_above
from catalog.formats.op_table.words import DOUBT, OPS, SUPPORT

# Other frameworks share up to half of their names with ONNX.
_KNOWN_TO_READ = 2 / 3
_KNOWN_TO_ADD_THE_REST = 4 / 5
_TOO_FEW_TO_TELL = 2
_LABEL = re.compile(rf"[#*\- ]*([a-z][\w-]*)(?: {OPS})?:?", re.IGNORECASE)


@dataclass(frozen=True)
class OpTable:
    table: Table
    domain: str
    is_curated: bool
    op: int  # the column of names
    own_framework: int | None  # the domain's column, where several frameworks stand side by side
    other_frameworks: list[int]
    known: int  # how many of its names the domain has
    strangers: list[str]  # the other names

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
        total = self.known + len(self.strangers)
        are_few = len(self.strangers) <= _TOO_FEW_TO_TELL or self.known >= _KNOWN_TO_ADD_THE_REST * total
        return are_few and not is_mixed


def op_tables_in(tables: Sequence[Table], domain: str, catalog: Catalog, problems: Problems) -> list[OpTable]:
    """The tables that list the ops of `domain`, or of one that their heading names."""
    found = [op_table for table in tables if (op_table := _op_table(table, domain, catalog))]
    has_known_ops = any(op_table.known for op_table in found)
    labels = {_label(op_table).upper() for op_table in found}
    ours = []
    for op_table in found:
        if reason := (
            _other_framework(op_table)
            or _other_label(op_table, labels)
            or _other_names(op_table, has_known_ops)
        ):
            problems.skip(op_table.table.header.line, reason)
        else:
            ours.append(op_table)
    return ours


def _op_table(table: Table, default_domain: str, catalog: Catalog) -> OpTable | None:
    domain = domain_above(table.header) or default_domain
    home = frameworks_in(domain)
    own, others = _framework_columns(table, home)
    op = _op_column(table, own, others, domain, catalog)
    if op is None:
        return None
    names = _names_in(table, op, home)
    strangers = [name for name in names if not is_known_op(name, domain, catalog)]
    return OpTable(
        table, domain, catalog(domain).curated, op, own, others, len(names) - len(strangers), strangers
    )


def _other_framework(op_table: OpTable) -> str | None:
    """Why the table is another framework's, going by its headings."""
    home = op_table.home
    named = op_table.column_frameworks or frameworks_above(op_table.table.header.titles)
    if not home or not named or home[0] in named:
        return None
    return (
        f"the table lists ops of {named[0]}, and not of {op_table.domain}. "
        f"To read it, set the parameter domain to {slug_from(named[0])}. "
        f"If they are {home[0]}'s ops, head their column '{home[0]} operator'."
    )


def _label(op_table: OpTable) -> str:
    """The nearest title, if it is one word such as `MMCV` or `MMCV operators`."""
    titles = op_table.table.header.titles
    labelled = _LABEL.fullmatch(titles[-1]) if titles else None
    return labelled[1] if labelled else ""


def _other_label(op_table: OpTable, labels: set[str]) -> str | None:
    """Beside a table labelled `ONNX`, one labelled `MMCV` is a framework's too, though we do not know it."""
    label, home = _label(op_table), op_table.home
    if not (label and home) or home[0].upper() not in labels or op_table.column_frameworks:
        return None
    if label.upper() == home[0].upper() or DOUBT.search(label) or SUPPORT.search(label):
        return None
    is_below_ours = any(
        _LABEL.fullmatch(title) and frameworks_in(title) for title in op_table.table.header.titles
    )
    if is_below_ours or not (op_table.strangers or label.isupper()):
        return None
    return (
        f"the table is labelled {quoted(label)}, beside one of {home[0]}. "
        f"If it lists {home[0]}'s ops too, head their column '{home[0]} operator'."
    )


def _other_names(op_table: OpTable, has_known_ops: bool) -> str | None:
    """Why the table is not a curated domain's, going by its names. `has_known_ops` is said of the file."""
    known, strangers = op_table.known, op_table.strangers
    total = known + len(strangers)
    is_headed_as_ours = bool(op_table.home) and op_table.column_frameworks == op_table.home
    has_few = len(strangers) > _TOO_FEW_TO_TELL and known < _KNOWN_TO_READ * total and not is_headed_as_ours
    has_none = bool(strangers) and not known and has_known_ops
    if not op_table.is_curated or not (has_few or has_none):
        return None
    return (
        f"{known} of the table's {total} names are ops of {op_table.domain}. "
        f"Others: {examples(strangers[:3])}. To read it, set the parameter domain to one of your own."
    )


def row_frameworks(table: Table) -> list[list[str]]:
    """What a column Framework says of each row. An empty cell continues the one above."""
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
    """The distinct names, without those of rows that say which other domain or framework they are in."""
    domains = [n for n, heading in enumerate(table.header.cells) if topic_of(heading) == "domain"]
    names = [
        row.cell(op)
        for row, named in zip(table.rows, row_frameworks(table), strict=True)
        if (not named or set(home) & set(named)) and not any("." in row.cell(n) for n in domains)
    ]
    return [name for name in dict.fromkeys(names) if not is_blank(name) and name not in MARKS]


def _framework_columns(table: Table, home: list[str]) -> tuple[int | None, list[int]]:
    """Without a column for the domain's own framework, the others' names may be those of backends."""
    named = {index: frameworks_in(heading) for index, heading in enumerate(table.header.cells)}
    own = [
        index
        for index, frameworks in named.items()
        if home and frameworks == home and topic_of(table.header.cell(index)) in (None, "support", "types")
    ]
    others = [
        index for index, frameworks in named.items() if frameworks and home and home[0] not in frameworks
    ]
    return (own[0], others) if own and others else (None, [])


def _op_column(table: Table, own: int | None, others: list[int], domain: str, catalog: Catalog) -> int | None:
    """The column headed as ops that has most of the domain's, or else any that is full of them."""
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
    return best if known > _TOO_FEW_TO_TELL and known >= _KNOWN_TO_READ * len(table.rows) else None
