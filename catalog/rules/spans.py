"""An op's support on one backend, over the ranges of opsets in which it stays the same."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from catalog.rules.cases import Cases
from catalog.rules.declared import CatalogVersion, Declared, OpClaims
from catalog.rules.pairs import Pair
from catalog.rules.score import listed_types
from runners.common.dtypes import dtype_order
from runners.documents import DeclaredOp

_VERDICTS = {"full": "Declared", "partial": "Partly declared", "none": "Not declared", "unknown": ""}


@dataclass(frozen=True)
class SpanClaim:
    """What a declaration says under one opset."""

    verdict: str = ""  # empty: it says nothing
    dtypes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # its notes, and its limits on other types


@dataclass(frozen=True)
class Span:
    """A range of opsets in which the results and the claim stay the same."""

    first: int | None  # None: the cases or claims name no opset
    last: int | None  # None: there is no end
    pairs: Mapping[str, Pair]  # by type, those that have cases
    claim: SpanClaim
    allowed: frozenset[str]  # the types that the op takes. Empty: they are not listed
    late_types: Mapping[str, int] = field(default_factory=dict)  # taken only from a later opset on

    @property
    def label(self) -> str:
        if self.first is None:
            return "not stated" if self.pairs else "all"
        if self.last is None:
            return f"{self.first}+"
        return str(self.first) if self.first == self.last else f"{self.first}–{self.last}"

    def with_starts(self, dtypes: Iterable[str]) -> list[str]:
        """Returns the types, each with its first opset if that is a later one, as in "int8 (14+)"."""
        return [
            f"{dtype} ({self.late_types[dtype]}+)" if dtype in self.late_types else dtype for dtype in dtypes
        ]

    def holds(self, cases: Cases) -> bool:
        """True if these cases are among its evidence."""
        if self.first is None or cases.op_version is None:
            return self.first == cases.op_version
        is_within = self.first <= cases.op_version and (self.last is None or cases.op_version <= self.last)
        return is_within or cases.speak_for(self.first)


def spans_of(
    evidence: Sequence[Cases],
    claims: OpClaims,
    declared_under: Callable[[int | None], Declared],
    refused_opset: int | None,
) -> list[Span]:
    """Returns an op's spans, the newest first.

    Of an op without cases, it gives only the ranges that are claimed.
    """
    tried = [cases for cases in evidence if cases.is_evidence or cases.is_reference]
    spans = _versioned_spans(tried, claims, declared_under, refused_opset)[::-1]
    unversioned = _pairs([cases for cases in tried if cases.op_version is None], opset_is_chosen=False)
    claim = SpanClaim() if spans else _claim(declared_under(None), claims.entries)
    if unversioned or claim.verdict:
        spans.append(Span(None, None, unversioned, claim, _allowed(claims, None)))
    return spans


def _versioned_spans(
    tried: Sequence[Cases],
    claims: OpClaims,
    declared_under: Callable[[int], Declared],
    refused_opset: int | None,
) -> list[Span]:
    """Returns the spans that have opsets, the oldest first."""
    spans: list[Span] = []
    starts = _starts(tried, claims, refused_opset)
    for first, following in zip_longest(starts, starts[1:]):
        if spans and refused_opset is not None and first >= refused_opset:
            break  # the page says once that the backend loads no such model
        span = Span(
            first,
            None if following is None else following - 1,
            _pairs(_under(first, tried), opset_is_chosen=True),
            _claim(declared_under(first), claims.holding(first)),
            _allowed(claims, first),
        )
        if spans and spans[-1].last == first - 1 and _agree(spans[-1], span):
            spans[-1] = _joined(spans[-1], span)
        elif span.pairs or listed_types(tuple(claims.forms), first) is not None:
            spans.append(span)
    # Beside measured ranges, an untested one must not pass for unsupported.
    if any(span.pairs for span in spans):
        return spans
    return [span for span in spans if span.claim.verdict not in ("", _VERDICTS["none"])]


def _allowed(claims: OpClaims, opset: int | None) -> frozenset[str]:
    return listed_types(tuple(claims.forms), opset) or frozenset()


def _starts(tried: Sequence[Cases], claims: OpClaims, refused_opset: int | None) -> list[int]:
    """Returns the opsets at which a result or a claim may change."""
    starts = {form.since for form in claims.forms}
    starts |= {cases.op_version for cases in tried if cases.op_version is not None}
    for entry in claims.entries:
        first, last = entry.versions or (None, None)
        starts |= {opset for opset in (first, None if last is None else last + 1) if opset is not None}
    if not starts:
        return []
    ends = [refused_opset, None if claims.last_opset is None else claims.last_opset + 1]
    ends += [cases.opset for cases in tried if cases.reason == "stamp"]
    introduced = _introduced(claims.forms) or min(starts)
    return sorted(opset for opset in {*starts, *ends} if opset is not None and opset >= introduced)


def _introduced(forms: Sequence[CatalogVersion]) -> int | None:
    """Returns the op's first opset, if the catalog knows it.

    Versions without types may be only those that cases name, and then the op may be older.
    """
    return forms[0].since if forms and forms[0].dtypes else None


def _under(opset: int, tried: Sequence[Cases]) -> list[Cases]:
    """Returns the cases that speak for the opset.

    Once a type's model stops loading, what it did under older opsets no longer holds.
    """
    speaking = [cases for cases in tried if cases.speak_for(opset)]
    stops = {cases.dtype: cases.opset or 0 for cases in speaking if cases.reason == "stamp"}
    return [cases for cases in speaking if (cases.opset or opset) >= stops.get(cases.dtype, 0)]


def _pairs(tried: Sequence[Cases], *, opset_is_chosen: bool) -> dict[str, Pair]:
    by_type: dict[str, list[Cases]] = {}
    for cases in sorted(tried, key=lambda cases: dtype_order(cases.dtype)):
        by_type.setdefault(cases.dtype, []).append(cases)
    return {dtype: Pair(own, opset_is_chosen=opset_is_chosen) for dtype, own in by_type.items()}


def _claim(declared: Declared, entries: Sequence[DeclaredOp]) -> SpanClaim:
    if declared.unavailable:
        return SpanClaim(_VERDICTS["none"], remarks=(declared.sentence,))
    # With its types listed, a claim is partial only if it says so of them.
    lists_all = declared.dtypes and all(entry.supported != "partial" for entry in entries)
    verdict = _VERDICTS["full" if lists_all else declared.state]
    names_types = declared.state == "partial" or any(entry.dtypes for entry in entries)
    return SpanClaim(verdict, declared.dtypes if names_types else (), tuple(dict.fromkeys(_remarks(entries))))


def _remarks(entries: Sequence[DeclaredOp]) -> Iterator[str]:
    for entry in entries:
        limits = "; ".join(
            f"{variable} is {', '.join(sorted(dtypes, key=dtype_order))}"
            for variable, dtypes in sorted(entry.types.items())
        )
        if limits:
            scope = f"{', '.join(entry.dtypes)}: " if entry.dtypes and len(entries) > 1 else ""
            yield f"{scope}{'where' if entry.supported else 'not where'} {limits}"
        if entry.note:
            yield entry.note


def _agree(earlier: Span, later: Span) -> bool:
    """True if the spans say the same in every type that the op takes in both.

    A version that only adds a type needs no row of its own.
    """
    both = earlier.allowed & later.allowed

    def summary(span: Span) -> tuple[object, ...]:
        def counts(dtype: str) -> bool:
            return not both or dtype in both or dtype not in span.allowed

        measured = {
            dtype: (pair.support, [catch.words for catch in pair.catches])
            for dtype, pair in span.pairs.items()
            if counts(dtype)
        }
        claim = replace(span.claim, dtypes=tuple(filter(counts, span.claim.dtypes)))
        return bool(span.pairs), measured, claim

    return summary(earlier) == summary(later)


def _joined(earlier: Span, later: Span) -> Span:
    dtypes = tuple(sorted({*earlier.claim.dtypes, *later.claim.dtypes}, key=dtype_order))
    added = later.allowed - earlier.allowed
    return replace(
        earlier,
        last=later.last,
        pairs={**earlier.pairs, **later.pairs},
        claim=replace(later.claim, dtypes=dtypes),
        allowed=earlier.allowed | later.allowed,
        late_types={**earlier.late_types, **dict.fromkeys(added, later.first or 0)},
    )
