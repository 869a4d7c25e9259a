"""The matrix: the ops and the backends that a request's filters and query keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from catalog.models import Backend, Op
from catalog.queries.choices import misspelt
from catalog.queries.facts.store import Facts, facts_of
from catalog.queries.facts.subjects import per_finding
from catalog.queries.facts.support import Mask
from catalog.queries.filters import Filters
from catalog.queries.findings import Findings
from catalog.queries.language import Field, as_source, leaves, parse_query
from catalog.queries.layers import Lane, Layers
from catalog.queries.listing import search_terms, shown_backends
from catalog.queries.matching import Matcher, is_about_ops, named_like, with_settings
from catalog.rules.cells import STATES, Cell, State
from catalog.rules.declared import DECLARED_STATES, DeclaredState
from catalog.rules.score import Score
from catalog.rules.support import SUPPORTS
from runners.documents import DEFAULT_DOMAIN


class MatrixRow:
    """One op's row. Its cells are made when they are read, since a page shows only some of the rows."""

    def __init__(self, layers: Layers, index: int) -> None:
        self._layers, self.index = layers, index
        self.op = layers.facts.ops[index]

    @cached_property
    def cells(self) -> list[Cell]:
        """The row's cells, in the order of the columns."""
        return self._layers.cells(self.index)

    @property
    def scored_types(self) -> tuple[str, ...]:
        return self._layers.support.scored_types[self.index] or ()


@dataclass(frozen=True)
class Column:
    """One backend's column.

    Its counts are of the ops in question, before rows are hidden for what the backends do.
    """

    lane: Lane
    index: int  # of the backend, in the facts
    score: Score
    has_only_untyped_cases: bool  # in a domain with types, and so it is scored by ops
    untyped_ops: int  # that run only in cases without a type, and so add nothing to a score of pairs
    suites: Sequence[str]
    states: dict[State, int]
    declared_states: dict[DeclaredState, int]
    findings: int
    refused_opset: int | None  # the oldest opset whose models it would not load at all

    @property
    def backend(self) -> Backend:
        return self.lane.backend

    @property
    def leads_with_score(self) -> bool:
        """True if its card shows a score. One with claims and no evidence shows the claims."""
        return self.lane.measured and (bool(self.suites) or not self.lane.declared)

    @property
    def op_count(self) -> int:
        return sum(self.states.values())

    @property
    def declared_count(self) -> int:
        """How many ops it declares, in full or in part."""
        return self.declared_states["full"] + self.declared_states["partial"]


class Matrix:
    """The rows, columns and findings that one request gets."""

    def __init__(
        self,
        filters: Filters,
        backends: Sequence[Backend] | None = None,
        *,
        only: Op | None = None,
        facts: Facts | None = None,
    ) -> None:
        """Applies the filters to `backends`, or else to the `shown_backends`.

        A mistake in the query raises QueryMistake.
        """
        self.query = parse_query(filters.query)
        backends = shown_backends(filters) if backends is None else backends
        self.facts = facts or facts_of(filters.domain)
        self.filters = with_settings(filters, self.query, self.facts)
        self.layers = Layers(self.facts, self.filters, backends)
        self.backends = [lane.backend for lane in self.layers.lanes]
        # The ops in question: those that are asked for by name, category or contract.
        self.in_question = self._asked_for(only)
        self._passes_query = np.ones(len(self.facts.ops), bool)
        matcher = Matcher(self.layers)
        for condition in self.query.conditions:
            if is_about_ops(condition):
                self.in_question &= matcher.kept_by(condition)
            else:
                self._passes_query &= matcher.kept_by(condition)

    @cached_property
    def rows(self) -> list[MatrixRow]:
        return [
            MatrixRow(self.layers, op) for op in np.flatnonzero(self._possible & self._is_wanted()).tolist()
        ]

    @cached_property
    def columns(self) -> list[Column]:
        findings = np.bincount(self.findings.rows["backend"], minlength=len(self.facts.backends)).tolist()
        shown = zip(self.layers.shown_backends, self.layers.lanes, strict=True)
        return [self._column(index, lane, findings[index]) for index, lane in shown]

    @cached_property
    def findings(self) -> Findings:
        """The findings of the ops in question. Those of no op are among them only if every op is."""
        rows = self.layers.findings
        is_asked_for = per_finding(self.in_question, rows["op"], without_op=self.in_question.all())
        kept = is_asked_for & np.isin(rows["backend"].to_numpy(), self.layers.shown_backends)
        return Findings(self.facts, rows[kept])

    @cached_property
    def counted(self) -> Mask:
        """The ops that the scores are of."""
        return np.asarray(self._possible & self.facts.counted)

    @property
    def chosen_ops(self) -> list[Op] | None:
        """The ops of the rows, if the filters choose among ops at all."""
        if self.filters.domain or not (self.in_question & self._is_wanted()).all():
            return [row.op for row in self.rows]
        return None

    @cached_property
    def scored_query(self) -> str | None:
        """The query without what it asks of the backends. A score's links must not hide what it counts."""
        about_ops = list(filter(is_about_ops, self.query.conditions))
        if len(about_ops) == len(self.query.conditions):
            return self.filters.query or None
        return " ".join(map(as_source, [*about_ops, *self.query.settings])) or None

    @property
    def is_of_some_ops(self) -> bool:
        return not self.in_question.all()

    @property
    def ruled_out(self) -> list[Op]:
        """The ops that are asked for, but that the opset lacks or that cannot take the type."""
        ops = (self.facts.ops[op] for op in np.flatnonzero(self.in_question & ~self._possible))
        return [op for op in ops if not op.retired]

    @property
    def warnings(self) -> list[str]:
        return misspelt(self.filters, self.facts)

    @property
    def unmeasured(self) -> list[Backend]:
        """The columns without measurements, if the query asks what the backends do."""
        if all(map(is_about_ops, self.query.conditions)) or self.asks_for_claims:
            return []
        return [backend for backend in self.backends if backend.pk not in self.facts.with_results]

    @property
    def asks_for_claims(self) -> bool:
        fields = (leaf for condition in self.query.conditions for leaf in leaves(condition))
        in_query = any(isinstance(field, Field) and field.name == "declared" for field in fields)
        return in_query or bool(self.filters.declared) or self.filters.show in ("both", "declared")

    @cached_property
    def _possible(self) -> Mask:
        """Of the ops in question, those that have cases, or could have."""
        support = self.layers.support
        has_cases = support.outcomes[:, self.layers.shown_backends, 0].any(axis=(1, 2))
        is_retired = np.array([op.retired for op in self.facts.ops], bool)
        return np.asarray(self.in_question & (has_cases | (support.exists & ~is_retired)))

    def _asked_for(self, only: Op | None) -> Mask:
        facts, filters = self.facts, self.filters
        asked = np.ones(len(facts.ops), bool)
        if only:
            asked &= np.arange(len(facts.ops)) == facts.op_index[only.pk]
        if filters.category:
            asked &= np.array([op.category_name == filters.category for op in facts.ops], bool)
        if filters.side_effect:
            asked &= np.array([op.side_effect == filters.side_effect for op in facts.ops], bool)
        if terms := search_terms(filters.q):
            asked &= np.logical_or.reduce([named_like(facts, term) for term in terms])
        return asked

    def _is_wanted(self) -> Mask:
        """Marks the ops that pass the filters on what the backends do."""
        layers, filters = self.layers, self.filters
        wanted = self._passes_query.copy()
        if filters.support:
            scored = layers.support.scored[:, layers.shown_backends, SUPPORTS.index(filters.support)]
            wanted &= scored.any(axis=1) & self.facts.counted
        if filters.state:
            state = STATES.index(filters.state)
            wanted &= (layers.measured_states[:, layers.shown_backends] == state).any(axis=1)
        if filters.declared:
            state = DECLARED_STATES.index(filters.declared)
            wanted &= (layers.declared_states[:, layers.shown_backends] == state).any(axis=1)
        if filters.differences:
            measured = layers.measured_states[:, layers.measured_backends]
            declared = layers.declared_states[:, layers.declaring_backends]
            wanted &= (measured != measured[:, :1]).any(axis=1) | (declared != declared[:, :1]).any(axis=1)
        return wanted

    def _column(self, index: int, lane: Lane, findings: int) -> Column:
        layers, facts = self.layers, self.facts
        return Column(
            lane,
            index,
            layers.support.score(self.counted, index),
            index in layers.support.scored_by_ops and layers.support.has_types,
            layers.support.untyped_ops(self.counted, index),
            [suite for suite in facts.suites.get(index, ()) if self.filters.suite in ("", suite)],
            layers.count_measured(self.counted, index),
            layers.count_declared(self.counted, index),
            findings,
            facts.remember("refused opsets", lambda: _refused_opsets(facts)).get(index),
        )


def _refused_opsets(facts: Facts) -> dict[int, int]:
    """Returns the oldest opset that each backend refused, by the backend's index.

    Domains number their opsets apart, so for the facts of all domains it speaks of the default one.
    """
    refusals = [index for index, cases in enumerate(facts.kinds) if cases.reason == "opset"]
    rows = facts.frame[np.isin(facts.frame["kind"].to_numpy(), refusals)]
    oldest: dict[int, int] = {}
    for op, backend, kind in rows[["op", "backend", "kind"]].itertuples(index=False, name=None):
        opset = facts.kinds[kind].opset
        if opset is not None and facts.ops[op].domain.name == (facts.domain or DEFAULT_DOMAIN):
            oldest[backend] = min(opset, oldest.get(backend, opset))
    return oldest
