"""The ops that a cell names, without decoration. A cell that could mean two things raises ValueError."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from catalog.formats.imported import Catalog, DomainNames
from catalog.formats.op_table.footnotes import without_footnotes
from catalog.formats.op_table.scopes import Span, spans_in
from catalog.formats.op_table.words import DENIAL, is_harmless

DOMAIN_NAME = re.compile(r"(?<![\w./])(?:ai|com|org)(?:\.[a-z]\w*)+")

_IDENTIFIER = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_QUALIFIED = re.compile(rf"({DOMAIN_NAME.pattern}|onnx)(?:::?|\.) ?([A-Z].*)")
_REMARKED = re.compile(r"([^()（]++)[(（]([^()）]*+)[)）]")
_POINTER = re.compile(r"\((?:onnx|docs?|spec|source|link)\)", re.IGNORECASE)  # what is left of a row of links
_ONE_WORD = re.compile(r"[A-Z][a-z]+(?:\d[Dd]?)?")
_NUMBERED = re.compile(r"([A-Za-z]\w*+)(?:-| -? ?(?:v|opset ?))(\d{1,2})")
_NO_NAME = re.compile(
    r"others?|rest|all|any|etc|misc\w*|more|custom|todo|tbd|none|unknown|ops?|operators?|activations",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"(?:[,/\n;、，&]| and | or )(?![^()]{0,200}\))")


class NamedOp(NamedTuple):
    """An op as a cell names it, with any versions or remark beside the name."""

    domain: str
    name: str
    is_known: bool
    span: Span | None = None
    remark: str = ""
    is_alone: bool = True  # in its cell

    @property
    def is_one_form(self) -> bool:
        """True of `Conv (depthwise)`, which says nothing of other convolutions."""
        return bool(self.remark) and not (is_harmless(self.remark) or DENIAL.fullmatch(self.remark))


def ops_in(cell: str, domain: str, catalog: Catalog) -> list[NamedOp]:
    """Returns the ops that a cell names.

    In a curated domain, an unknown name is given only if it stands in the cell as a plain word.
    """
    names = catalog(domain)
    if name := names.op_spelt(cell):
        return [NamedOp(domain, name, True)]
    if "~~" in cell:
        raise ValueError("is struck out. Remove the row, or write the name plainly and mark it no.")
    parts = [part.strip() for part in _SEPARATOR.split(without_footnotes(cell)) if part.strip()]
    if len(parts) == 2 and parts[1].startswith("("):  # a remark on a line of its own
        parts = [" ".join(parts)]
    ops = [op for part in parts if (op := _op_in(part, domain, catalog))]
    is_clear = bool(ops) and len(ops) == len(parts)
    unknown_ops = [op for op in ops if not op.is_known and op.domain == domain]
    if is_clear and names.curated and unknown_ops:
        is_clear = _are_plain(unknown_ops, cell) and (len(ops) == 1 or len(unknown_ops) < len(ops))
    if is_clear and "/" in cell and _share_a_word(parts, names):
        raise ValueError("could be several ops, with a word in common. Write each name in full.")
    if is_clear:
        return [op._replace(is_alone=len(ops) == 1) for op in ops]
    if DENIAL.search(cell):
        raise ValueError("is no op. Write the op's name alone, and yes or no in a column Supported.")
    if names.curated or "\n" in cell:
        raise ValueError(f"could be several ops, or none. Write names as {domain} has them, as in A or A/B.")
    return [NamedOp(domain, cell, False)]


def is_known_op(cell: str, domain: str, catalog: Catalog) -> bool:
    """True if the cell names an op of the domain, or says which other domain its op is in."""
    try:
        return any(op.is_known or op.domain != domain for op in ops_in(cell, domain, catalog))
    except ValueError:
        return False


def is_fit_to_add(name: str, names: DomainNames) -> bool:
    """True if an unknown name is likely a real op.

    It is false of `Others`, of a misspelt op, and of `max_pool` where the domain's ops have capitals.
    """
    if _NO_NAME.fullmatch(name):
        return False
    if name[0].islower() and not any(op[0].islower() for op in names.ops.values()):
        return False
    of_its_length = [op for op in names.ops if op.isalpha() and abs(len(op) - len(name)) <= 1]
    return not get_close_matches(name, of_its_length, n=1, cutoff=0.9)


def _are_plain(unknown_ops: Sequence[NamedOp], cell: str) -> bool:
    """True if the unknown names stand in the cell as plain words.

    It is false of `Reduce*`, and of `Max/AvgPool`, whose unknown part may end the other name too.
    """
    has_compound = any(not _ONE_WORD.fullmatch(op.name) for op in unknown_ops)
    return not (cell.endswith("*") or any(op.remark for op in unknown_ops) or ("/" in cell and has_compound))


def _op_in(text: str, domain: str, catalog: Catalog) -> NamedOp | None:
    """Reads one name, with any domain, version or remark. Returns None if it is no name."""
    remark = ""
    span: Span | None = None
    if _POINTER.search(text):
        text = re.sub(r"\([\w-]{1,30}\)", "", text).strip()
    if remarked := _REMARKED.fullmatch(text):
        text, remark = remarked[1].strip(), remarked[2].strip()
    if qualified := _QUALIFIED.fullmatch(text):
        prefix, text = qualified.groups()
        if prefix != "onnx":
            domain = prefix
    if DOMAIN_NAME.fullmatch(remark):
        domain = remark
        remark = ""
    names = catalog(domain)
    numbered = _NUMBERED.fullmatch(text)
    if numbered and not names.op_spelt(text) and names.op_spelt(numbered[1]):
        text = numbered[1]
        span = (int(numbered[2]), int(numbered[2]))
    spans = _spans_or_none(remark) if remark.lower().startswith("opset") else []
    if len(spans) == 1:
        span = spans[0]
        remark = ""
    if op := names.op_spelt(text) or names.op_spelt(text.replace(" ", "")):
        return NamedOp(domain, op, True, span, remark)
    unknown = NamedOp(domain, text, False, span, remark)
    return unknown if _IDENTIFIER.fullmatch(text) and not unknown.is_one_form else None


def _spans_or_none(remark: str) -> list[Span | None]:
    try:
        return [span for _, span in spans_in(remark)]
    except ValueError:
        return []


def _share_a_word(parts: Sequence[str], names: DomainNames) -> bool:
    """True of `ReduceMax/Min` and `Max/AveragePool`, where Min and Max may not be the ops of those names."""
    first, last = parts[0], parts[-1]
    beginnings = [first[: capital.start()] for capital in re.finditer(r"\B[A-Z]", first[:40])]
    endings = [last[capital.start() :] for capital in re.finditer(r"\B[A-Z]", last[:40])]
    completed = [beginning + part for beginning in beginnings for part in parts[1:]]
    completed += [part + ending for ending in endings for part in parts[:-1]]
    return bool({names.op_spelt(name) for name in completed} - {None, *map(names.op_spelt, parts)})
