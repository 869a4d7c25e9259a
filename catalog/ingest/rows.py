"""Makes the tables of cases and counts match a state, writing only the rows that differ."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from catalog.ingest.new_ops import OpName
from catalog.models import CaseResult, DeterminismObservation, FastMathObservation, Op, SuiteState, Tally
from catalog.rules.branch_state import BranchState, Evidence, Observed
from runners.documents import Determinism, Result

MAX_TEXT = 10_000
_BATCH = 2000


class _Facets(NamedTuple):
    op_id: int | None
    version: int | None
    opset: int | None
    dtype: str
    types: tuple[tuple[str, str], ...]
    computed_as: str
    lowered: bool
    needs: tuple[str, ...]
    constants: str
    inputs_changed: bool | None
    outcome: str
    reason: str
    partial_run_id: int | None

    def columns(self) -> dict[str, Any]:
        return self._asdict() | {"types": dict(self.types), "needs": list(self.needs)}


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, which native error messages may hold. The report keeps the original."""
    shown = text.replace("\0", "␀")
    return shown if len(shown) <= MAX_TEXT else f"{shown[:MAX_TEXT]} […]"


def op_id_of(evidence: Evidence, ops: Mapping[OpName, Op]) -> int | None:
    return ops[evidence.domain, evidence.result.op].pk if evidence.result.op else None


def write_state(state: SuiteState, current: BranchState, ops: Mapping[OpName, Op]) -> None:
    cases = [(_facets(evidence, ops), evidence.result) for evidence in current.values()]
    _write_cases(state, cases)
    _write_tallies(state, Counter(facets for facets, _ in cases))


def write_observations(state: SuiteState, observed: Iterable[Observed], ops: Mapping[OpName, Op]) -> None:
    classes, probes = [], []
    for entry, domain in observed:
        place = {"state": state, "op": ops[domain, entry.op] if entry.op else None, "case": entry.case or ""}
        if isinstance(entry, Determinism):
            facts = {name: getattr(entry, name) for name in ("observed_class", "version", "repeats")}
            detail = storable(entry.detail or "")
            classes.append(DeterminismObservation(dtype=entry.dtype or "", detail=detail, **facts, **place))
        else:
            detail = storable(entry.witness or "")
            probes.append(
                FastMathObservation(flag=entry.flag, observed=entry.observed, detail=detail, **place)
            )
    for model in (DeterminismObservation, FastMathObservation):
        model.objects.filter(state=state).delete()
    DeterminismObservation.objects.bulk_create(classes, _BATCH)
    FastMathObservation.objects.bulk_create(probes, _BATCH)


def _facets(evidence: Evidence, ops: Mapping[OpName, Op]) -> _Facets:
    result = evidence.result
    return _Facets(
        op_id=op_id_of(evidence, ops),
        version=result.version,
        opset=result.opset,
        dtype=result.dtype or "",
        types=tuple(sorted(result.types.items())),
        computed_as=result.computed_as if result.computed_as and result.computed_as != result.dtype else "",
        lowered=result.lowered,
        needs=tuple(result.needs) if result.lowered else (),
        constants=", ".join(result.constants),
        inputs_changed=result.inputs_changed,
        outcome=result.outcome,
        reason=result.reason or "",
        partial_run_id=evidence.partial_run,
    )


def _write_cases(state: SuiteState, cases: list[tuple[_Facets, Result]]) -> None:
    wanted = {
        _hash((facets, result.case, result.message, result.ulps)): (facets, result)
        for facets, result in cases
    }
    stored = dict(CaseResult.objects.filter(state=state).values_list("digest", "pk"))
    _delete(CaseResult, (pk for digest, pk in stored.items() if digest not in wanted))
    added = (
        CaseResult(
            state=state,
            case=result.case,
            message=storable(result.message or ""),
            ulps=result.ulps,
            digest=digest,
            **facets.columns(),
        )
        for digest, (facets, result) in wanted.items()
        if digest not in stored
    )
    CaseResult.objects.bulk_create(added, _BATCH)


def _write_tallies(state: SuiteState, counts: Counter[_Facets]) -> None:
    wanted = {_hash((facets, count)): facets for facets, count in counts.items()}
    stored = dict(Tally.objects.filter(state=state).values_list("digest", "pk"))
    _delete(Tally, (pk for key, pk in stored.items() if key not in wanted))
    added = (
        Tally(state=state, count=counts[facets], digest=key, **facets.columns())
        for key, facets in wanted.items()
        if key not in stored
    )
    Tally.objects.bulk_create(added, _BATCH)


def _hash(content: object) -> int:
    digest = hashlib.blake2b(msgspec.msgpack.encode(content), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _delete(model: type[CaseResult | Tally], keys: Iterable[int]) -> None:
    doomed = list(keys)
    for start in range(0, len(doomed), _BATCH):
        model.objects.filter(pk__in=doomed[start : start + _BATCH]).delete()
