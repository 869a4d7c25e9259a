"""Which backends a table speaks of, and in which columns."""

import re

from catalog.formats.checking import slug_from
from catalog.formats.imported import UNNAMED, ImportOptions, slugs_meant
from catalog.formats.op_table.columns import OF_A_BACKEND, Columns
from catalog.formats.op_table.headings import DEVICE, SIDE_TOPIC, subject_of
from catalog.formats.op_table.layout import Table
from catalog.formats.op_table.marks import says_no
from catalog.formats.op_table.problems import Problems, examples
from catalog.formats.op_table.sections import speaks_of_support

Backends = dict[str, list[int]]  # by slug, the columns that must all say yes

_SCOPE_WORDS = re.compile(r"\b(?:(?:data )?d?types?|opsets?|versions?)\b(?: with| on| for)?", re.IGNORECASE)


def choices(columns: Columns) -> dict[int, str]:
    """Returns the columns that the parameter `column` can choose, with their slugs."""
    slugs = {}
    for index in columns.having("support", "side", *OF_A_BACKEND):
        subject = subject_of(columns.header.cell(index))
        has_scopes = columns.roles[index] in ("backend versions", "backend types")
        slugs[index] = slug_from(_SCOPE_WORDS.sub("", subject) if has_scopes else subject)
    return slugs


def chosen_columns(columns: Columns, options: ImportOptions) -> list[int]:
    """Returns the columns that the parameter `column` names, or without it the parameter `backend`."""
    slugs = choices(columns)
    meant = slugs_meant(slugs.values(), options.column or options.backend)
    if not options.column:
        return [index for index in columns.having(*OF_A_BACKEND) if slugs[index] in meant]
    by_heading = [index for index in slugs if columns.header.cell(index).lower() == options.column.lower()]
    return by_heading or [index for index, slug in slugs.items() if slug in meant]


def backends_of(columns: Columns, table: Table, options: ImportOptions, problems: Problems) -> Backends:
    """Decides which backends the table speaks of, and in which columns.

    A column of marks may be a backend's, or about something else, such as being tested or in place.
    """
    header, slugs = columns.header, choices(columns)
    steps, others = columns.having("support"), columns.having(*OF_A_BACKEND)
    chosen = chosen_columns(columns, options)
    if len(chosen) == 1:
        general = [index for index in steps if not slugs[index] and index not in chosen]
        return {UNNAMED if options.backend else slugs[chosen[0]]: [*general, *chosen]}
    devices = [index for index in others if DEVICE.search(header.cell(index))]
    has_own_marks = bool(steps or columns.having("type mark", "opset"))
    has_plain_support = any(not slugs[index] for index in steps)
    is_afterthought = has_plain_support and len(others) == 1 and others == columns.having("backend")
    if not others or (has_own_marks and not devices) or is_afterthought:
        columns.give("unread", others)
        if len(steps) > 1:
            problems.warnings.append(
                f"An op counts as supported if all say so of: {columns.headings(steps)}."
            )
        return {UNNAMED: steps}
    if len(others) == 1:
        if not (devices or _only_confirms(table, others[0])):
            columns.doubts.append(
                f"the marks under {columns.headings(others)} may not be about support. "
                "If they are, name it in the parameter column, or call it Supported. If not, call it Notes."
            )
        return {UNNAMED: [*steps, *others]}
    own_slugs = [slugs[index] for index in others]
    are_distinct = len(set(own_slugs) - {""}) == len(others)
    if options.backend or not are_distinct:
        advice = f"Choose one with the parameter column: {columns.headings(list(slugs))}."
        if are_distinct:
            advice += f" Or leave out the parameter backend, to import them all as {examples(own_slugs)}."
        problems.refuse(header.line, f"the table has several backends, in several columns. {advice}")
    return {slugs[index]: [*steps, index] for index in others}


def _only_confirms(table: Table, index: int) -> bool:
    """True if a column denies nothing under a title such as `Supported ops`, so that reading it is safe."""
    is_side_topic = SIDE_TOPIC.search(table.header.cell(index))
    denies = any(says_no(cell) or cell.lower() in ("x", "0") for cell in table.column(index))
    return speaks_of_support(table.header) and not is_side_topic and not denies
