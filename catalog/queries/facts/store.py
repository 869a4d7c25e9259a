"""All that the pages of a domain read, loaded once for each change of the data."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from django.db.models import QuerySet
from django.utils.functional import cached_property

from catalog.models import Backend, Domain, HeldBackType, KnownIssue, Op, SuiteState
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims
from catalog.queries.costs import costs_of
from catalog.queries.facts.frame import read_frame
from catalog.queries.filters import Filters
from catalog.queries.floors import FloorReport, floor_reports, floors_in_force, is_held
from catalog.queries.freshness import Remembered, matrix_fingerprint
from catalog.queries.observations import repeatability_of
from catalog.queries.op_versions import catalogued_versions
from catalog.rules.cases import Cases
from catalog.rules.score import NO_TYPE

T = TypeVar("T")

_DOMAINS_KEPT = 8
_ANSWERS_KEPT = 32


class Facts:
    """A domain's ops, backends, cases, claims and observations.

    Requests share it, so nothing may change it. An array by op and backend follows the lists `ops` and
    `backends`.
    """

    def __init__(self, domain: str) -> None:
        """An empty `domain` is every domain."""
        self.domain = domain
        self.domains = Domain.objects.in_bulk()
        self.backends = list(Backend.objects.with_versions())
        self.ops = self._ops_in_table_order()
        self.op_index = {op.pk: index for index, op in enumerate(self.ops)}
        self.backend_index = {backend.pk: index for index, backend in enumerate(self.backends)}
        self.shape = len(self.ops), len(self.backends)
        self.counted = np.array([op.counted for op in self.ops], bool)
        catalogued = catalogued_versions(self.listed_ops())
        self.frame, self.kinds, self.forms = read_frame(domain, self.ops, self.backends, catalogued)
        self.claims = Claims(self.backends)
        self.repeatability = repeatability_of(self.backends, self.listed_ops())
        self.costs = costs_of(self.backends)
        self.known_issues = list(KnownIssue.objects.in_force())
        states = SuiteState.objects.filter(has_results=True).values_list("backend", "domains")
        self.with_results = {backend for backend, domains in states if not domain or domain in domains}
        self._held_back_types = set(HeldBackType.objects.values_list("backend", "op", "dtype"))
        self._answers: Remembered[Any] = Remembered(_ANSWERS_KEPT)

    def listed_ops(self) -> QuerySet[Op]:
        ops = Op.objects.listed()
        return ops.filter(domain__name=self.domain) if self.domain else ops

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Caches something that follows from these facts, and is dropped with them."""
        answer: T = self._answers.get(key, work_out)
        return answer

    def op_named(self, name: str) -> Op | None:
        """Finds an op by its name or an alias."""
        return self.remember("names", lambda: ops_by_name(self.ops)).get((self.domain, name))

    def versions_of(self, op: Op) -> tuple[int, ...]:
        """Returns the op's versions, oldest first."""
        return tuple(form.since for form in self.forms[self.op_index[op.pk]])

    def backends_among(self, slugs: Sequence[str]) -> list[Backend]:
        """Returns the backends with these slugs, or all if there are none."""
        return [backend for backend in self.backends if backend.slug in slugs or not slugs]

    def rows_under(self, filters: Filters) -> pd.DataFrame:
        """Returns the frame's rows of the filters' type, opset and suite."""
        frame = self.frame
        kept = np.ones(len(frame), bool)
        if filters.dtype:
            kept &= (frame["dtype"] == filters.dtype).to_numpy()
        if filters.suite:
            kept &= (frame["suite"] == filters.suite).to_numpy()
        if filters.opset is not None:
            speaks = np.array([cases.speak_for(filters.opset) for cases in self.kinds], bool)
            kept &= speaks[frame["kind"].to_numpy()]
        return frame if kept.all() else frame[kept]

    def cases_in(self, op: int, backend: int, suite: str = "") -> list[Cases]:
        """Returns the cases of the cell with these indices, with their numbers and the backend's versions."""
        cell = op * len(self.backends) + backend
        first, end = self.frame["cell"].to_numpy().searchsorted([cell, cell + 1])
        rows = self.frame.iloc[first:end]
        if suite:
            rows = rows[rows["suite"] == suite]
        return [
            self.kinds[kind]._replace(number=count, measured_on=measured_on)
            for kind, count, measured_on in zip(rows["kind"], rows["count"], rows["measured_on"], strict=True)
        ]

    @cached_property
    def floors(self) -> dict[int, Sequence[FloorReport]]:
        """By backend id, a report on each of the domain's floors that the backend is held to."""
        held: dict[int, list[FloorReport]] = {backend.pk: [] for backend in self.backends}
        for floor in floors_in_force():
            bound = [backend for backend in self.backends if is_held(backend, floor, self.claims)]
            if bound and self.domain in ("", floor.domain.name):
                for backend_id, reports in floor_reports(bound, [floor], self.claims).items():
                    held[backend_id] += reports
        return dict(held)

    @cached_property
    def scored_by_ops(self) -> frozenset[int]:
        """The indices of the backends whose cases all lack a type."""
        tried = self._distinct("backend", "dtype", rows=self._tried)
        typed = {backend for backend, dtype in tried if dtype != NO_TYPE}
        return frozenset({backend for backend, _ in tried} - typed)

    @cached_property
    def named_types(self) -> dict[int, list[str]]:
        """By the op's index, the types that its results name, without those that are held back.

        No type counts as one more, unless only backends that are scored by ops have such cases.
        """
        return self._types_in(self._names_a_type & ~self._is_held_back)

    @cached_property
    def waiting_types(self) -> dict[int, list[str]]:
        """By the op's index, the types that only held-back results name."""
        held_back = self._types_in(self._names_a_type & self._is_held_back)
        return {
            op: [dtype for dtype in dtypes if dtype not in self.named_types.get(op, ())]
            for op, dtypes in held_back.items()
        }

    @cached_property
    def suites(self) -> dict[int, list[str]]:
        """By the backend's index, the suites with cases that count."""
        suites: dict[int, list[str]] = {}
        for backend, suite in self._distinct("backend", "suite", rows=self._tried):
            suites.setdefault(backend, []).append(suite)
        return suites

    @cached_property
    def _tried(self) -> Any:
        """For each row, whether its cases count as evidence."""
        return np.array([cases.is_evidence for cases in self.kinds], bool)[self.frame["kind"].to_numpy()]

    @cached_property
    def _names_a_type(self) -> Any:
        """For each row, whether it is evidence from a backend that is scored by pairs."""
        return self._tried & ~np.isin(self.frame["backend"].to_numpy(), list(self.scored_by_ops))

    @cached_property
    def _is_held_back(self) -> Any:
        """For each row, whether its type is held back from the totals."""
        places = [
            (self.backend_index[backend], self.op_index[op], dtype)
            for backend, op, dtype in self._held_back_types
            if backend in self.backend_index and op in self.op_index
        ]
        if not places:
            return np.zeros(len(self.frame), bool)
        return pd.MultiIndex.from_frame(self.frame[["backend", "op", "dtype"]]).isin(places)

    def _types_in(self, rows: Any) -> dict[int, list[str]]:
        types: dict[int, list[str]] = {}
        for op, dtype in self._distinct("op", "dtype", rows=rows):
            types.setdefault(op, []).append(dtype)
        return types

    def _distinct(self, index: str, category: str, rows: Any) -> list[tuple[int, str]]:
        """Returns the distinct pairs of values in a column of indices and one of categories, sorted."""
        names = list(self.frame[category].cat.categories)
        both = self.frame[index].to_numpy(np.int64) * len(names) + self.frame[category].cat.codes.to_numpy()
        places = (divmod(number, len(names)) for number in sorted(pd.unique(both[rows]).tolist()))
        return [(value, names[code]) for value, code in places]

    def _ops_in_table_order(self) -> list[Op]:
        # The cache key leaves descriptions out, so one that was loaded here could be out of date.
        ops = list(self.listed_ops().filter(domain__in=self.domains).defer("description"))
        for op in ops:
            op.domain = self.domains[op.domain_id]
        return sorted(ops, key=lambda op: (op.domain.name, not op.category, op.category, op.name.lower()))


_FACTS: Remembered[Remembered[Facts]] = Remembered(1)


def facts_of(domain: str, cache_key: str = "") -> Facts:
    """Returns the domain's current facts. `cache_key` is the `matrix_fingerprint`, if the caller has it."""
    by_domain = _FACTS.get(cache_key or matrix_fingerprint(), lambda: Remembered(_DOMAINS_KEPT))
    return by_domain.get(domain, lambda: Facts(domain))
