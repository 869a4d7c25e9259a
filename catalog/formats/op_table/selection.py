"""Which tables of a file list the domain's ops. This keeps other frameworks' ops out."""

import re
from collections.abc import Sequence

from catalog.formats.checking import slug_from
from catalog.formats.imported import Catalog
from catalog.formats.op_table.frameworks import frameworks_above, frameworks_in
from catalog.formats.op_table.layout import Table
from catalog.formats.op_table.op_column import KNOWN_TO_READ, TOO_FEW_TO_TELL, OpTable, op_table_of
from catalog.formats.op_table.problems import Problems, examples, quoted
from catalog.formats.op_table.words import DOUBT, OPS, SUPPORT

_DIRECTION = re.compile(r"\b(?:import|export)")
_LABEL = re.compile(rf"[#*\- ]*([a-z][\w-]*)(?: {OPS})?:?", re.IGNORECASE)


def op_tables_in(tables: Sequence[Table], domain: str, catalog: Catalog, problems: Problems) -> list[OpTable]:
    """Returns the tables that list the ops of `domain`, or of one that their heading names."""
    found = [op_table for table in tables if (op_table := op_table_of(table, domain, catalog))]
    read = {id(op_table.table) for op_table in found}
    if passed_over := [table.header.line for table in tables if id(table) not in read]:
        problems.warnings.append(
            f"No column of ops was found in the table(s) on line(s) {examples(passed_over)}."
        )
    has_known_ops = any(op_table.known for op_table in found)
    labels = {_label(op_table).upper() for op_table in found}
    has_imports = not all(map(_is_about_export, found))
    ours = []
    for op_table in found:
        if reason := (
            _other_framework(op_table, domain)
            or _other_label(op_table, labels)
            or _other_names(op_table, has_known_ops)
        ):
            problems.skip(op_table.table.header.line, reason)
        elif has_imports and _is_about_export(op_table):
            problems.skip(
                op_table.table.header.line,
                "the table is about export. If it says which ops run, give it another heading.",
            )
        else:
            ours.append(op_table)
    return ours


def _is_about_export(op_table: OpTable) -> bool:
    """True if the nearest heading that speaks of import or export speaks only of export."""
    for title in reversed(op_table.table.header.titles):
        directions = _DIRECTION.findall(title.lower())
        if title.startswith("#") and directions:
            return "import" not in directions
    return False


def _other_framework(op_table: OpTable, domain: str) -> str | None:
    """Says why the table is another framework's, going by its headings. `domain` is the file's main one."""
    home = op_table.home or frameworks_in(domain)
    named = op_table.column_frameworks or frameworks_above(op_table.table.header.titles)
    if not home or not named or home[0] in named:
        return None
    return (
        f"the table lists ops of {named[0]}, and not of {op_table.domain}. "
        f"To read it, set the parameter domain to {slug_from(named[0])}. "
        f"If they are {home[0]}'s ops, head their column '{home[0]} operator'."
    )


def _label(op_table: OpTable) -> str:
    """Returns the nearest title, if it is one word such as `MMCV` or `MMCV operators`."""
    titles = op_table.table.header.titles
    labelled = _LABEL.fullmatch(titles[-1]) if titles else None
    return labelled[1] if labelled else ""


def _other_label(op_table: OpTable, labels: set[str]) -> str | None:
    """Says why the table is another framework's, going by its label.

    Beside a table labelled `ONNX`, one labelled `MMCV` is a framework's too, though we do not know it.
    """
    label, home = _label(op_table), op_table.home
    if not (label and home) or home[0].upper() not in labels or op_table.column_frameworks:
        return None
    if label.upper() == home[0].upper() or DOUBT.search(label) or SUPPORT.search(label):
        return None
    is_below_ours = any(
        _LABEL.fullmatch(title) and frameworks_in(title) for title in op_table.table.header.titles
    )
    if is_below_ours:
        return None
    return (
        f"the table is labelled {quoted(label)}, beside one of {home[0]}. "
        f"If it lists {home[0]}'s ops too, head their column '{home[0]} operator'."
    )


def _other_names(op_table: OpTable, has_known_ops: bool) -> str | None:
    """Says why the table is not a curated domain's, going by its names.

    `has_known_ops` is said of the file.
    """
    known, unknown_names = op_table.known, op_table.unknown_names
    total = known + len(unknown_names)
    is_headed_as_ours = bool(op_table.home) and op_table.column_frameworks == op_table.home
    has_few = len(unknown_names) > TOO_FEW_TO_TELL and known < KNOWN_TO_READ * total and not is_headed_as_ours
    has_none = bool(unknown_names) and not known and has_known_ops
    if not op_table.is_curated or not (has_few or has_none):
        return None
    return (
        f"{known} of the table's {total} names are ops of {op_table.domain}. "
        f"Others: {examples(unknown_names[:3])}. To read it, set the parameter domain to one of your own."
    )
