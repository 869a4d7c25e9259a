"""Every finding as a row. A finding's sentence is written only when it is shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from catalog.queries.facts.declared import claim_patterns
from catalog.queries.facts.frame import NO_VERSION
from catalog.queries.facts.grouping import changes, find_patterns
from catalog.queries.facts.store import Facts
from catalog.queries.facts.subjects import NO_OP, Subjects, per_finding
from catalog.queries.filters import Filters
from catalog.rules.findings import CLAIM_KINDS, KINDS, RULES, Disagreement, FindingSubject
from catalog.rules.score import NO_TYPE
from catalog.rules.versions import version_in_force
from runners.common.dtypes import canonical_dtype

_OTHER_KINDS = [kind for kind in KINDS if kind not in CLAIM_KINDS]
# `kind` is an index into KINDS. `nth` tells apart the findings of a cell that agree in all the rest.
_COLUMNS = {"kind": np.int8, "version": np.int32, "dtype": object, "nth": np.int32}


class FindingTable:
    """All findings of the facts. `rows` has the columns `op`, `backend` and those of `_COLUMNS`."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._subjects = Subjects(facts)
        self.rows = pd.concat([self._from_claims(), self._from_observations()], ignore_index=True)
        self.rows["dtype"] = self.rows["dtype"].astype("category")
        self.ops = frozenset(pd.unique(self.rows["op"]).tolist())  # those that have a finding

    def under(self, filters: Filters, op: int | None = None) -> pd.DataFrame:
        """Returns the rows that hold for the type and the opset, of this op or else of all."""
        rows = self.rows if op is None else self.rows[self.rows["op"] == op]
        if filters.dtype:
            rows = rows[rows["dtype"].isin([NO_TYPE, filters.dtype])]
        if filters.opset is not None:
            opset = filters.opset
            selected = (
                version_in_force((form.since for form in forms), opset) for forms in self._facts.forms
            )
            by_op = [NO_VERSION if number is None else number for number in selected]
            in_force = per_finding(by_op, rows["op"], without_op=NO_VERSION)
            version = rows["version"].to_numpy()
            rows = rows[(version == NO_VERSION) | (version == in_force)]
        return rows

    def sentences(self, rows: pd.DataFrame) -> list[str]:
        """Returns each row's sentence, by running the rules again on its cell."""
        by_cell: dict[tuple[int, int], dict[tuple[Any, ...], str]] = {}
        sentences = []
        for op, backend, *place in rows[["op", "backend", *_COLUMNS]].itertuples(index=False, name=None):
            if (op, backend) not in by_cell:
                evidence = [] if op == NO_OP else self._facts.cases_in(op, backend)
                found = _disagreements(self._subjects.whole(op, backend, evidence), KINDS)
                by_cell[op, backend] = {where: disagreement.detail for where, disagreement in found}
            sentences.append(by_cell[op, backend][tuple(place)])
        return sentences

    def _from_claims(self) -> pd.DataFrame:
        """Runs the rules once for each distinct combination of claims and kinds of cases."""
        facts = self._facts
        declares = np.array([backend.declaration_id is not None for backend in facts.backends], bool)
        frame = facts.frame[declares[facts.frame["backend"].to_numpy()]]
        op, backend, case_kind = (frame[column].to_numpy() for column in ("op", "backend", "kind"))
        claims = claim_patterns(facts).of_cell[op, backend]
        patterns = find_patterns(_independent_parts(frame), claims * len(facts.kinds) + case_kind)
        found = []
        for pattern, rows in enumerate(patterns.examples):
            evidence = [facts.kinds[index] for index in case_kind[rows].tolist()]
            subject = self._subjects.of_claims(op[rows.start], backend[rows.start], evidence)
            found += [(pattern, *place) for place, _ in _disagreements(subject, CLAIM_KINDS)]
        by_pattern = _table(found, {"pattern": np.int64})
        parts = pd.DataFrame(
            {"op": op[patterns.starts], "backend": backend[patterns.starts], "pattern": patterns.of_group}
        )
        return parts.merge(by_pattern, on="pattern").drop(columns="pattern")

    def _from_observations(self) -> pd.DataFrame:
        """Runs the other rules on each cell that has something observed."""
        facts = self._facts
        changes_inputs = np.array([bool(cases.inputs_changed) for cases in facts.kinds], bool)
        changing = facts.frame[changes_inputs[facts.frame["kind"].to_numpy()]]
        with_cases = set(changing[["op", "backend"]].itertuples(index=False, name=None))
        found = []
        for op, backend in sorted(with_cases | self._subjects.observed_cells()):
            # Elsewhere the cases change only a sentence, and not whether there is a finding.
            evidence = facts.cases_in(op, backend) if (op, backend) in with_cases else []
            subject = self._subjects.whole(op, backend, evidence)
            found += [(op, backend, *place) for place, _ in _disagreements(subject, _OTHER_KINDS)]
        return _table(found, {"op": np.int32, "backend": np.int32})


def finding_table(facts: Facts) -> FindingTable:
    return facts.remember("findings", lambda: FindingTable(facts))


def _disagreements(
    subject: FindingSubject, kinds: Sequence[str]
) -> Iterator[tuple[tuple[Any, ...], Disagreement]]:
    """Yields what the rules of these kinds find, each after its values for `_COLUMNS`."""
    earlier: dict[tuple[int, int, str], int] = {}
    for kind in kinds:
        for found in RULES[kind](subject):
            place = KINDS.index(kind), NO_VERSION if found.version is None else found.version, found.dtype
            earlier[place] = earlier.get(place, -1) + 1
            yield (*place, earlier[place]), found


def _table(rows: Sequence[tuple[Any, ...]], first_columns: dict[str, Any]) -> pd.DataFrame:
    columns = first_columns | _COLUMNS
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _independent_parts(frame: pd.DataFrame) -> Any:
    """True for the first row of each part that the rules judge by itself: one version in one type.

    A case without a type, or with another spelling of one, bears on its whole cell. One without a version
    bears on its whole pair.
    """
    cell = frame["cell"].to_numpy()
    dtype = frame["dtype"].cat.codes.to_numpy()
    version = frame["version"].to_numpy()
    names = list(frame["dtype"].cat.categories)
    spellings = Counter(map(canonical_dtype, names))
    is_vague = np.array([name == NO_TYPE or spellings[canonical_dtype(name)] > 1 for name in names], bool)
    new_cell, new_pair, new_version = changes(cell), changes(cell, dtype), changes(cell, dtype, version)
    in_vague_cell = np.isin(cell, cell[is_vague[dtype]])
    pair = np.cumsum(new_pair)
    in_vague_pair = np.isin(pair, pair[version == NO_VERSION])
    return np.where(in_vague_cell, new_cell, np.where(in_vague_pair, new_pair, new_version))
