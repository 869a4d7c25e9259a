"""Every backend's support for every pair, under one choice of type, opset and suite."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from django.utils.functional import cached_property
from numpy.typing import NDArray

from catalog.models import Domain
from catalog.queries.facts.frame import Numbers
from catalog.queries.facts.grouping import Patterns, changes, count_places, find_patterns
from catalog.queries.facts.outcomes import count_by_outcome, older_evidence
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.rules.pairs import Pair
from catalog.rules.score import NO_TYPE, Score, exists, listed_types, scored_types
from catalog.rules.support import RUNNING, SUPPORTS, combined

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
    """The support of every cell, as arrays by op and backend. A support is an index into SUPPORTS.

    `whole_ops` is the support for all of an op's types together. For each support, `seen` says whether some
    type has it, and `scored` how many of the cell's pairs count as it in the score.
    """

    def __init__(self, facts: Facts, filters: Filters) -> None:
        self._facts = facts
        # With a type chosen, cases without one are left out, and every backend is scored by pairs.
        self.scored_by_ops = frozenset() if filters.dtype else facts.scored_by_ops
        self.exists = np.array([exists(forms, filters.dtype, filters.opset) for forms in facts.forms], bool)
        self.scored_types = [scored_types_of(facts, op, filters) for op in range(len(facts.ops))]
        self._dtypes: list[str] = list(facts.frame["dtype"].cat.categories)
        self._domain_pairs = pd.DataFrame(
            [(op, name) for op, types in enumerate(self.scored_types) for name in types or ()],
            columns=["op", "dtype"],
        ).astype({"op": np.int64})

        rows = facts.rows_under(filters)
        self.outcomes = count_by_outcome(facts, rows)
        self.older_evidence = older_evidence(facts, rows)
        patterns, pairs = _judge(facts, rows, filters)
        self._judged = self._table_of(rows, patterns, pairs)
        # A kind of case has one type, and so has a pattern.
        typed_pairs = [(pair.evidence[0].dtype, pair) for pair in pairs]
        self._typed_pairs = [typed_pairs[index] for index in patterns.of_group.tolist()]
        all_cells = np.arange(len(facts.ops) * len(facts.backends) + 1)
        self._cell_starts = rows["cell"].to_numpy()[patterns.starts].searchsorted(all_cells).tolist()

        places = self._judged[["op", "backend", "support"]]
        self.seen: Mask = count_places((*facts.shape, len(SUPPORTS)), places) > 0
        self.whole_ops = _COMBINED[self.seen @ _BITS]
        self.scored = self._count_scored(places)
        self.seen[..., UNTESTED] |= self.scored[..., UNTESTED] > 0

    def pairs_in(self, op: int, backend: int) -> dict[str, Pair]:
        """Returns a cell's pairs by type: the scored ones, and then any other with cases."""
        scored = () if backend in self.scored_by_ops else self.scored_types[op] or ()
        pairs = dict.fromkeys(scored, _NO_CASES)
        cell = op * len(self._facts.backends) + backend
        pairs.update(self._typed_pairs[self._cell_starts[cell] : self._cell_starts[cell + 1]])
        return pairs

    def score(self, ops: Mask, backend: int) -> Score:
        """Returns the backend's score over these ops."""
        counts = self.scored[ops, backend].sum(axis=0).tolist()
        by_ops = backend in self.scored_by_ops or not self.has_types
        references = int(self._references[ops, backend].sum())
        return Score(dict(zip(SUPPORTS, counts, strict=True)), "ops" if by_ops else "pairs", references)

    def scores_by_type(self, ops: Mask) -> dict[str, list[Score]]:
        """Returns, for each scored type, a score for each backend."""
        totals = self._domain_pairs[ops[self._domain_pairs["op"].to_numpy()]]["dtype"].value_counts()
        judged = self._judged[self._judged["is_scored"].to_numpy() & ops[self._judged["op"].to_numpy()]]
        shape = len(self._dtypes), len(self._facts.backends), len(SUPPORTS)
        tables = count_places(shape, judged[["dtype", "backend", "support"]])
        counts = dict(zip(self._dtypes, tables, strict=True))
        references = count_places(shape[:2], judged[["dtype", "backend"]], judged["is_reference"].to_numpy())
        references_by_type = dict(zip(self._dtypes, references.tolist(), strict=True))
        scores = {}
        for dtype, total in totals.items():
            table = counts.get(str(dtype), np.zeros(shape[1:], np.int64))
            table[:, UNTESTED] = total - table[:, :UNTESTED].sum(axis=1)
            rows = zip(table.tolist(), references_by_type.get(str(dtype), [0] * shape[1]), strict=True)
            scores[str(dtype)] = [
                Score(dict(zip(SUPPORTS, row, strict=True)), references=count) for row, count in rows
            ]
        return scores

    def untyped_ops(self, ops: Mask, backend: int) -> int:
        """Counts the ops that run only in cases without a type, which a score of pairs leaves out."""
        return int(self._runs_only_untyped[ops, backend].sum())

    def types_tried(self, ops: Mask, backends: Sequence[int]) -> list[str]:
        """Returns the types in which the backends that are scored by pairs have cases of these ops."""
        op, backend, dtype = (self._judged[column].to_numpy() for column in ("op", "backend", "dtype"))
        is_wanted = np.zeros(len(self._facts.backends), bool)
        is_wanted[list(set(backends) - self.scored_by_ops)] = True
        return [self._dtypes[code] for code in pd.unique(dtype[ops[op] & is_wanted[backend]])]

    def differing(self, backends: Sequence[int]) -> Mask:
        """Marks the ops for which these backends do not all have the same support in every type."""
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

    @cached_property
    def _references(self) -> Numbers:
        """How many of each cell's scored pairs are the reference."""
        is_counted = (self._judged["is_scored"] & self._judged["is_reference"]).to_numpy()
        return count_places(self._facts.shape, self._judged[["op", "backend"]], is_counted)

    @cached_property
    def _runs_only_untyped(self) -> Mask:
        found = np.zeros(self._facts.shape, bool)
        if NO_TYPE in self._dtypes:
            untyped = self._judged[self._judged["dtype"] == self._dtypes.index(NO_TYPE)]
            running = untyped[untyped["support"] < len(RUNNING)]
            found[running["op"].to_numpy(), running["backend"].to_numpy()] = True
        return np.asarray(found & ~self.scored[..., : len(RUNNING)].any(axis=2))

    def _table_of(self, rows: pd.DataFrame, patterns: Patterns, pairs: Sequence[Pair]) -> pd.DataFrame:
        """Returns a table with a row for each pair that has cases."""
        codes = pd.Index(self._dtypes).get_indexer(pd.Index(self._domain_pairs["dtype"]))
        scored_numbers = (self._domain_pairs["op"].to_numpy() * len(self._dtypes) + codes)[codes >= 0]
        op = rows["op"].to_numpy()[patterns.starts].astype(np.int64)
        dtype = rows["dtype"].cat.codes.to_numpy()[patterns.starts]
        supports = np.array([SUPPORTS.index(pair.support) for pair in pairs], np.int8)
        columns = {
            "op": op,
            "backend": rows["backend"].to_numpy()[patterns.starts],
            "dtype": dtype,
            "support": supports[patterns.of_group],
            "is_reference": np.array([pair.shown == "reference" for pair in pairs], bool)[patterns.of_group],
            "is_scored": np.isin(op * len(self._dtypes) + dtype, scored_numbers),
        }
        return pd.DataFrame(columns, copy=False)

    def _count_scored(self, places: pd.DataFrame) -> Numbers:
        """Counts what each cell adds to the score: its pairs by support, or else its op once."""
        by_pairs = count_places(self.seen.shape, places, self._judged["is_scored"].to_numpy())
        sizes = np.array([len(types or ()) for types in self.scored_types], np.int64)
        by_pairs[..., UNTESTED] = sizes[:, None] - by_pairs[..., :UNTESTED].sum(axis=2)
        counts_once = np.zeros(self._facts.shape, bool)
        counts_once[sizes == 0] = True
        counts_once[:, list(self.scored_by_ops)] = True
        by_ops = np.eye(len(SUPPORTS), dtype=bool)[self.whole_ops]
        scored = np.where(counts_once[..., None], by_ops, by_pairs)
        scored[np.array([types is None for types in self.scored_types], bool)] = 0
        return scored


def _judge(facts: Facts, rows: pd.DataFrame, filters: Filters) -> tuple[Patterns, list[Pair]]:
    """Applies the rule of support once to each distinct set of cases that some pair has."""
    kind = rows["kind"].to_numpy()
    patterns = find_patterns(changes(rows["cell"].to_numpy(), rows["dtype"].cat.codes.to_numpy()), kind)
    evidence = ([facts.kinds[index] for index in kind[example].tolist()] for example in patterns.examples)
    return patterns, [Pair(cases, opset_is_chosen=filters.opset is not None) for cases in evidence]


def support_grid(facts: Facts, filters: Filters) -> SupportGrid:
    chosen = filters.of_cases
    return facts.remember(("support", chosen), lambda: SupportGrid(facts, chosen))


def scored_types_of(facts: Facts, op: int, filters: Filters) -> tuple[str, ...] | None:
    """Returns the types with which the op makes a pair.

    It is empty if the op counts once, and None if it does not count.
    """
    if not exists(facts.forms[op], filters.dtype, filters.opset):
        return None
    listed = listed_types(tuple(facts.forms[op]), filters.opset) or frozenset()
    named = [] if listed else facts.named_types.get(op, [])
    if filters.dtype:
        has_only_other_types = set(named) - {NO_TYPE} and filters.dtype not in named
        return None if has_only_other_types else (filters.dtype,)
    return scored_types(listed, named, is_onnx=facts.ops[op].domain.source == Domain.Source.ONNX)


def waiting_types(facts: Facts, op: int) -> list[str]:
    """Returns the types that would count if an editor adopted the op."""
    if listed_types(tuple(facts.forms[op]), None):
        return []
    return facts.waiting_types.get(op, [])
