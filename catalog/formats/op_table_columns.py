"""What each column of a hand-kept op table is for, and what the titles above it say of its rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from catalog.formats.checking import slug_from
from catalog.formats.imported import UNNAMED, DomainNames, ImportOptions, slugs_meant
from catalog.formats.op_table_cells import DENIAL, DOUBT, are_marks, is_blank
from catalog.formats.tables import Row
from catalog.formats.type_words import TYPE_WORD
from catalog.rules.support import SUPPORTS
from runners.dtypes import canonical_dtype

_OPS = r"(?:ops?|operators?|operations?)"
_OP = re.compile(rf"(?:not (?:yet )?)?(?:\w+[ _])?{_OPS}(?:[ _](?:name|type))?|name", re.IGNORECASE)
_ROLES = {  # by a word of the heading, in this order
    role: re.compile(words, re.IGNORECASE)
    for role, words in {
        "note": "note|comment|limitation|restriction|remark|description|constraint",
        "domain": "^domain$",
        "versions": "opset|version|since",
        "types": "type|precision",
        "support": "support|status|implemented|available",
    }.items()
}
_SUPPORT_WORD = re.compile(
    r"\b(?:support(?:ed)?|status|implemented|available)\b(?: on| for)?|\?", re.IGNORECASE
)
_DEVICE = re.compile(
    r"\b(?:[cgnt]pu|dsp|fpga|cuda|rocm|hip|metal|vulkan|opencl|sycl|webgpu|webgl|wasm|x86|arm(?:64)?)\b",
    re.IGNORECASE,
)
_DETAILS = re.compile("attribute|feature|option|parameter|mode", re.IGNORECASE)
_BESIDE_THE_POINT = re.compile("deprecat|output", re.IGNORECASE)
_SECTION_OF_DENIALS = re.compile(rf"(?:{_OPS} )?{DENIAL.pattern}(?: (?:onnx )?{_OPS})?:?", re.IGNORECASE)
_OF_OTHER_OPS = re.compile(r"not (?:listed|in th|shown|mentioned)|unlisted|\bother\b|\belse\b", re.IGNORECASE)
_ASIDE = re.compile(r"(?:do not|don.t) (?:edit|modify|change)|not? \w+ by hand", re.IGNORECASE)
_EXPORTED_TYPES = re.compile(rf"(?:{'|'.join(SUPPORTS)}): ")  # as in the matrix's own tables
_DOMAIN = re.compile(r"(?<![\w./])(?:ai|com|org)(?:\.[a-z]\w*)+")


@dataclass
class Columns:
    header: Row
    op: int
    by_role: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    backends: dict[str, list[int]] = field(default_factory=dict)  # the columns that must all say yes for each
    listed_means: bool = True  # in a table without marks
    warnings: list[str] = field(default_factory=list)

    def cell(self, row: Row, role: str) -> str:
        return row.cell(next(iter(self.by_role[role]), None))

    def headings(self, indexes: Sequence[int]) -> str:
        return ", ".join(repr(self.header.cell(index)[:50]) for index in indexes[:20])

    @property
    def has_marks(self) -> bool:
        return any(self.backends.values()) or bool(self.by_role["type mark"])


def is_header(cells: Sequence[str]) -> bool:
    return any(map(_OP.fullmatch, cells))


def likeness(cells: Sequence[str]) -> int:
    """A title may speak of ops too, but it has fewer cells, and none of a header's other words."""
    has_role = any(
        words.search(cell) for words in _ROLES.values() for cell in cells if not _OP.fullmatch(cell)
    )
    return is_header(cells) * (2 * sum(map(bool, cells)) + has_role)


def domain_above(header: Row) -> str | None:
    """From a heading such as `## com.microsoft`."""
    named = (set(_DOMAIN.findall(title)) for title in reversed(header.titles) if title.startswith("#"))
    return next((each.pop() for each in named if len(each) == 1), None)


def columns_of(header: Row, rows: Sequence[Row], options: ImportOptions, names: DomainNames) -> Columns:
    def fitness(index: int) -> tuple[int, bool]:
        known = sum(bool(names.op_spelt(row.cell(index))) for row in rows)
        return known, header.cells[index].lower() != "name"

    named = [index for index, cell in enumerate(header.cells) if _OP.fullmatch(cell)]
    columns = Columns(header, max(named, key=fitness))
    roles = columns.by_role
    for index in range(len(header.cells)):
        cells = [row.cell(index) for row in rows]
        if index != columns.op and (header.cells[index] or not all(map(is_blank, cells))):
            roles["unread" if index in named else _role(header, index, cells)].append(index)
    for role, advice in (("versions", "ranges such as 7-12"), ("types", "lists such as FP32, int8")):
        if len(roles[role]) > 1:
            raise header.fault(f"several columns give {role}. Keep one, with {advice}.")
    if roles["type mark"] and roles["types"]:
        raise header.fault("types are given both as a list and as columns. Keep one of the two.")
    if roles["unread"] and not any(indexes for role, indexes in roles.items() if role != "unread"):
        raise header.fault("no column says what is supported. Name one Supported, Opset, Types or Notes.")
    columns.backends = _backends(columns, options)
    if not columns.has_marks:
        columns.listed_means = _listed_means(columns)
    if roles["unread"]:
        columns.warnings.append(f"Line {header.line}: not read: {columns.headings(roles['unread'])}.")
    return columns


def _role(header: Row, index: int, cells: list[str]) -> str:
    heading = header.cells[index].replace("_", " ")
    role = next((role for role, words in _ROLES.items() if words.search(heading)), None)
    if role in ("note", "domain"):
        return role
    if heading.endswith(" types") and any(cells) and all(map(_EXPORTED_TYPES.match, filter(None, cells))):
        return "unread"
    if _BESIDE_THE_POINT.search(heading) and "input" not in heading.lower():
        return "unread"
    if DOUBT.search(heading) and heading.lower().strip(".") != "no":  # which is the row's number
        if role == "types" and DENIAL.match(heading):
            return "denied types"
        if _DETAILS.search(heading) and not are_marks(cells):
            return "detail"
        raise header.fault(
            f"the column {heading[:50]!r} may say what is not supported. "
            "Use a column Supported with yes or no, or call this one Notes."
        )
    if TYPE_WORD.fullmatch(canonical_dtype(subject_of(header.cells[index]))):
        return "type mark"
    if role in (None, "support") and _DEVICE.search(heading) and (role or not any(cells) or are_marks(cells)):
        return "backend"
    return role or ("backend" if are_marks(cells) else "unread")


def subject_of(heading: str) -> str:
    """`FP16` of `FP16 support`."""
    return _SUPPORT_WORD.sub("", heading).strip(" ()")


def _backends(columns: Columns, options: ImportOptions) -> dict[str, list[int]]:
    """A column of marks may be a backend's, or about something else, such as being tested or in place."""
    header, roles = columns.header, columns.by_role
    steps, others = roles["support"], roles["backend"]
    slugs = {index: slug_from(subject_of(header.cell(index))) for index in (*steps, *others)}
    meant = slugs_meant(slugs.values(), options.column or options.backend)
    if options.column:
        chosen = [n for n in slugs if slugs[n] in meant or header.cell(n).lower() == options.column.lower()]
    else:
        chosen = [n for n in others if slugs[n] in meant]
    if len(chosen) == 1:
        general = [n for n in steps if not slugs[n]]
        return {UNNAMED if options.backend else slugs[chosen[0]]: [*general, *chosen]}
    choice = f"Choose one with the parameter column: {columns.headings(list(slugs))}."
    if options.column:
        problem = f"{len(chosen) or 'no'} column(s) of marks are named {options.column!r}."
        raise header.fault(f"{problem} {choice * bool(slugs)}".strip())
    devices = [n for n in others if _DEVICE.search(header.cell(n))]
    if not others or ((steps or roles["type mark"]) and not devices):
        roles["unread"] += others
        if len(steps) > 1:
            columns.warnings.append(f"An op counts as supported if all say so of: {columns.headings(steps)}.")
        return {UNNAMED: steps}
    if len(others) == 1 and devices:
        return {UNNAMED: [*steps, *others]}
    if len(others) == 1:
        raise header.fault(
            f"the marks under {columns.headings(others)} may not be about support. "
            "If they are, name it in the parameter column, or call it Supported."
        )
    if options.backend or len({slugs[n] for n in others} - {""}) < len(others):
        raise header.fault(f"the table has several backends. {choice}")
    return {slugs[n]: [*steps, n] for n in others}


def _listed_means(columns: Columns) -> bool:
    """Without marks, a row says whatever its section does. The nearest title comes first."""
    header = columns.header
    for title in (header.cell(columns.op).replace("_", " "), *reversed(header.titles)):
        words = title.strip("#*_ ")
        if _SECTION_OF_DENIALS.fullmatch(words) and not columns.by_role["denied types"]:
            return False
        if DOUBT.search(_ASIDE.sub("", words)) and not _OF_OTHER_OPS.search(words):
            raise header.fault(
                f"under {words[:80]!r}, a listed op may not be supported. "
                "Add a column Supported, with yes, no or partial."
            )
        if title.startswith("#") and words.lower().startswith("supported"):
            break
    return True
