"""Counts each cell's cases by outcome, and finds those that ran on another version of the backend."""

import numpy as np
import pandas as pd

from catalog.queries.facts.frame import Numbers
from catalog.queries.facts.grouping import count_places
from catalog.queries.facts.store import Facts
from runners.documents import OUTCOMES


def count_by_outcome(facts: Facts, rows: pd.DataFrame) -> Numbers:
    """Counts the cases by op, backend, whether they are lowered, and outcome."""
    places = rows[["op", "backend", "lowered"]].assign(outcome=rows["outcome"].cat.codes)
    return count_places((*facts.shape, 2, len(OUTCOMES)), places, rows["count"].to_numpy())


def older_evidence(facts: Facts, rows: pd.DataFrame) -> dict[tuple[int, int], list[str]]:
    """Returns, by op and backend, the versions that cases ran on, other than the backend's current one."""
    current = np.array([backend.version for backend in facts.backends], object)
    versions = np.array(rows["measured_on"].cat.categories, object)[:, None]
    is_other = (versions != current) & (versions != "") & (current != "")
    older = rows[is_other[rows["measured_on"].cat.codes.to_numpy(), rows["backend"].to_numpy()]]
    older = older[~older["lowered"] & (older["outcome"] != "skipped")]
    found: dict[tuple[int, int], list[str]] = {}
    distinct = older[["op", "backend", "measured_on"]].drop_duplicates().sort_values("measured_on")
    for op, backend, version in distinct.itertuples(index=False, name=None):
        found.setdefault((op, backend), []).append(version)
    return found
