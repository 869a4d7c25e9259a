"""Gathers what the rules of findings need to know of one cell."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from catalog.models import CaseResult, FastMathObservation
from catalog.queries.facts.store import Facts
from catalog.rules.cases import Cases
from catalog.rules.declared import OpClaims
from catalog.rules.fast_math import allowed_flags
from catalog.rules.findings import FindingSubject
from runners.documents import LAWS_SUITE

NO_OP = -1  # the index for what belongs to a backend as a whole


def per_finding(by_op: ArrayLike, ops: ArrayLike, *, without_op: object) -> NDArray[Any]:
    """Looks up each finding's op in `by_op`."""
    values = np.append(by_op, np.array([without_op]))  # NO_OP is the last index
    return np.asarray(values[np.asarray(ops)])


class Subjects:
    """Makes the `FindingSubject` of any cell. Ops and backends are given by their indices."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._relaxations: dict[tuple[int, int | None], list[tuple[str, str]]] = defaultdict(list)
        observed = FastMathObservation.objects.filter(observed=True)
        rows = observed.values_list("state__backend", "op", "flag", "detail")
        for backend_id, op_id, flag, witness in rows:
            self._relaxations[backend_id, op_id].append((flag, witness))

        self._missed: dict[tuple[int, int], list[tuple[str, str]]] = defaultdict(list)
        op_ids = {(op.domain_id, op.name): op.pk for op in facts.ops}
        for backend_id, reports in facts.floors.items():
            for report in reports:
                for name, reason in report.reasons.items():
                    if missed := op_ids.get((report.floor.domain_id, name)):
                        self._missed[backend_id, missed].append((str(report.floor), reason))

        self._broken_laws: dict[int, list[str]] = defaultdict(list)
        laws = CaseResult.objects.filter(state__suite=LAWS_SUITE, op=None, outcome="fail")
        if not facts.domain:  # a law belongs to no domain
            for backend_id, law in laws.order_by("case").values_list("state__backend", "case"):
                self._broken_laws[backend_id].append(law)

    def observed_cells(self) -> set[tuple[int, int]]:
        """Returns the op and backend of each cell where more than claims and outcomes could disagree."""
        facts = self._facts
        cells = {
            (facts.op_index[op_id], facts.backend_index[backend_id])
            for by_ids in (self._relaxations, self._missed, facts.repeatability, facts.costs)
            for backend_id, op_id in by_ids
            if op_id in facts.op_index and backend_id in facts.backend_index
        }
        if not facts.domain:
            cells.update((NO_OP, backend) for backend in range(len(facts.backends)))
        return cells

    def of_claims(self, op: int, backend: int, evidence: Sequence[Cases]) -> FindingSubject:
        """Returns a subject that has only what the rules about claims and cases need."""
        return FindingSubject(**self._claims(op, backend, evidence))

    def whole(self, op: int, backend: int, evidence: Sequence[Cases]) -> FindingSubject:
        """Returns a subject that has what all the rules need."""
        facts = self._facts
        backend_id = facts.backends[backend].pk
        flags = allowed_flags(facts.claims.declaration(facts.backends[backend]))
        if op == NO_OP:
            return FindingSubject(
                OpClaims(),
                relaxations=self._relaxations.get((backend_id, None), ()),
                allowed_flags=flags,
                broken_laws=self._broken_laws.get(backend_id, ()),
            )
        ids = backend_id, facts.ops[op].pk
        return FindingSubject(
            **self._claims(op, backend, evidence),
            relaxations=self._relaxations.get(ids, ()),
            allowed_flags=flags,
            floors_missed=self._missed.get(ids, ()),
            contract=facts.ops[op].contract,
            repeatability=facts.repeatability.get(ids, ()),
            costs=facts.costs.get(ids, ()),
        )

    def _claims(self, op_index: int, backend_index: int, evidence: Sequence[Cases]) -> dict[str, Any]:
        facts = self._facts
        op, backend = facts.ops[op_index], facts.backends[backend_index]
        tried = [cases for cases in evidence if cases.is_evidence]
        declaration = facts.claims.declaration(backend)
        return {
            "claims": facts.claims.of(backend, op, facts.forms[op_index]),
            "cases": tried,
            "references": {cases.dtype for cases in evidence if cases.is_reference},
            "declared_for": (declaration.version or "") if declaration else "",
            "unmet": {
                dtype: facts.claims.unmet(backend, op, dtype) for dtype in {cases.dtype for cases in tried}
            },
        }
