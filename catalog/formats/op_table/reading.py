"""Reads all the tables of a file, and returns their claims."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from catalog.formats.checking import slug_from
from catalog.formats.imported import UNNAMED, Catalog, DomainNames, ImportOptions
from catalog.formats.op_table.backends import Backends, backends_of, choices, chosen_columns
from catalog.formats.op_table.columns import OF_A_BACKEND, Columns, columns_of
from catalog.formats.op_table.footnotes import Footnotes
from catalog.formats.op_table.layout import Contents
from catalog.formats.op_table.legend import Legend, with_crosses, with_rings
from catalog.formats.op_table.marks import Support
from catalog.formats.op_table.op_column import TOO_FEW_TO_TELL, OpTable
from catalog.formats.op_table.problems import Problems, examples, quoted
from catalog.formats.op_table.rows import Gathered, TableReader
from catalog.formats.op_table.sections import listed_support, speaks_of_support
from catalog.formats.op_table.selection import op_tables_in
from catalog.formats.tables import Prose
from runners.documents import DEFAULT_DOMAIN

_MARKS = ("support", "side", "type mark", "opset", *OF_A_BACKEND)
_IGNORED = ("unread", "side", "other names", "other framework")


class TablePlan(NamedTuple):
    """One table that will be read: its ops, the roles of its columns, and its backends."""

    source: OpTable
    columns: Columns
    backends: Backends

    @property
    def names(self) -> list[str]:
        return self.source.table.column(self.source.op)


def plans_for(
    contents: Contents, options: ImportOptions, catalog: Catalog, problems: Problems
) -> list[TablePlan]:
    """Decides which tables to read, and for which backends."""
    domain = options.domain or DEFAULT_DOMAIN
    _warn_of_lists(contents.prose, catalog(domain), problems)
    found = op_tables_in(contents.tables, domain, catalog, problems)
    tables = _chosen([(source, columns_of(source)) for source in found], options, problems)
    plans = [
        TablePlan(source, columns, backends_of(columns, source.table, options, problems))
        for source, columns in tables
    ]
    return list(_without_side_tables(plans, problems))


def read_plans(
    plans: Sequence[TablePlan], contents: Contents, catalog: Catalog, problems: Problems
) -> Gathered:
    """Reads the rows of every planned table, with the file's legend and footnotes."""
    gathered = Gathered(problems)
    prose = [*contents.prose, *_prose_in_tables(contents, plans)]
    footnotes = Footnotes(prose, (table.header.line for table in contents.tables))
    legend = Legend(prose, contents.heading_lines)
    for source, columns, backends in plans:
        table = source.table
        listed = _listed(source, columns, problems)
        for doubt in columns.doubts:
            problems.doubt(table.header.line, doubt, table.lines)
        # A table that is in doubt is read too, so that the problems of its rows are listed with its own.
        kept = Gathered(problems) if columns.doubts or listed is None else gathered
        meanings = with_crosses(with_rings(legend.at(table.header.line), table.rows), table.rows)
        TableReader(source, columns, backends, listed, meanings, footnotes, catalog, kept).read()
        used = {index for indexes in backends.values() for index in indexes}
        if unread := [index for index in columns.having(*_IGNORED) if index not in used]:
            problems.warnings.append(f"Line {table.header.line}: not read: {columns.headings(unread)}.")
    return gathered


def _warn_of_lists(prose: Sequence[Prose], names: DomainNames, problems: Problems) -> None:
    listed = [line for line in prose if line.text.lstrip("-*+ ") in names.ops]
    if len(listed) > TOO_FEW_TO_TELL:
        problems.warnings.append(
            f"Line {listed[0].line}: {len(listed):,} ops in a list were not read. Put them in a table."
        )


def _chosen(
    tables: list[tuple[OpTable, Columns]], options: ImportOptions, problems: Problems
) -> list[tuple[OpTable, Columns]]:
    """Keeps the tables that have the column which the parameter `column` names, or else that heading."""
    if not options.column or not tables:
        return tables
    wanted = f"-{slug_from(options.column)}-"
    having = [table for table in tables if len(chosen_columns(table[1], options)) == 1]
    chosen = having or [
        (source, columns)
        for source, columns in tables
        if any(wanted in f"-{slug_from(title)}-" for title in columns.header.titles if title.startswith("#"))
    ]
    if not chosen:
        headings = [quoted(columns.header.cell(index)) for _, columns in tables for index in choices(columns)]
        advice = f"Choose one of: {examples(list(dict.fromkeys(headings)))}." if headings else "Leave it out."
        problem = (
            f"no column of marks and no heading is named {quoted(options.column)}, or several are. {advice}"
        )
        problems.refuse(tables[0][1].header.line, problem)
        return []
    chosen_ids = {id(source) for source, _ in chosen}
    for source, columns in tables:
        if id(source) not in chosen_ids:
            problems.skip(columns.header.line, f"the table is not about {quoted(options.column)}.")
    return chosen


def _without_side_tables(plans: Sequence[TablePlan], problems: Problems) -> Iterator[TablePlan]:
    """Leaves out a plain list of ops in a file whose other tables have the verdicts."""
    names_backends = any(UNNAMED not in plan.backends for plan in plans)
    marked = {name for plan in plans if plan.columns.having(*_MARKS) for name in plan.names}
    for plan in plans:
        line = plan.columns.header.line
        says_more = plan.columns.having(
            *_MARKS, "versions", "types", "limit", "lacking forms", "denied types"
        )
        if names_backends and UNNAMED in plan.backends:
            problems.skip(line, "the table names no backend, as others in the file do.")
        elif not says_more and 2 * sum(name in marked for name in plan.names) > len(plan.names):
            problems.skip(line, "the table only lists ops that another table has marks for.")
        else:
            yield plan


def _listed(source: OpTable, columns: Columns, problems: Problems) -> Support:
    """Returns what a row says if it has no marks, or None if that is in doubt, which is recorded."""
    header = columns.header
    if columns.having(*_MARKS, "doubtful"):
        return True
    telling = [role for role in columns.roles.values() if role not in (*_IGNORED, "number")]
    if columns.having(*_IGNORED) and not telling and not speaks_of_support(header):
        columns.doubts.append(
            "no column says what is supported. Add a column Supported with yes or no, "
            "or the title Supported operators if all are."
        )
    try:
        listed = listed_support(header, header.cell(source.op))
    except ValueError as problem:
        problems.doubt(header.line, str(problem), [])
        return None
    if listed is False and columns.having("denied types", "lacking forms"):
        columns.doubts.append("the table may deny whole ops, or parts of them. Add a column Supported.")
    return listed


def _prose_in_tables(contents: Contents, plans: Sequence[TablePlan]) -> Iterator[Prose]:
    """Yields the rows that may be prose: a legend may be a table, and a footnote a row of one cell."""
    read = {id(plan.source.table) for plan in plans}
    for table in contents.tables:
        for row in table.rows:
            filled = [cell for cell in row.cells if cell]
            if len(filled) == 1 or (id(table) not in read and len(row.cells[0]) < 30):
                yield Prose(row.line, ": ".join(filled))
