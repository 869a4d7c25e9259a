"""Fast-math flags, errors in ULPs and tensor laws, by backend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Max, Q

from catalog.models import Backend, CaseResult, FastMathObservation, Op
from catalog.queries.claims import Claims
from catalog.queries.filters import Filters
from catalog.queries.matrix import listed_ops
from catalog.rules.dtypes import dtype_order
from catalog.rules.fast_math import FLAGS, allowed_flags
from runners.documents import LAWS_SUITE

ERROR_BANDS = (
    ("full", "1", 1),
    ("partial", "8", 8),
    ("none", "+", float("inf")),
)  # a colour, a mark, a limit


@dataclass(frozen=True)
class FlagCell:
    backend: Backend
    allowed: bool | None  # None: no declaration says
    probes: Sequence[FastMathObservation]

    @property
    def witnesses(self) -> list[FastMathObservation]:
        return [each for each in self.probes if each.observed]

    @property
    def is_finding(self) -> bool:
        return self.allowed is False and bool(self.witnesses)


class Error(NamedTuple):
    ulps: float
    failing: bool

    @property
    def band(self) -> tuple[str, str]:
        """Its colour and its mark."""
        within = next((state, mark) for state, mark, limit in ERROR_BANDS if self.ulps <= limit)
        return ("failing", "✕") if self.failing else within


def flag_rows(backends: Sequence[Backend]) -> list[tuple[str, str, list[FlagCell]]]:
    probes: dict[tuple[int, str], list[FastMathObservation]] = defaultdict(list)
    for each in FastMathObservation.objects.filter(state__backend__in=backends).select_related(
        "state", "op__domain"
    ):
        probes[each.state.backend_id, each.flag].append(each)
    claims = Claims(backends)

    def cell(backend: Backend, flag: str) -> FlagCell:
        allowed = allowed_flags(claims.declaration(backend))
        return FlagCell(backend, None if allowed is None else flag in allowed, probes[backend.pk, flag])

    return [(flag, meaning, [cell(backend, flag) for backend in backends]) for flag, meaning in FLAGS.items()]


def types_with_errors() -> list[str]:
    return sorted(
        CaseResult.objects.exclude(ulps=None).values_list("dtype", flat=True).distinct(), key=dtype_order
    )


def error_rows(backends: Sequence[Backend], filters: Filters) -> list[tuple[Op, list[Error | None]]]:
    """For each op, the largest error among its cases of the type."""
    ops = listed_ops(filters)
    cases = CaseResult.objects.filter(
        state__backend__in=backends, op__in=ops, dtype=filters.dtype, lowered=False
    )
    worst = cases.values_list("op", "state__backend").annotate(
        Max("ulps"), failed=Count("pk", Q(outcome="fail"))
    )
    errors = {
        (op, backend): Error(ulps, bool(failed)) for op, backend, ulps, failed in worst if ulps is not None
    }
    rows = [
        (op, [errors.get((op.pk, backend.pk)) for backend in backends])
        for op in ops.order_by("category", "name")
    ]
    return [(op, cells) for op, cells in rows if any(cells)]


def law_rows(backends: Sequence[Backend]) -> list[tuple[str, list[tuple[Backend, str]]]]:
    laws = CaseResult.objects.filter(state__backend__in=backends, state__suite=LAWS_SUITE, op=None)
    outcomes = {
        (law, key): outcome for law, key, outcome in laws.values_list("case", "state__backend", "outcome")
    }
    return [
        (law, [(backend, outcomes.get((law, backend.pk), "")) for backend in backends])
        for law in sorted({law for law, _ in outcomes})
    ]
