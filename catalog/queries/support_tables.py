"""What a backend supports, op by op: the content of its support page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from catalog.rules.refused_forms import refused_forms
from catalog.rules.spans import Span, spans_of
from runners.documents import Result
from runners.faults.causes import op_of
from runners.faults.fault import Fault, most_urgent_first


class NoSuchDomain(LookupError):
    """The backend has neither results nor claims in it."""


@dataclass(frozen=True)
class SupportRow:
    span: Span
    pairs: dict[str, Pair]  # those of the span, and any scored type that it has no case of
    refused_forms: Sequence[str]
    # Each with its cases here. Narrowed types are not among them, since the pairs show those.
    faults: Sequence[tuple[Fault, Sequence[Result]]]


@dataclass(frozen=True)
class SupportTable:
    """Of one domain."""

    domain: str
    column: Column
    ops: Sequence[tuple[Op, Sequence[SupportRow]]]
    unknown: Sequence[Op]  # with neither a case nor a claim

    @property
    def has_opsets(self) -> bool:
        return any(row.span.first is not None for _, rows in self.ops for row in rows)


def support_tables(backend: Backend, domain: str = "") -> list[SupportTable]:
    """Of that domain, or else of all its own."""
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
    results: dict[str | None, list[Result]] = defaultdict(list)
    for tried in cases_of(backend):
        if tried.domain == facts.domain:
            results[tried.result.op].append(tried.result)
    faults = [fault for fault in most_urgent_first(faults_of(backend)) if fault.kind != "narrowed"]
    ops = [
        (row.op, list(_rows(facts, column, row.index, row.scored_types, results[row.op.name], faults)))
        for row in sorted(matrix.rows, key=lambda row: row.op.name.lower())
    ]
    unknown = [op for op, rows in ops if not rows and op.counted]
    return SupportTable(facts.domain, column, [(op, rows) for op, rows in ops if rows], unknown)


def _rows(
    facts: Facts,
    column: Column,
    index: int,
    scored_types: Sequence[str],
    results: Sequence[Result],
    faults: Sequence[Fault],
) -> Iterator[SupportRow]:
    op, forms, backend = facts.ops[index], facts.forms[index], column.backend
    versions = tuple(form.since for form in forms)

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
        limited = {dtype for dtype, pair in span.pairs.items() if SOME_FORMS_REFUSED in pair.catches}
        of_limited = [result for result in results if (result.dtype or "") in limited and is_in(span, result)]
        refused = [
            result
            for result in of_limited
            if result.outcome == "unsupported" and result.reason not in OPSET_REASONS
        ]
        running = [result for result in results if result.outcome in ("pass", "fail")]
        in_span = ((fault, [result for result in own if is_in(span, result)]) for fault, own in failing)
        yield SupportRow(
            span,
            {**untested, **span.pairs},
            list(refused_forms(refused, running)) if refused else [],
            [(fault, own) for fault, own in in_span if own],
        )


def _results_of_op(fault: Fault, op: Op) -> list[Result]:
    return [tried.result for tried in fault.cases if op_of(tried) == (op.domain.name, op.name)]
