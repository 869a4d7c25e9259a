"""The layers of the cells that one request shows: what is measured, what is declared, and what was found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from django.utils.functional import cached_property

from catalog.models import Backend
from catalog.queries.facts.declared import DeclaredGrid, declared_grid
from catalog.queries.facts.findings import finding_table
from catalog.queries.facts.frame import Numbers
from catalog.queries.facts.store import Facts
from catalog.queries.facts.subjects import NO_OP
from catalog.queries.facts.support import Mask, SupportGrid, support_grid
from catalog.queries.filters import Filters
from catalog.rules.cells import STATES, Cell, Counted, State
from catalog.rules.declared import DECLARED_STATES, DeclaredState
from catalog.rules.determinism import Repeatability, weakest
from catalog.rules.findings import KINDS
from catalog.rules.history import BITS, state_of
from catalog.rules.score import exists
from catalog.rules.timings import typical
from catalog.rules.versions import version_in_force
from runners.contracts.costs import Cost
from runners.documents import OUTCOMES

# For each set of outcomes, written as one bit each, the index of the measured state.
_STATE_OF = np.array([STATES.index(state_of(bits)) for bits in range(1 << len(OUTCOMES))])
_NO_LOWERING = Counted()


@dataclass(frozen=True)
class Lane:
    """A backend, and which of its layers a page shows."""

    backend: Backend
    measured: bool
    declared: bool


class Layers:
    """The facts under one request's filters. Ops and backends are given by their indices in the facts."""

    def __init__(self, facts: Facts, filters: Filters, backends: Sequence[Backend]) -> None:
        self.facts, self.filters = facts, filters
        wanted = {backend.pk for backend in backends}
        self.shown_backends = [index for index, backend in enumerate(facts.backends) if backend.pk in wanted]
        self.lanes = [self._lane(facts.backends[index]) for index in self.shown_backends]
        shown = list(zip(self.shown_backends, self.lanes, strict=True))
        self.measured_backends = [index for index, lane in shown if lane.measured]
        self.declaring_backends = [index for index, lane in shown if lane.declared]
        # Where there are measurements to compare, claims only repeat or contradict them.
        self.compares_claims = len(self.measured_backends) < 2

    @cached_property
    def support(self) -> SupportGrid:
        return support_grid(self.facts, self.filters)

    @cached_property
    def declared(self) -> DeclaredGrid:
        return declared_grid(self.facts, self.filters)

    @cached_property
    def declared_states(self) -> Numbers:
        return self.declared.states

    @cached_property
    def measured_states(self) -> Numbers:
        """By op and backend, an index into STATES."""
        bits = np.array([BITS[outcome] for outcome in OUTCOMES])
        return np.asarray(_STATE_OF[(self.support.outcomes[:, :, 0] > 0) @ bits])

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The rows of the table of findings that hold for the type and the opset, on any backend."""
        return finding_table(self.facts).under(self.filters)

    @cached_property
    def has_finding(self) -> Mask:
        """By op, backend and kind, whether there is a finding."""
        found = np.zeros((*self.facts.shape, len(KINDS)), bool)
        op, backend, kind = (self.findings[column].to_numpy() for column in ("op", "backend", "kind"))
        of_ops = op != NO_OP
        found[op[of_ops], backend[of_ops], kind[of_ops]] = True
        return found

    @cached_property
    def repeatability(self) -> dict[tuple[int, int], Repeatability]:
        """By op and backend, the weakest observation."""
        cells = self._cells_among(self.facts.repeatability)
        return {cell: seen for cell in cells if (seen := weakest(self.observations(*cell)))}

    @cached_property
    def costs(self) -> dict[tuple[int, int], Cost]:
        """By op and backend, the cost that stands for the op."""
        cells = self._cells_among(self.facts.costs)
        return {cell: cost for cell in cells if (cost := typical(self.costs_by_type(*cell)))}

    def findings_of(self, op: int, filters: Filters) -> set[tuple[int, str]]:
        """Returns the backend and kind of each of the op's findings, under other filters."""
        table = finding_table(self.facts)
        if op not in table.ops:
            return set()
        rows = table.under(filters, op)
        return {(backend, KINDS[kind]) for backend, kind in zip(rows["backend"], rows["kind"], strict=True)}

    def count_measured(self, ops: Mask, backend: int) -> dict[State, int]:
        counts = np.bincount(self.measured_states[ops, backend], minlength=len(STATES))
        return dict(zip(STATES, counts.tolist(), strict=True))

    def count_declared(self, ops: Mask, backend: int) -> dict[DeclaredState, int]:
        counts = np.bincount(self.declared_states[ops, backend], minlength=len(DECLARED_STATES))
        return dict(zip(DECLARED_STATES, counts.tolist(), strict=True))

    def observations(self, op: int, backend: int) -> list[Repeatability]:
        """Returns what the cell's cases showed of its determinism, under the filters."""
        facts, filters = self.facts, self.filters
        numbers = [form.since for form in facts.forms[op]]
        in_force = None if filters.opset is None else version_in_force(numbers, filters.opset)
        return [
            seen
            for seen in facts.repeatability.get((facts.backends[backend].pk, facts.ops[op].pk), ())
            if filters.dtype in ("", seen.dtype)
            and filters.suite in ("", seen.suite)
            and (filters.opset is None or seen.version in (None, in_force))
        ]

    def costs_by_type(self, op: int, backend: int) -> list[Cost]:
        facts, filters = self.facts, self.filters
        return [
            cost
            for cost in facts.costs.get((facts.backends[backend].pk, facts.ops[op].pk), ())
            if filters.dtype in ("", cost.timed.dtype) and filters.suite in ("", cost.timed.suite)
        ]

    def cells(self, op: int) -> list[Cell]:
        """Returns the op's cells, in the order of the columns."""
        support, declared = self.support, self.declared
        outcomes, claims = support.outcomes[op].tolist(), declared.of_cell[op].tolist()
        has_finding = self.has_finding[op].tolist()
        cells = []
        for backend in self.shown_backends:
            own, lowered = outcomes[backend]
            cell = Cell(
                _by_outcome(own),
                support.pairs_in(op, backend),
                Counted(_by_outcome(lowered)) if any(lowered) else _NO_LOWERING,
                tuple(support.older_evidence.get((op, backend), ())),
                determinism=self.repeatability.get((op, backend)),
                cost=self.costs.get((op, backend)),
                declared=declared.claims[claims[backend]],
                finding_kinds=_kinds(has_finding[backend]),
            )
            cell.older_versions_untested = not cell.passed and self._older_versions_untested(op, cell)
            cell.has_known_issue = self._has_known_issue(op, backend, cell)
            cells.append(cell)
        return cells

    def _lane(self, backend: Backend) -> Lane:
        """Chooses the backend's layers: the one that is asked for, or else those that it has."""
        show, domain = self.filters.show, self.facts.domain
        if show in ("measured", "declared"):
            return Lane(backend, show == "measured", show == "declared")
        declaration = self.facts.claims.declaration(backend)
        declares = bool(declaration and (not domain or domain in declaration.domains()))
        return Lane(backend, backend.pk in self.facts.with_results or not declares, declares)

    def _cells_among(self, by_ids: Mapping[tuple[int, int], Any]) -> Iterator[tuple[int, int]]:
        """Yields the shown cells among the keys, which are the ids of a backend and an op."""
        facts = self.facts
        for backend_id, op_id in by_ids:
            if op_id in facts.op_index and facts.backend_index[backend_id] in self.shown_backends:
                yield facts.op_index[op_id], facts.backend_index[backend_id]

    def _has_known_issue(self, op: int, backend: int, cell: Cell) -> bool:
        facts = self.facts
        if not facts.known_issues or cell.state != "failing":
            return False
        names = facts.backends[backend].slug, facts.ops[op].domain.name, facts.ops[op].name
        return any(issue.names_cell(*names) for issue in facts.known_issues)

    def _older_versions_untested(self, op: int, cell: Cell) -> bool:
        """True if the op was refused, and has older versions that were not tried.

        A refusal of the newest version says nothing about the older ones, which most models use.
        """
        if self.filters.opset is not None or cell.state != "none" or not cell.versions:
            return False
        if all(cases.reason == "op" for pair in cell.pairs.values() for cases in pair.tried):
            return False
        older = [form for form in self.facts.forms[op] if form.since < cell.versions[0]]
        return bool(older) and exists(older, self.filters.dtype, None)


def _by_outcome(counts: Sequence[int]) -> dict[str, int]:
    return {outcome: count for outcome, count in zip(OUTCOMES, counts, strict=True) if count}


def _kinds(has_kind: Sequence[bool]) -> tuple[str, ...]:
    return tuple(compress(KINDS, has_kind))
