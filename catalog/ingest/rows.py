"""Makes the tables of cases and counts match a state, writing only the rows that differ."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from django.db import connection
from django.db.models import QuerySet

from catalog.ingest.new_ops import OpName
from catalog.models import CaseResult, DeterminismObservation, FastMathObservation, Op, SuiteState, Tally
from catalog.rules.branch_state import BranchState, CaseEvidence, Changes, Observed
from runners.documents import Determinism

MAX_TEXT = 10_000
_BATCH = 2000
_encode = msgspec.json.Encoder(order="sorted").encode


class _Facets(NamedTuple):
    """The columns that `CaseResult` and `Tally` share, as the database takes them."""

    op_id: int | None
    version: int | None
    opset: int | None
    dtype: str
    types: str
    computed_as: str
    lowered: bool
    needs: str
    constants: str
    inputs_changed: bool | None
    outcome: str
    reason: str
    partial_run_id: int | None


_Row = tuple[_Facets, str, str, float | None, tuple[str, ...]]  # with its case, message, ulps and features


def storable(text: str) -> str:
    """Returns the text without NUL, and not too long.

    PostgreSQL refuses NUL, which native error messages may hold. The report keeps the original.
    """
    shown = text.replace("\0", "␀")
    return shown if len(shown) <= MAX_TEXT else f"{shown[:MAX_TEXT]} […]"


def op_id_of(evidence: CaseEvidence, ops: Mapping[OpName, Op]) -> int | None:
    return ops[evidence.domain, evidence.result.op].pk if evidence.result.op else None


def write_state(state: SuiteState, current: BranchState, ops: Mapping[OpName, Op]) -> None:
    """Makes the rows match the state, whatever they are now."""
    wanted = _rows(current.values(), ops)
    stored = set(CaseResult.objects.filter(state=state).values_list("digest", flat=True))
    _replace_cases(
        state, stored - wanted.keys(), {key: row for key, row in wanted.items() if key not in stored}
    )
    counts = Counter(facets for facets, *_ in wanted.values())
    stored_counts = dict(Tally.objects.filter(state=state).values_list("digest", "count"))
    by_digest = {_hash(facets): facets for facets in counts}
    differing = {key: facets for key, facets in by_digest.items() if stored_counts.get(key) != counts[facets]}
    _replace_tallies(state, (stored_counts.keys() - by_digest.keys()) | differing.keys(), differing, counts)


def write_changes(state: SuiteState, changes: Changes, ops: Mapping[OpName, Op]) -> None:
    """Applies the changes to the rows, which must reflect the state before them."""
    gone = _rows((before for before, _ in changes if before), ops)
    new = _rows((after for _, after in changes if after), ops)
    _replace_cases(state, gone.keys(), new)
    counts = Counter(facets for facets, *_ in new.values())
    counts.subtract(facets for facets, *_ in gone.values())
    differing = {_hash(facets): facets for facets, change in counts.items() if change}
    stored = [
        pair for rows in _batches(Tally, state, differing) for pair in rows.values_list("digest", "count")
    ]
    counts.update({differing[key]: count for key, count in stored})
    _replace_tallies(state, [key for key, _ in stored], differing, counts)


def write_observations(state: SuiteState, observed: Iterable[Observed], ops: Mapping[OpName, Op]) -> None:
    """Replaces the state's observations of determinism and fast math."""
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


def _rows(cases: Iterable[CaseEvidence], ops: Mapping[OpName, Op]) -> dict[int, _Row]:
    """Returns each case's row, by the row's digest."""
    rows = {}
    for evidence in cases:
        result = evidence.result
        row = (_facets(evidence, ops), result.case, result.message or "", result.ulps, result.features)
        rows[_hash(row)] = row
    return rows


def _facets(evidence: CaseEvidence, ops: Mapping[OpName, Op]) -> _Facets:
    result = evidence.result
    return _Facets(
        op_id_of(evidence, ops),
        result.version,
        result.opset,
        result.dtype or "",
        _encode(result.types).decode(),
        result.computed_as if result.computed_as and result.computed_as != result.dtype else "",
        result.lowered,
        _encode(result.needs).decode() if result.lowered else "[]",
        ", ".join(result.constants),
        result.inputs_changed,
        result.outcome,
        result.reason or "",
        evidence.partial_run,
    )


def _replace_cases(state: SuiteState, gone: Collection[int], new: Mapping[int, _Row]) -> None:
    _delete(CaseResult, state, gone)
    key = state.pk
    rows = [
        (key, digest, *facets, case, storable(message), ulps, ", ".join(features))
        for digest, (facets, case, message, ulps, features) in new.items()
    ]
    _insert(CaseResult, ("case", "message", "ulps", "features"), rows)


def _replace_tallies(
    state: SuiteState, gone: Collection[int], new: Mapping[int, _Facets], counts: Mapping[_Facets, int]
) -> None:
    _delete(Tally, state, gone)
    key = state.pk
    _insert(
        Tally,
        ("count",),
        [(key, digest, *facets, counts[facets]) for digest, facets in new.items() if counts[facets]],
    )


def _hash(content: object) -> int:
    digest = hashlib.blake2b(msgspec.msgpack.encode(content), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _batches(
    model: type[CaseResult | Tally], state: SuiteState, digests: Collection[int]
) -> Iterator[QuerySet[Any]]:
    """Yields the state's rows that have these digests, in batches that fit a query."""
    rows = model.objects.filter(state=state)
    if len(digests) <= _BATCH:
        if digests:
            yield rows.filter(digest__in=list(digests))
        return
    # No index has the digest, so one pass finds the rows for all the batches.
    keys = [key for key, digest in rows.values_list("pk", "digest") if digest in digests]
    for start in range(0, len(keys), _BATCH):
        yield model.objects.filter(pk__in=keys[start : start + _BATCH])


def _delete(model: type[CaseResult | Tally], state: SuiteState, digests: Collection[int]) -> None:
    for rows in _batches(model, state, set(digests)):
        rows.delete()


def _insert(
    model: type[CaseResult | Tally], own_columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Inserts the rows with plain SQL.

    That is several times as fast as `bulk_create`, which makes and prepares an object for each row.
    """
    quote = connection.ops.quote_name
    columns = list(map(quote, ("state_id", "digest", *_Facets._fields, *own_columns)))
    target = f"{quote(model._meta.db_table)} ({', '.join(columns)})"
    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
        elif rows:  # there, each INSERT would be parsed and planned anew
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
