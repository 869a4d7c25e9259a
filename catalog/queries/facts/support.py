"""Every backend's support for every pair, under one choice of type, opset and suite."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from django.utils.functional import cached_property
from numpy.typing import NDArray

from catalog.models import Domain
from catalog.queries.facts.frame import Numbers
from catalog.queries.facts.grouping import changes, find_patterns
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.rules.pairs import Pair
from catalog.rules.score import Score, exists, listed_types, scored_types
from catalog.rules.support import SUPPORTS, combined
from runners.documents import OUTCOMES

Mask = NDArray[np.bool_]

UNTESTED = SUPPORTS.index("untested")
_NO_CASES = Pair()
_BITS = 1 << np.arange(len(SUPPORTS))
# For each set of supports, written as one bit each, the index of their combination.
_COMBINED = np.array(
    [
        SUPPORTS.index(combined(support for support, bit in zip(SUPPORTS, _BITS, strict=True) if bits & bit))
        for bits in range(1 << len(SUPPORTS))
    ]
)


class SupportGrid:
    def __init__(self, facts: Facts, filters: Filters) -> None:
        self._facts, self._filters = facts, filters
        # With a type chosen, cases without one are left out, and every backend is scored by pairs.
        self.scored_by_ops = frozenset() if filters.dtype else facts.scored_by_ops
        self.exists = np.array([exists(forms, filters.dtype, filters.opset) for forms in facts.forms], bool)
        self.scored_types = [scored_types_of(facts, op, filters) for op in range(len(facts.ops))]
        self._dtypes: list[str] = list(facts.frame["dtype"].cat.categories)
        rows = facts.rows_under(filters)
        self._judge(rows)
        self._count_outcomes(rows)
        self._count_supports()

    def pairs_in(self, op: int, backend: int) -> dict[str, Pair]:
        """By type: the scored ones, and then any other with cases."""
        scored = () if backend in self.scored_by_ops else self.scored_types[op] or ()
        pairs = dict.fromkeys(scored, _NO_CASES)
        cell = op * len(self._facts.backends) + backend
        pairs.update(self._typed_pairs[self._cell_starts[cell] : self._cell_starts[cell + 1]])
        return pairs

    def score(self, ops: Mask, backend: int) -> Score:
        counts = self.scored[ops, backend].sum(axis=0).tolist()
        by_ops = backend in self.scored_by_ops or not self.has_types
        return Score(dict(zip(SUPPORTS, counts, strict=True)), "ops" if by_ops else "pairs")

    def scores_by_type(self, ops: Mask) -> dict[str, list[Score]]:
        """For each scored type, a score for each backend."""
        totals = self._domain_pairs[ops[self._domain_pairs["op"].to_numpy()]]["dtype"].value_counts()
        judged = self._judged[self._judged["is_scored"].to_numpy() & ops[self._judged["op"].to_numpy()]]
        shape = len(self._dtypes), len(self._facts.backends), len(SUPPORTS)
        counts = dict(zip(self._dtypes, _tally(shape, judged[["dtype", "backend", "support"]]), strict=True))
        scores = {}
        for dtype, total in totals.items():
            table = counts.get(str(dtype), np.zeros(shape[1:], np.int64))
            table[:, UNTESTED] = total - table[:, :UNTESTED].sum(axis=1)
            scores[str(dtype)] = [Score(dict(zip(SUPPORTS, row, strict=True))) for row in table.tolist()]
        return scores

    def types_tried(self, ops: Mask, backends: Sequence[int]) -> list[str]:
        """By those of the backends that are scored by pairs."""
        op, backend, dtype = (self._judged[column].to_numpy() for column in ("op", "backend", "dtype"))
        is_wanted = np.zeros(len(self._facts.backends), bool)
        is_wanted[list(set(backends) - self.scored_by_ops)] = True
        return [self._dtypes[code] for code in pd.unique(dtype[ops[op] & is_wanted[backend]])]

    def differing(self, backends: Sequence[int]) -> Mask:
        """The ops for which these backends do not all have the same support in every type."""
        whole_ops = self.whole_ops[:, backends]
        found: Mask = (whole_ops != whole_ops[:, :1]).any(axis=1)
        typed = [backend for backend in backends if backend not in self.scored_by_ops]
        judged = self._judged[self._judged["backend"].isin(typed) & (self._judged["support"] != UNTESTED)]
        pairs = judged.groupby(["op", "dtype"])["support"].agg(["min", "max", "size"])
        is_different = (pairs["min"] != pairs["max"]) | (pairs["size"] < len(typed))
        found[pairs.index[is_different].get_level_values("op").to_numpy(np.int64)] = True
        return found

    @cached_property
    def has_types(self) -> bool:
        return any(dtype for types in self.scored_types for dtype in types or ())

    def _judge(self, rows: pd.DataFrame) -> None:
        """Applies the rule of support to each pair that has cases."""
        facts, opset_is_chosen = self._facts, self._filters.opset is not None
        cell, dtype, kind = (
            rows["cell"].to_numpy(),
            rows["dtype"].cat.codes.to_numpy(),
            rows["kind"].to_numpy(),
        )
        patterns = find_patterns(changes(cell, dtype), kind)
        pairs = [
            Pair([facts.kinds[index] for index in kind[example].tolist()], opset_is_chosen=opset_is_chosen)
            for example in patterns.examples
        ]
        # A kind has one type, and so has a pattern.
        typed_pairs = [(pair.evidence[0].dtype, pair) for pair in pairs]
        self._typed_pairs = [typed_pairs[index] for index in patterns.of_group.tolist()]
        all_cells = np.arange(len(facts.ops) * len(facts.backends) + 1)
        self._cell_starts = cell[patterns.starts].searchsorted(all_cells).tolist()

        self._domain_pairs = pd.DataFrame(
            [(op, name) for op, types in enumerate(self.scored_types) for name in types or ()],
            columns=["op", "dtype"],
        ).astype({"op": np.int64})
        codes = pd.Index(self._dtypes).get_indexer(pd.Index(self._domain_pairs["dtype"]))
        scored_numbers = (self._domain_pairs["op"].to_numpy() * len(self._dtypes) + codes)[codes >= 0]
        op = rows["op"].to_numpy(np.int64)[patterns.starts]
        supports = np.array([SUPPORTS.index(pair.support) for pair in pairs], np.int8)
        self._judged = pd.DataFrame(
            {
                "op": op,
                "backend": rows["backend"].to_numpy()[patterns.starts],
                "dtype": dtype[patterns.starts],
                "support": supports[patterns.of_group],
                "is_scored": np.isin(op * len(self._dtypes) + dtype[patterns.starts], scored_numbers),
            },
            copy=False,
        )

    def _count_outcomes(self, rows: pd.DataFrame) -> None:
        places = rows[["op", "backend", "lowered"]].assign(outcome=rows["outcome"].cat.codes)
        # By op, backend, whether lowered, and outcome: the number of cases.
        self.outcomes = _tally((*self._facts.shape, 2, len(OUTCOMES)), places, rows["count"].to_numpy())

        current = np.array([backend.version for backend in self._facts.backends], object)
        versions = np.array(rows["measured_on"].cat.categories, object)[:, None]
        is_other = (versions != current) & (versions != "") & (current != "")
        older = rows[is_other[rows["measured_on"].cat.codes.to_numpy(), rows["backend"].to_numpy()]]
        older = older[~older["lowered"] & (older["outcome"] != "skipped")]
        self.older_evidence: dict[tuple[int, int], list[str]] = {}
        distinct = older[["op", "backend", "measured_on"]].drop_duplicates().sort_values("measured_on")
        for op, backend, version in distinct.itertuples(index=False, name=None):
            self.older_evidence.setdefault((op, backend), []).append(version)

    def _count_supports(self) -> None:
        shape = (*self._facts.shape, len(SUPPORTS))
        places = self._judged[["op", "backend", "support"]]
        # By op, backend and support: whether some type has it.
        self.seen: Mask = _tally(shape, places) > 0
        # By op and backend: the support for all the types together.
        self.whole_ops = _COMBINED[self.seen @ _BITS]

        by_pairs = _tally(shape, places, self._judged["is_scored"].to_numpy())
        sizes = np.array([len(types or ()) for types in self.scored_types], np.int64)
        by_pairs[..., UNTESTED] = sizes[:, None] - by_pairs[..., :UNTESTED].sum(axis=2)
        counts_once = np.zeros(self._facts.shape, bool)
        counts_once[sizes == 0] = True
        counts_once[:, list(self.scored_by_ops)] = True
        # By op, backend and support: what the cell adds to the backend's score.
        self.scored = np.where(
            counts_once[..., None], np.eye(len(SUPPORTS), dtype=bool)[self.whole_ops], by_pairs
        )
        self.scored[np.array([types is None for types in self.scored_types], bool)] = 0
        self.seen[..., UNTESTED] |= self.scored[..., UNTESTED] > 0


def support_grid(facts: Facts, filters: Filters) -> SupportGrid:
    chosen = filters.of_cases
    return facts.remember(("support", chosen), lambda: SupportGrid(facts, chosen))


def scored_types_of(facts: Facts, op: int, filters: Filters) -> tuple[str, ...] | None:
    """The types with which the op makes a pair. Empty if it counts once, and None if it does not count."""
    if not exists(facts.forms[op], filters.dtype, filters.opset):
        return None
    listed = listed_types(tuple(facts.forms[op]), filters.opset) or frozenset()
    named = [] if listed else facts.named_types.get(op, [])
    if filters.dtype:
        return (filters.dtype,) if filters.dtype in named or not any(named) else None
    return scored_types(listed, named, is_onnx=facts.ops[op].domain.source == Domain.Source.ONNX)


def _tally(
    shape: tuple[int, ...], places: pd.DataFrame, weights: NDArray[np.generic] | None = None
) -> Numbers:
    """Counts the rows at each place of an array. The columns of `places` are its axes."""
    flat = np.zeros(len(places), np.int64)
    for length, column in zip(shape, places, strict=True):
        flat *= length
        flat += places[column].to_numpy()
    return np.bincount(flat, weights, int(np.prod(shape))).astype(np.int32).reshape(shape)  # type: ignore
