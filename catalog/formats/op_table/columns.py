"""What each column of an op table is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from catalog.formats.op_table.headings import (
    DEVICE,
    SIDE_TOPIC,
    names_ops,
    opsets_of,
    subject_of,
    topic_of,
    words_of,
)
from catalog.formats.op_table.marks import are_marks, are_mostly_marks, is_blank, says_no
from catalog.formats.op_table.op_column import OpTable
from catalog.formats.op_table.problems import examples, quoted
from catalog.formats.op_table.scopes import are_versions, bound_of, name_types
from catalog.formats.op_table.words import DENIAL, DOUBT, SUPPORT
from catalog.formats.tables import TableRow
from catalog.formats.type_words import TYPE_WORD
from catalog.rules.support import SUPPORTS
from runners.common.dtypes import canonical_dtype

OF_A_BACKEND = ("backend", "backend versions", "backend types")
FORMS = re.compile("attribute|feature|option|parameter|mode|variant", re.IGNORECASE)

_SERIAL_NUMBER = re.compile(r"(?:s[lr]?\.? ?)?no\.?|#|index|id|序号", re.IGNORECASE)
_BESIDE_THE_POINT = re.compile("deprecat|output|defined", re.IGNORECASE)
_QUANTISATION = re.compile(r"a\d{1,2}w\d{1,2}|w\d{1,2}a\d{1,2}|[a-z]{1,2}int\d{1,2}", re.IGNORECASE)
_WITHDRAWN = re.compile(rf"{DENIAL.pattern}|removed|dropped|disabled|broken", re.IGNORECASE)
_EXPORTED_TYPES = re.compile(rf"(?:{'|'.join(SUPPORTS)}): ")  # as in the matrix's own tables


@dataclass
class Columns:
    """The role of each column of one table, by its index."""

    header: TableRow
    roles: dict[int, str] = field(default_factory=dict)
    opsets: dict[int, int] = field(default_factory=dict)  # of the columns that stand for one each
    doubts: list[str] = field(default_factory=list)

    def having(self, *roles: str) -> list[int]:
        return [index for index, role in self.roles.items() if role in roles]

    def give(self, role: str, indexes: Sequence[int]) -> None:
        self.roles.update(dict.fromkeys(indexes, role))

    def headings(self, indexes: Sequence[int]) -> str:
        return examples([quoted(self.header.cell(index)) for index in indexes])


def columns_of(op_table: OpTable) -> Columns:
    """Gives each column but that of the ops a role, and notes what is in doubt."""
    table = op_table.table
    columns = Columns(table.header, opsets=opsets_of([words_of(heading) for heading in table.header.cells]))
    for index, heading in enumerate(table.header.cells):
        cells = table.column(index)
        if index == op_table.op or (not heading and all(map(is_blank, cells))):
            continue
        if index == op_table.own_framework:
            columns.roles[index] = "support"
        elif index in op_table.other_frameworks:
            columns.roles[index] = "other framework"
        else:
            columns.roles[index] = "opset" if index in columns.opsets else _role(heading, cells)
    _set_side_columns_aside(columns, op_table)
    _keep_one(columns, "versions", "ranges such as 7-12")
    _keep_one(columns, "types", "lists such as FP32, int8")
    if columns.having("type mark") and columns.having("types"):
        columns.doubts.append("types are given both as a list and as columns. Keep one of the two.")
    for index in columns.having("doubtful"):
        columns.doubts.append(
            f"the column {columns.headings([index])} may say what is not supported. If it does, "
            "replace it by a column Supported with yes or no; if not, call it Notes."
        )
    return columns


def _role(heading: str, cells: Sequence[str]) -> str:
    """Returns what a column is for. The first test that fits decides."""
    words = re.sub(r"(?i) or not\b", "", words_of(heading).replace("_", " "))
    topic = topic_of(heading)
    if role := _role_beside_support(heading, words, topic, cells):
        return role
    if DOUBT.search(words):
        return _role_under_a_denial(words, topic, cells)
    if TYPE_WORD.fullmatch(canonical_dtype(subject_of(heading))):
        return "type mark"
    if _QUANTISATION.fullmatch(subject_of(heading)) and (are_marks(cells) or not any(cells)):
        return "quantised"
    if DEVICE.search(words):
        return _role_under_a_device(topic, cells)
    if topic == "support":
        return _role_under_support(words, cells)
    return topic or ("backend" if are_marks(cells) else "unread")


def _role_beside_support(heading: str, words: str, topic: str | None, cells: Sequence[str]) -> str | None:
    """Returns the role of a column that plainly has no marks, versions or types, and None of any other."""
    if _SERIAL_NUMBER.fullmatch(words):
        return "number"
    if names_ops(heading) and not are_mostly_marks(cells) and topic not in ("note", "limit"):
        return "other names"
    if topic in ("note", "limit", "domain", "framework"):
        return topic
    if words.endswith(" types") and any(cells) and all(map(_EXPORTED_TYPES.match, filter(None, cells))):
        return "unread"
    if _BESIDE_THE_POINT.search(words) and "input" not in words.lower():
        return "unread"
    return None


def _role_under_a_denial(words: str, topic: str | None, cells: Sequence[str]) -> str:
    if topic == "types" and DENIAL.match(words):
        return "denied types"
    return "lacking forms" if FORMS.search(words) and not are_marks(cells) else "doubtful"


def _role_under_support(words: str, cells: Sequence[str]) -> str:
    if are_marks(cells):
        return "support"
    if FORMS.search(words):
        return "unread"
    if are_versions(cells):
        return "versions"
    return "types" if name_types(cells) else "support"


def _role_under_a_device(topic: str | None, cells: Sequence[str]) -> str:
    if topic == "types" or (name_types(cells) and not are_marks(cells)):
        return "backend types"
    if topic == "versions" or (are_versions(cells) and not set(cells) <= {"", "0", "1"}):
        return "backend versions"
    return "backend" if topic or not any(cells) or are_marks(cells) else "unread"


def _set_side_columns_aside(columns: Columns, op_table: OpTable) -> None:
    """Finds the columns that only sound like support, versions or types."""
    header, table = columns.header, op_table.table
    steps = columns.having("support")
    plain = [index for index in steps if not subject_of(header.cell(index))]
    main = plain or [index for index in steps if not SIDE_TOPIC.search(header.cell(index))] or steps
    columns.give("side", [index for index in steps if index not in main])
    marked_types = {canonical_dtype(subject_of(header.cell(index))) for index in columns.having("type mark")}
    if not marked_types:
        columns.give("backend", columns.having("quantised"))
    elif "float32" in marked_types:
        columns.give("unread", columns.having("quantised"))
    has_marks = bool(columns.having("support", "backend", "type mark", "opset"))
    for index in columns.having("doubtful"):
        if steps and not _WITHDRAWN.match(header.cell(index)):
            columns.roles[index] = "unread"
    for index in columns.having("versions"):
        cells = [cell for cell in table.column(index) if not is_blank(cell)]
        are_releases = bool(cells) and all(re.search(r"\d\.\d", cell) for cell in cells)
        if columns.opsets or (has_marks and are_releases):
            columns.roles[index] = "unread"
    for index in columns.having("types"):
        cells = [cell for cell in table.column(index) if not is_blank(cell)]
        is_category = header.cell(index).lower() == "type" and not name_types(cells)
        if is_category and any(
            cell.isalpha() and not says_no(cell) and cell.lower() != "all" for cell in cells
        ):
            columns.roles[index] = "unread"


def _keep_one(columns: Columns, role: str, advice: str) -> None:
    """Keeps the column of versions or types that is about support or inputs. Min and Max are a pair."""
    indexes = columns.having(role)
    headings = {index: columns.header.cell(index) for index in indexes}
    is_pair = role == "versions" and [bound_of(text) for text in headings.values()] == ["first", "last"]
    if len(indexes) < 2 or is_pair:
        return
    preferred = [index for index, text in headings.items() if SUPPORT.search(text) or "input" in text.lower()]
    if len(preferred) != 1:
        columns.doubts.append(
            f"several columns give {role}: {columns.headings(indexes)}. Keep one, with {advice}."
        )
    kept = (preferred or indexes)[0]
    columns.give("unread", [index for index in indexes if index != kept])
