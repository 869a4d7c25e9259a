"""What a backend supports, op by op: the content of its support page."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from catalog.models import Backend, Op
from catalog.queries.facts.store import Facts, facts_of
from catalog.queries.faults import cases_of, faults_of
from catalog.queries.filters import Filters
from catalog.queries.listing import domains_of
from catalog.queries.matrix import Column, Matrix
from catalog.rules.cases import OPSET_REASONS, Cases
from catalog.rules.pairs import SOME_FORMS_REFUSED, Pair
from catalog.rules.spans import Span, spans_of
from catalog.rules.support import RUNNING
from catalog.wording.refused_forms import refused_forms
from runners.documents import Result
from runners.faults.causes import op_of
from runners.faults.fault import Fault, Tried, most_urgent_first
from runners.faults.messages import wants_a_constant
from runners.faults.symptoms import cause_line
from runners.suites import DEFAULT_SUITE


class NoSuchDomain(LookupError):
    """The backend has neither results nor claims in the domain."""


@dataclass(frozen=True)
class SupportRow:
    """One op, over a range of opsets in which its support is the same."""

    span: Span
    pairs: dict[str, Pair]  # those of the span, and any scored type that it has no case of
    refused_forms: Sequence[str]
    may_need_constants: bool
    # Each with its cases here. Narrowed types are not among them, since the pairs show those.
    faults: Sequence[tuple[Fault, Sequence[Result]]]


@dataclass(frozen=True)
class SupportTable:
    """A backend's support in one domain."""

    domain: str
    column: Column
    ops: Sequence[tuple[Op, Sequence[SupportRow]]]
    unknown: Sequence[Op]  # with neither a case nor a claim
    partial_suites: Collection[str]  # that have had no complete run
    has_versions: bool  # False where every op of the domain is at version 1

    @property
    def has_opsets(self) -> bool:
        return self.has_versions and any(row.span.first is not None for _, rows in self.ops for row in rows)


def support_tables(backend: Backend, domain: str = "") -> list[SupportTable]:
    """Returns the backend's table of that domain, or else of each of its own."""
    own = domains_of(backend)
    if domain and domain not in own:
        raise NoSuchDomain(
            f"{backend} has no results and no claims in {domain[:100]}. It has: {', '.join(own) or 'none'}."
        )
    all_facts = map(facts_of, [domain] if domain else own)
    return [
        facts.remember(("support table", backend.pk), partial(_table, facts, backend)) for facts in all_facts
    ]


def _table(facts: Facts, backend: Backend) -> SupportTable:
    matrix = Matrix(Filters(domain=facts.domain), [backend], facts=facts)
    (column,) = matrix.columns
    by_op: dict[str | None, list[Tried]] = defaultdict(list)
    for tried in cases_of(backend):
        if tried.domain == facts.domain:
            by_op[tried.result.op].append(tried)
    faults = [fault for fault in most_urgent_first(faults_of(backend)) if fault.kind != "narrowed"]
    ops = [
        (row.op, list(_rows(facts, column, row.index, row.scored_types, by_op[row.op.name], faults)))
        for row in sorted(matrix.rows, key=lambda row: row.op.name.lower())
    ]
    unknown = [op for op, rows in ops if not rows and op.counted]
    partial_suites = set(backend.states.filter(base_run=None).values_list("suite", flat=True))
    known = [(op, rows) for op, rows in ops if rows]
    has_versions = {tuple(form.since for form in forms) for forms in facts.forms} != {(1,)}
    return SupportTable(
        facts.domain, column, known, unknown, partial_suites, has_versions or _has_ranges(known)
    )


def _has_ranges(ops: Sequence[tuple[Op, Sequence[SupportRow]]]) -> bool:
    return any(len(rows) > 1 for _, rows in ops)


def _rows(
    facts: Facts,
    column: Column,
    index: int,
    scored_types: Sequence[str],
    cases: Sequence[Tried],
    faults: Sequence[Fault],
) -> Iterator[SupportRow]:
    op, forms, backend = facts.ops[index], facts.forms[index], column.backend
    versions = facts.versions_of(op)

    def is_in(span: Span, result: Result) -> bool:
        return span.holds(
            Cases(result.outcome, version=result.version, opset=result.opset, op_versions=versions)
        )

    failing = [(fault, _results_of_op(fault, op)) for fault in faults if op.name in fault.ops]
    spans = spans_of(
        facts.cases_in(index, column.index),
        facts.claims.of(backend, op, forms),
        lambda opset: facts.claims.declared(backend, op, forms, "", opset),
        column.refused_opset,
    )
    for span in spans:
        expected = () if column.has_only_untyped_cases or not span.pairs else scored_types
        untested = {dtype: Pair() for dtype in expected if not span.allowed or dtype in span.allowed}
        own = [tried for tried in cases if is_in(span, tried.result)]
        in_span = [
            (fault, [result for result in results if is_in(span, result)]) for fault, results in failing
        ]
        yield SupportRow(
            span,
            {**untested, **span.pairs},
            _refusals(span, [tried.result for tried in own], cases),
            _may_need_constants(span, own),
            [(fault, results) for fault, results in in_span if results],
        )


def _refusals(span: Span, results: Sequence[Result], of_whole_op: Sequence[Tried]) -> list[str]:
    """Returns the reasons for refusals of a form, as opposed to those of a whole op or type."""
    limited = {dtype for dtype, pair in span.pairs.items() if SOME_FORMS_REFUSED in pair.catches}

    def needs_a_reason(result: Result) -> bool:
        if result.outcome != "unsupported" or result.reason in OPSET_REASONS:
            return False
        if _runs(span):
            return (result.dtype or "") in limited
        return result.reason == "form" or wants_a_constant(cause_line(result))

    refused = list(filter(needs_a_reason, results))
    running = [tried.result for tried in of_whole_op if tried.result.outcome in ("pass", "fail")]
    if not refused:
        return []
    return list(refused_forms(refused, running if _runs(span) else refused))


def _may_need_constants(span: Span, cases: Sequence[Tried]) -> bool:
    """True if the op does not run, and only ONNX's own cases have tried it.

    Those feed every input at run time, where a model would hold some as constants.
    """
    looked_at = [
        tried
        for tried in cases
        if tried.result.reason not in OPSET_REASONS and tried.result.outcome != "skipped"
    ]
    return not _runs(span) and {tried.suite for tried in looked_at} == {DEFAULT_SUITE}


def _runs(span: Span) -> bool:
    return any(pair.support in RUNNING for pair in span.pairs.values())


def _results_of_op(fault: Fault, op: Op) -> list[Result]:
    return [tried.result for tried in fault.cases if op_of(tried) == (op.domain.name, op.name)]
