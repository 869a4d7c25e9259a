"""What every backend declares of every op. Cells with the same claims are worked out once."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from catalog.queries.facts.frame import Numbers
from catalog.queries.facts.store import Facts
from catalog.queries.filters import Filters
from catalog.rules.declared import DECLARED_STATES, Declared


class ClaimPatterns(NamedTuple):
    """The cells, grouped so that those of one pattern have the same claims."""

    of_cell: Numbers  # by op and backend
    examples: list[tuple[int, int]]  # for each pattern, the op and the backend of one cell that has it


class DeclaredGrid(NamedTuple):
    """Every cell's declared state, under one type and opset."""

    of_cell: Numbers  # by op and backend, an index into `claims`
    claims: list[Declared]

    @property
    def states(self) -> Numbers:
        """By op and backend, an index into DECLARED_STATES."""
        return np.array([DECLARED_STATES.index(claim.state) for claim in self.claims], np.int64)[self.of_cell]


def claim_patterns(facts: Facts) -> ClaimPatterns:
    return facts.remember("claim patterns", lambda: _find_patterns(facts))


def declared_grid(facts: Facts, filters: Filters) -> DeclaredGrid:
    def work_out() -> DeclaredGrid:
        patterns = claim_patterns(facts)
        claims = [
            facts.claims.declared(
                facts.backends[backend], facts.ops[op], facts.forms[op], filters.dtype, filters.opset
            )
            for op, backend in patterns.examples
        ]
        return DeclaredGrid(patterns.of_cell, claims)

    return facts.remember(("declared", filters.dtype, filters.opset), work_out)


def _find_patterns(facts: Facts) -> ClaimPatterns:
    distinct_ops: dict[Hashable, int] = {}
    op_keys = [
        distinct_ops.setdefault(facts.claims.op_key(op, forms), len(distinct_ops))
        for op, forms in zip(facts.ops, facts.forms, strict=True)
    ]
    distinct_backends: dict[Hashable, int] = {}
    patterns: dict[Hashable, int] = {}
    examples: list[tuple[int, int]] = []
    of_cell = np.empty(facts.shape, np.int64)
    for column, backend in enumerate(facts.backends):
        backend_key = distinct_backends.setdefault(facts.claims.backend_key(backend), len(distinct_backends))
        found = []
        for op, entries_key in enumerate(facts.claims.entry_keys(backend, facts.ops)):
            pattern = patterns.setdefault((backend_key, op_keys[op], entries_key), len(patterns))
            if pattern == len(examples):
                examples.append((op, column))
            found.append(pattern)
        of_cell[:, column] = found
    return ClaimPatterns(of_cell, examples)
