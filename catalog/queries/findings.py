"""Findings as pages list them.

They follow from the facts, so they follow every edit and vanish with their cause.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import overload

import numpy as np
import pandas as pd
from django.urls import reverse

from catalog.models import Backend, KnownIssue, Op
from catalog.queries.facts.findings import finding_table
from catalog.queries.facts.frame import NO_VERSION
from catalog.queries.facts.grouping import changes
from catalog.queries.facts.store import Facts
from catalog.queries.facts.subjects import NO_OP, per_finding
from catalog.queries.filters import Filters
from catalog.rules.findings import KINDS
from runners.common.dtypes import dtype_order
from runners.documents import LAWS_SUITE


@dataclass(frozen=True)
class Finding:
    """One disagreement between contract, declaration and measurement."""

    kind: str
    backend: Backend
    op: Op | None
    version: int | None
    dtype: str
    detail: str

    def is_excused_by(self, issue: KnownIssue) -> bool:
        """True if the known issue covers this finding.

        An overclaim follows from failing cases, so any issue of its cell will do. Any other finding takes an
        issue for the whole op.
        """
        domain, op = (self.op.domain.name, self.op.name) if self.op else ("", "")
        is_enough = self.kind == "overclaim" or (issue.case == "*" and not issue.exact_cases)
        return is_enough and issue.names_cell(self.backend.slug, domain, op)

    @property
    def evidence_url(self) -> str:
        if self.kind == "fast-math":
            return f"{reverse('numerics')}?backend={self.backend}#witnesses"
        if self.op is None:
            return f"{reverse('backend-cases', args=[self.backend.slug])}?suite={LAWS_SUITE}"
        if self.kind == "cost":
            return reverse(
                "op-cost", args=[self.op.domain.name, self.op.name], query={"backend": self.backend}
            )
        cell = reverse("cell", args=[self.backend.slug, self.op.domain.name, self.op.name])
        return cell + Filters(dtype=self.dtype).case_query


@dataclass(frozen=True)
class FindingGroup:
    """The findings of one kind about one op on one backend."""

    first: Finding
    others: Sequence[Finding]

    @property
    def dtypes(self) -> list[str]:
        return sorted({finding.dtype for finding in (self.first, *self.others)} - {""}, key=dtype_order)

    @property
    def versions(self) -> list[int]:
        return sorted(
            {finding.version for finding in (self.first, *self.others) if finding.version is not None}
        )

    @property
    def evidence_url(self) -> str:
        if len(self.dtypes) == 1:
            return self.first.evidence_url
        return replace(self.first, dtype="").evidence_url


class Findings(Sequence[Finding]):
    """Rows of the table of findings, by backend, kind and op. Only those that are read get a sentence."""

    def __init__(self, facts: Facts, rows: pd.DataFrame) -> None:
        self._facts, self.rows = facts, rows

    def of_kind(self, kind: str) -> "Findings":
        """Keeps the findings of one kind. An empty `kind` keeps all."""
        return Findings(self._facts, self.rows[self.rows["kind"] == KINDS.index(kind)]) if kind else self

    def of_op(self, name: str) -> "Findings":
        """Keeps the findings of the op with this name or alias, in any letter case.

        An empty `name` keeps all.
        """
        if not name:
            return self
        named = [
            index for index, op in enumerate(self._facts.ops) if name.lower() in map(str.lower, op.names)
        ]
        return Findings(self._facts, self.rows[self.rows["op"].isin(named)])

    @property
    def groups(self) -> "FindingGroups":
        places = self.rows.iloc[self._order()]
        starts = changes(*(places[column].to_numpy() for column in ("backend", "kind", "op")))
        return FindingGroups(self, [*np.flatnonzero(starts).tolist(), len(self)])

    def counts(self) -> dict[str, int]:
        """Counts the findings by kind."""
        return dict(zip(KINDS, np.bincount(self.rows["kind"], minlength=len(KINDS)).tolist(), strict=True))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self[:])

    @overload
    def __getitem__(self, index: int) -> Finding: ...

    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...

    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        order = self._order()
        if isinstance(index, slice):
            return self._read(self.rows.iloc[order[index]])
        return self._read(self.rows.iloc[[order[index]]])[0]

    def _order(self) -> np.ndarray:
        """Returns the rows' positions, sorted by backend, kind, op, version and type."""
        ops = self._facts.ops
        by_name = sorted(range(len(ops)), key=lambda op: (ops[op].domain.name, ops[op].name))
        rows = self.rows
        op_rank = per_finding(np.argsort(by_name), rows["op"], without_op=-1)
        keys = rows["backend"], rows["kind"], op_rank, rows["version"], rows["dtype"].cat.codes
        return np.lexsort(keys[::-1])

    def _read(self, rows: pd.DataFrame) -> list[Finding]:
        facts = self._facts
        places = rows[["kind", "backend", "op", "version", "dtype"]].itertuples(index=False, name=None)
        sentences = finding_table(facts).sentences(rows)
        return [
            Finding(
                KINDS[kind],
                facts.backends[backend],
                None if op == NO_OP else facts.ops[op],
                None if version == NO_VERSION else version,
                dtype,
                sentence,
            )
            for (kind, backend, op, version, dtype), sentence in zip(places, sentences, strict=True)
        ]


@dataclass(frozen=True)
class FindingGroups:
    """A sliceable list of groups of findings, which are made only when they are read."""

    findings: Findings
    bounds: Sequence[int]  # where each begins among the findings, and where the last ends

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, chosen: slice) -> list[FindingGroup]:
        start, stop, _ = chosen.indices(len(self))
        if start >= stop:
            return []
        offset = self.bounds[start]
        read = self.findings[offset : self.bounds[stop]]
        spans = pairwise(bound - offset for bound in self.bounds[start : stop + 1])
        return [FindingGroup(read[first], read[first + 1 : end]) for first, end in spans]
