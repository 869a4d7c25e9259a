"""Fast-math flags, errors in ULPs and tensor laws, by backend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Max

from catalog.models import Backend, CaseResult, FastMathObservation, Op
from catalog.queries.claims import Claims
from catalog.queries.facts.store import Facts
from catalog.queries.matrix import Matrix
from catalog.rules.fast_math import allowed_flags
from catalog.rules.support import Support
from catalog.wording.legends import FLAGS
from catalog.wording.looks import ClassLook
from runners.common.dtypes import dtype_order
from runners.documents import LAWS_SUITE

_BANDS = {  # by the most ULPs that each allows
    1: ClassLook("full", "·", "at most 1 ULP", ""),
    8: ClassLook("partial", "•", "at most 8 ULP", ""),
    float("inf"): ClassLook("none", "●", "more, and allowed", ""),
}
_FAILING = ClassLook("failing", "✕", "a case fails", "")
_NO_ERROR = ClassLook("untested", "?", "no error was recorded", "")
ERROR_LOOKS = (*_BANDS.values(), _FAILING, _NO_ERROR)


@dataclass(frozen=True)
class FlagCell:
    """One fast-math flag on one backend: whether it is allowed, and what the probes saw."""

    backend: Backend
    allowed: bool | None  # None: no declaration says
    probes: Sequence[FastMathObservation]

    @property
    def witnesses(self) -> list[FastMathObservation]:
        return [probe for probe in self.probes if probe.observed]

    @property
    def is_finding(self) -> bool:
        return self.allowed is False and bool(self.witnesses)


class LargestError(NamedTuple):
    """The largest error among an op's cases in one type."""

    ulps: float | None  # None where no case recorded one, as when a result is NaN or has the wrong shape
    support: Support

    @property
    def is_failing(self) -> bool:
        return self.support in ("narrowed", "buggy", "broken")

    @property
    def look(self) -> ClassLook:
        if self.is_failing:
            return _FAILING
        if self.ulps is None:
            return _NO_ERROR
        return next(look for most, look in _BANDS.items() if self.ulps <= most)

    @property
    def words(self) -> str:
        if self.ulps is not None:
            return f"{self.ulps:.3g} ULP" + (", and a case fails" if self.is_failing else "")
        if self.is_failing:
            return "a case fails"
        return self.support if self.support in ("unsupported", "untested") else "passes; not recorded"


def flag_rows(backends: Sequence[Backend]) -> list[tuple[str, str, list[FlagCell]]]:
    probes: dict[tuple[int, str], list[FastMathObservation]] = defaultdict(list)
    observations = FastMathObservation.objects.filter(state__backend__in=backends)
    for probe in observations.select_related("state", "op__domain"):
        probes[probe.state.backend_id, probe.flag].append(probe)
    claims = Claims(backends)

    def cell(backend: Backend, flag: str) -> FlagCell:
        allowed = allowed_flags(claims.declaration(backend))
        return FlagCell(backend, None if allowed is None else flag in allowed, probes[backend.pk, flag])

    return [(flag, meaning, [cell(backend, flag) for backend in backends]) for flag, meaning in FLAGS.items()]


def types_with_errors(facts: Facts) -> list[str]:
    return sorted({dtype for _, _, dtype in _largest_errors(facts)}, key=dtype_order)


def error_rows(matrix: Matrix) -> list[tuple[Op, list[LargestError]]]:
    """Returns the ops that have a recorded error or fail in the matrix's type, with each backend's error."""
    largest, dtype = _largest_errors(matrix.facts), matrix.filters.dtype
    if not any(of_type == dtype for _, _, of_type in largest):
        return []
    rows = []
    for row in matrix.rows:
        errors = [
            LargestError(largest.get((row.op.pk, backend.pk, dtype)), cell.support)
            for backend, cell in zip(matrix.backends, row.cells, strict=True)
        ]
        if any(error.ulps is not None or error.is_failing for error in errors):
            rows.append((row.op, errors))
    return rows


def _largest_errors(facts: Facts) -> dict[tuple[int, int, str], float]:
    """Returns the largest errors by op id, backend id and type.

    The frame holds counts, and so cannot hold these.
    """

    def read() -> dict[tuple[int, int, str], float]:
        cases = CaseResult.objects.filter(op__in=facts.listed_ops(), lowered=False).exclude(ulps=None)
        largest = (
            cases.exclude(outcome="skipped")
            .values_list("op", "state__backend", "dtype")
            .annotate(Max("ulps"))
        )
        return {(op_id, backend_id, dtype): ulps for op_id, backend_id, dtype, ulps in largest}

    return facts.remember("largest errors", read)


def law_rows(backends: Sequence[Backend]) -> list[tuple[str, list[tuple[Backend, str]]]]:
    """Returns each tensor law with its outcome on each backend, which is empty if it was not tried."""
    laws = CaseResult.objects.filter(state__backend__in=backends, state__suite=LAWS_SUITE, op=None)
    outcomes = {
        (law, key): outcome for law, key, outcome in laws.values_list("case", "state__backend", "outcome")
    }
    return [
        (law, [(backend, outcomes.get((law, backend.pk), "")) for backend in backends])
        for law in sorted({law for law, _ in outcomes})
    ]
