"""What one row says of one backend: its support, for which versions and types, and with what note."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from catalog.formats.imported import DomainNames
from catalog.formats.op_table.columns import OF_A_BACKEND, Columns
from catalog.formats.op_table.footnotes import Footnotes
from catalog.formats.op_table.headings import subject_of
from catalog.formats.op_table.marks import Mark, Meanings, Support, is_blank, least, mark_in, says_no
from catalog.formats.op_table.opset_columns import AtOpset, at_opset, spans_of
from catalog.formats.op_table.problems import quoted
from catalog.formats.op_table.scopes import Span, Types, UnclearType, bound_of, spans_in, types_in
from catalog.formats.op_table.words import (
    DENIAL,
    NOT_YET,
    SUPPORT,
    is_harmless,
    rules_out_a_limit,
    sentences,
    states_a_limit,
)
from catalog.formats.tables import TableRow
from catalog.formats.type_words import type_spelt

T = TypeVar("T")

_FALLBACK = re.compile(r"\bfall(?:s? ?)back", re.IGNORECASE)
_LIKE_A_NO = re.compile(
    rf"^(?:{NOT_YET.pattern})|^\d\d?%|{_FALLBACK.pattern}|^(?:{DENIAL.pattern})", re.IGNORECASE
)
_PLAIN_LIMIT = re.compile(rf"\b(?:only|must|cannot|except)\b|{DENIAL.pattern}", re.IGNORECASE)


class RowVerdict(NamedTuple):
    """A row's support for some versions and types. None stands for all."""

    domain: str | None
    span: Span | None
    dtypes: list[str] | None
    support: Support


@dataclass
class RowReader:
    """Reads one row for one backend.

    It goes on after a cell that it cannot read, so that `doubts` has all of the row's.
    """

    row: TableRow
    columns: Columns
    own: Sequence[int]  # the backend's columns
    names: DomainNames
    meanings: Meanings
    footnotes: Footnotes
    remarks: list[str] = field(default_factory=list)  # from marks, names and footnotes
    doubts: list[str] = field(default_factory=list)
    has_unclear_note: bool = False  # one that neither states a limit nor rules one out

    def verdicts(self, listed: Support, name_cell: str) -> list[RowVerdict]:
        """Returns a verdict for each range of versions and set of types.

        `listed` is what the row says if it has no marks.
        """
        overall = self._qualified(self._overall(listed), name_cell)
        note_below = self.footnotes.about(name_cell, self.row.line)
        self.remarks.append(note_below)
        if overall and any(map(states_a_limit, sentences(note_below))):
            overall = "partial"
        by_version = self._by_version()
        if overall is None:
            return []
        found = [
            RowVerdict(domain, span, dtypes, least([support, in_version]))
            for dtypes, support in self._by_type(overall)
            for domain, span, in_version in by_version
        ]
        return [verdict for verdict in found if verdict.support is not None]

    def note(self) -> str:
        notes = [self.row.cell(index) for index in self.columns.having("note", "limit")]
        lacking = [
            f"{self.columns.header.cell(index)}: {self.row.cell(index)}"
            for index in self.columns.having("lacking forms")
            if self.row.cell(index)
        ]
        return " ".join(filter(None, dict.fromkeys([*notes, *lacking, *self.remarks])))

    def _parsed(self, index: int, parse: Callable[[str], T], fallback: T) -> T:
        """Parses a cell, or records the doubt and returns the fallback."""
        cell = self.row.cell(index)
        try:
            return parse(cell)
        except UnclearType as problem:
            self.doubts.append(str(problem))
        except ValueError as problem:
            self.doubts.append(f"{quoted(cell)} under {self.columns.headings([index])} {problem}")
        return fallback

    def _scope_columns(self, role: str) -> list[int]:
        own = [index for index in self.own if self.columns.roles[index] == f"backend {role}"]
        return own or self.columns.having(role)

    def _mark(self, index: int) -> Support:
        mark = self._parsed(index, partial(mark_in, meanings=self.meanings), Mark(True))
        self.remarks.append(mark.remark)
        return self._qualified(mark.support, self.row.cell(index))

    def _qualified(self, support: Support, cell: str) -> Support:
        """Returns the support as the cell's footnotes leave it.

        A footnote makes a yes partial, unless it is harmless.
        """
        for text in self.footnotes.of(cell, self.row.line):
            self.remarks.append(text)
            if support and DENIAL.fullmatch(text.rstrip(".")):
                self.doubts.append(
                    f"{quoted(cell)} is listed, and its footnote denies it. Mark it no instead."
                )
            elif support and not is_harmless(text):
                support = "partial"
        return support

    def _overall(self, listed: Support) -> Support:
        """Returns the row's support, apart from its versions and types."""
        row, columns = self.row, self.columns
        marked = [index for index in self.own if columns.roles[index] in ("support", "side", "backend")]
        scope = [row.cell(index) for role in ("versions", "types") for index in self._scope_columns(role)]
        notes = [row.cell(index).rstrip(".") for index in columns.having("note", "limit")] + self.remarks
        denial = next(filter(says_no, scope), None) or next(filter(DENIAL.fullmatch, notes), None)
        support = least([self._mark(index) for index in marked]) if marked else listed
        if marked and support and denial:
            self.doubts.append(f"it is marked as supported, and also says {quoted(denial)}. Change one.")
        if denial:
            return False
        if support and not (marked or columns.having("type mark", "opset")):
            support = self._as_listed(support, scope, notes)
        return "partial" if support and self._is_limited() else support

    def _as_listed(self, listed: Support, scope: Sequence[str], notes: Sequence[str]) -> Support:
        """Returns the support of a row without marks: as listed, unless a cell speaks against that."""
        row, columns = self.row, self.columns
        if any(says_no(row.cell(index)) for index in columns.having("other names")):
            return False
        unread = [row.cell(index) for index in columns.having("unread")]
        for doubt in (*filter(NOT_YET.match, notes), *filter(_LIKE_A_NO.search, unread)):
            self.doubts.append(f"{quoted(doubt)} could mean either. Add a column Supported, with yes or no.")
        details = [row.cell(index) for index in self.own] or scope or self._counterparts()
        if details and all(map(is_blank, details)):
            return None
        limits = list(filter(_PLAIN_LIMIT.search, unread))
        self.remarks += limits
        return "partial" if limits else listed

    def _counterparts(self) -> list[str]:
        """Returns what the op maps to, in a table such as `ONNX op

        Acme op`.
        """
        columns = self.columns
        has_notes = bool(columns.having("note", "limit", "lacking forms"))
        indexes = columns.having("other names") or ([] if has_notes else columns.having("unread"))
        return [self.row.cell(index) for index in indexes]

    def _is_limited(self) -> bool:
        """True if a note states a limit.

        Under Limitations, all but `none` and the like is a limit. Under Notes, the words must say so.
        """
        columns = self.columns
        for index in columns.having("note", "limit", "lacking forms"):
            is_description = columns.header.cell(index).lower() == "description"
            for sentence in sentences(self.row.cell(index)):
                says_what_the_op_does = is_description and not SUPPORT.search(sentence)
                if says_what_the_op_does or rules_out_a_limit(sentence) or self._is_anothers(sentence):
                    continue
                if columns.roles[index] != "note" or states_a_limit(sentence):
                    return True
                self.has_unclear_note = True
        return False

    def _is_anothers(self, sentence: str) -> bool:
        """True if a sentence names other backends, and not this one. What falls back to them is ours."""
        if _FALLBACK.search(sentence):
            return False
        named = set()
        for index in self.columns.having(*OF_A_BACKEND):
            subject = subject_of(self.columns.header.cell(index))
            if subject and re.search(rf"(?<![a-z]){re.escape(subject)}(?![a-z])", sentence, re.IGNORECASE):
                named.add(index)
        return bool(named) and named.isdisjoint(self.own)

    def _by_type(self, overall: Support) -> Iterator[tuple[list[str] | None, Support]]:
        """Gives each set of types with its support. None stands for all types."""
        if self.columns.having("type mark") and overall:
            return self._by_type_marks(overall)
        return self._by_type_lists(overall)

    def _by_type_marks(self, overall: Support) -> Iterator[tuple[list[str] | None, Support]]:
        """Reads a table that has a column of marks for each type."""
        columns = self.columns
        for index in columns.having("type mark"):
            dtype = type_spelt(subject_of(columns.header.cell(index)))
            yield [dtype], least([overall, self._mark(index)])
        # In a model, a quantised op is a float32 one between quantisers.
        if schemes := [index for index in columns.having("quantised") if self._mark(index)]:
            self.remarks.append(f"As float32 only if quantised: {columns.headings(schemes)}.")
            yield ["float32"], "partial"

    def _by_type_lists(self, overall: Support) -> Iterator[tuple[list[str] | None, Support]]:
        """Reads the cells that list the supported types, and the denied ones."""
        parse = partial(types_in, names=self.names)
        type_columns = self._scope_columns("types")
        listed = self._parsed(type_columns[0], parse, Types()) if type_columns else Types()
        denied = list(listed.but or ())
        if overall:
            denied += self._denied_types()
        elif denied:
            self.doubts.append("it denies all types but some. Give those a row of their own, marked yes.")
        self.remarks.append(listed.remark)
        is_limited = bool(listed.remark) and not is_harmless(listed.remark)
        yield listed.only, "partial" if overall and is_limited else overall
        if denied:
            yield denied, False

    def _denied_types(self) -> list[str]:
        denied: list[str] = []
        for index in self.columns.having("denied types"):
            cell = self.row.cell(index)
            lacking = self._parsed(index, partial(types_in, names=self.names), Types(only=[]))
            if lacking.only is None and not (is_blank(cell) or says_no(cell)):
                self.doubts.append(f"under {self.columns.headings([index])}, name each type.")
            denied += lacking.only or ()
        return denied

    def _by_version(self) -> list[tuple[str | None, Span | None, Support]]:
        """Returns each range of versions, with any domain that its cell names and with its support."""
        if self.columns.opsets:
            cells = [self._at_opset(index, opset) for index, opset in self.columns.opsets.items()]
            return [(None, span, support) for span, support in spans_of(cells)]
        unlimited: list[tuple[str | None, Span | None]] = [(None, None)]
        by_column = [
            self._parsed(index, partial(spans_in, bound=bound_of(self.columns.header.cell(index))), unlimited)
            for index in self._scope_columns("versions")
        ]
        if len(by_column) == 2:
            lowest, highest = (next((span for _, span in spans if span), (None, None)) for spans in by_column)
            return [(None, (lowest[0], highest[1]), True)]
        return [(domain, span, True) for domain, span in next(iter(by_column), unlimited)]

    def _at_opset(self, index: int, opset: int) -> AtOpset:
        parse = partial(at_opset, opset=opset, meanings=self.meanings)
        cell = self._parsed(index, parse, AtOpset(opset, opset, True))
        return cell._replace(support=self._qualified(cell.support, self.row.cell(index)))
