"""One op, broken down by type and by version."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from catalog.queries.facts.support import scored_types_of
from catalog.queries.filters import Filters
from catalog.queries.matrix import Matrix
from catalog.rules.cases import Cases
from catalog.rules.cells import Cell
from catalog.rules.findings import KINDS
from catalog.rules.pairs import Pair
from catalog.rules.score import NO_TYPE, exists, listed_types
from runners.common.dtypes import dtype_order, is_container


class GridRow(NamedTuple):
    """One type or one version of the op, on every backend."""

    label: str
    filters: Filters  # that lead to the cases behind its cells
    scored_types: Sequence[str]
    cells: Sequence[Cell]  # in the order of the columns


class OpGrids:
    """The two tables of an op's page."""

    def __init__(self, matrix: Matrix, op: int) -> None:
        """`op` is an index into the matrix's facts."""
        self._matrix, self._op = matrix, op
        facts, filters = matrix.facts, matrix.filters
        self._evidence = [
            facts.cases_in(op, backend, filters.suite) for backend in matrix.layers.shown_backends
        ]

    def by_type(self) -> list[GridRow]:
        """Returns a row for each type, under the filters' opset."""
        facts, filters = self._matrix.facts, self._matrix.filters
        listed = listed_types(tuple(facts.forms[self._op]), filters.opset)
        known = () if listed is None else listed or self._declared_types()  # None: the opset lacks the op
        under_opset = replace(filters, dtype="")
        tried = {
            cases.dtype for evidence in self._evidence for cases in evidence if _is_kept(cases, under_opset)
        }
        # Untested sequences and optionals would bury the tensor types under dozens of empty rows.
        dtypes = {dtype for dtype in known if not is_container(dtype)} | (tried - {NO_TYPE})
        return [self._row(dtype, replace(filters, dtype=dtype)) for dtype in sorted(dtypes, key=dtype_order)]

    def by_version(self) -> list[GridRow]:
        """Returns a row for each version, in the filters' type. Versions that cannot take it are left out."""
        filters, forms = self._matrix.filters, self._matrix.facts.forms[self._op]
        rows = (self._row(str(form.since), replace(filters, opset=form.since)) for form in reversed(forms))
        return [
            row
            for row in rows
            if exists(forms, filters.dtype, row.filters.opset) or any(cell.total for cell in row.cells)
        ]

    def _declared_types(self) -> set[str]:
        facts = self._matrix.facts
        claims = (facts.claims.of(backend, facts.ops[self._op], ()) for backend in self._matrix.backends)
        entries = (entry for own in claims for entry in own.entries)
        return {dtype for entry in entries for dtype in entry.dtypes or ()}

    def _row(self, label: str, filters: Filters) -> GridRow:
        matrix, op = self._matrix, self._op
        facts = matrix.facts
        scored = scored_types_of(facts, op, filters) or ()
        findings = matrix.layers.findings_of(op, filters)
        cells = []
        for backend, evidence in zip(matrix.layers.shown_backends, self._evidence, strict=True):
            by_type: dict[str, list[Cases]] = defaultdict(list, {dtype: [] for dtype in scored})
            outcomes: Counter[str] = Counter()
            for cases in evidence:
                if _is_kept(cases, filters):
                    by_type[cases.dtype].append(cases)
                    outcomes[cases.outcome] += cases.number
            chosen = filters.opset is not None
            pairs = {dtype: Pair(own, opset_is_chosen=chosen) for dtype, own in by_type.items()}
            declared = facts.claims.declared(
                facts.backends[backend], facts.ops[op], facts.forms[op], filters.dtype, filters.opset
            )
            kinds = tuple(kind for kind in KINDS if (backend, kind) in findings)
            cells.append(Cell(outcomes, pairs, declared=declared, finding_kinds=kinds))
        return GridRow(label, filters, scored, cells)


def _is_kept(cases: Cases, filters: Filters) -> bool:
    is_of_opset = filters.opset is None or cases.speak_for(filters.opset)
    return not cases.lowered and filters.dtype in ("", cases.dtype) and is_of_opset
