"""Reads the packed cases of every suite into one frame."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from catalog.formats.packed_cases import Kind, unpack
from catalog.models import Backend, Op, PackedCases, Run, SuiteState
from catalog.rules.cases import Cases
from catalog.rules.declared import CatalogVersion
from runners.common.dtypes import dtype_order
from runners.documents import OUTCOMES

NO_VERSION = -1

Numbers = NDArray[np.int64]


class FactFrame(NamedTuple):
    """A row for the cases that are alike, in the order of op, backend, type and version.

    | Column | Holds |
    | op, backend | Indices into the ops and the backends |
    | cell | The two as one number: op * len(backends) + backend |
    | dtype, outcome, suite, measured_on | Categories. The last is the backend's version |
    | version | Of the op, or NO_VERSION |
    | lowered | Whether the cases run the op's decomposition |
    | kind | An index into `kinds`, which has all else that is known of the cases |
    | count | How many cases there are |
    """

    rows: pd.DataFrame
    kinds: list[Cases]
    forms: list[
        Sequence[CatalogVersion]
    ]  # of each op: the catalog's, or else the versions that its cases name


class _Packed(NamedTuple):
    """The packed rows of all suites, column by column."""

    op: Numbers
    source: Numbers
    kind: Numbers
    number: Numbers
    sources: list[tuple[int, str, str]]  # a backend's index, a suite, and the backend's version
    kinds: list[Kind]


def read_frame(
    domain: str,
    ops: Sequence[Op],
    backends: Sequence[Backend],
    catalogued: Mapping[int, Sequence[CatalogVersion]],
) -> FactFrame:
    """Builds the frame of these ops and backends. `catalogued` has the catalog's versions, by op id."""
    packed = _read_packed(domain, ops, backends)
    named = _named_versions(packed)
    forms = [catalogued.get(op.pk) or named.get(index, ()) for index, op in enumerate(ops)]
    kind, kinds = _with_op_versions(packed, forms)

    dtypes = sorted({cases.dtype for cases in kinds}, key=dtype_order)
    dtype = _categories([cases.dtype for cases in kinds], dtypes)
    tried_versions = (cases.op_version for cases in kinds)
    version = np.array([NO_VERSION if number is None else number for number in tried_versions], np.int32)
    backend = np.array([index for index, _, _ in packed.sources], np.int32)
    cell = packed.op * len(backends) + backend[packed.source]

    # One number orders the rows by cell, type and version, which is quicker than sorting by three columns.
    version_rank, distinct_versions = pd.factorize(version, sort=True)
    within_cell = dtype.codes.astype(np.int64) * len(distinct_versions) + version_rank
    order = np.argsort(cell * len(dtypes) * len(distinct_versions) + within_cell[kind], kind="stable")
    kind, source = kind[order], packed.source[order]
    columns = {
        "op": packed.op[order].astype(np.int32),
        "backend": backend[source],
        "cell": cell[order],
        "dtype": dtype[kind],
        "outcome": _categories([cases.outcome for cases in kinds], OUTCOMES)[kind],
        "suite": _categories([suite for _, suite, _ in packed.sources])[source],
        "measured_on": _categories([measured_on for _, _, measured_on in packed.sources])[source],
        "version": version[kind],
        "lowered": np.array([cases.lowered for cases in kinds], bool)[kind],
        "kind": kind.astype(np.int32),
        "count": packed.number[order].astype(np.int32),
    }
    return FactFrame(pd.DataFrame(columns, copy=False), kinds, forms)


def _categories(values: list[str], categories: Sequence[str] | None = None) -> Any:
    return pd.Categorical(values, categories=list(categories or sorted(set(values))))


def _read_packed(domain: str, ops: Sequence[Op], backends: Sequence[Backend]) -> _Packed:
    """Unpacks the cases of every suite in the domain, and joins them."""
    backend_index = {backend.pk: index for index, backend in enumerate(backends)}
    states = SuiteState.objects.filter(backend__in=backend_index).values_list("pk", "domains")
    stored = PackedCases.objects.filter(
        state__in=[state for state, domains in states if not domain or domain in domains]
    ).values_list("state__backend", "state__suite", "state__base_run__backend_version", "content")
    partial_runs = dict(Run.objects.filter(partial=True).values_list("pk", "backend_version"))
    op_index = pd.Index([op.pk for op in ops], dtype=np.int64)
    kinds: dict[Kind, int] = {}
    sources: list[tuple[int, str, str]] = []
    blocks = [np.empty((4, 0), np.int64)]
    for backend, suite, base_version, content in stored:
        unpacked = unpack(bytes(content))
        op_ids, run_ids, own_kind, number = unpacked.rows.T
        run, distinct_runs = pd.factorize(run_ids)
        source = run + len(sources)
        for run_id in distinct_runs.tolist():
            measured_on = partial_runs.get(run_id) if run_id else base_version
            sources.append((backend_index[backend], suite, measured_on or ""))
        shared_kind = np.array([kinds.setdefault(kind, len(kinds)) for kind in unpacked.kinds], np.int64)
        op = op_index.get_indexer(pd.Index(op_ids))
        # A suite may have cases in other domains too.
        blocks.append(np.stack([op, source, shared_kind[own_kind], number])[:, op >= 0])
    op, source, kind, number = np.concatenate(blocks, axis=1)
    return _Packed(op, source, kind, number, sources, list(kinds))


def _named_versions(packed: _Packed) -> dict[int, list[CatalogVersion]]:
    """Returns the versions that each op's cases name, by the op's index, oldest first."""
    versions = sorted({kind.version for kind in packed.kinds if kind.version is not None})
    ranks: dict[int | None, int] = {version: rank for rank, version in enumerate(versions)}
    rank = np.array([ranks.get(kind.version, -1) for kind in packed.kinds], np.int64)[packed.kind]
    named: dict[int, list[CatalogVersion]] = {}
    for number in sorted(pd.unique((packed.op * len(versions) + rank)[rank >= 0]).tolist()):
        op, version_rank = divmod(number, len(versions))
        named.setdefault(op, []).append(CatalogVersion(versions[version_rank]))
    return named


def _with_op_versions(
    packed: _Packed, forms: Sequence[Sequence[CatalogVersion]]
) -> tuple[Numbers, list[Cases]]:
    """Tells kinds apart by the versions that their op has, on which their meaning depends."""
    distinct: dict[tuple[int, ...], int] = {}
    of_op = [distinct.setdefault(tuple(form.since for form in own), len(distinct)) for own in forms]
    version_lists = list(distinct)
    kind, numbers = pd.factorize(np.array(of_op, np.int64)[packed.op] * len(packed.kinds) + packed.kind)
    fields = [stored._asdict() | {"types": dict(stored.types)} for stored in packed.kinds]
    places = (divmod(number, len(packed.kinds)) for number in numbers.tolist())
    return kind, [Cases(**fields[stored], op_versions=version_lists[versions]) for versions, stored in places]
