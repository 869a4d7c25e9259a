"""Groups failures by what shrinking has shown them to need.

A shrunk case has lost each feature that it could do without, so those that are left are its conditions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import TypeAlias

from runners.faults.fault import Tried, is_shrunk
from runners.faults.graphs import is_graph

Conditions: TypeAlias = frozenset[str]
_Dtypes: TypeAlias = dict[Conditions, set[str | None]]  # in which each was seen

_WORD_OF_AN_OP = re.compile(r"[A-Z][a-z]{2,}")
_TELLING = 3  # conditions. Ops do not share so many by chance


def by_conditions(failing: Sequence[Tried]) -> tuple[dict[Conditions, list[Tried]], list[Tried]]:
    """Of one op and symptom: the failures by their conditions, and those that meet none."""
    dtypes: _Dtypes = defaultdict(set)
    for tried in failing:
        if is_shrunk(tried.result):
            dtypes[frozenset(tried.result.features)].add(tried.result.dtype)
    if not dtypes:
        return {}, list(failing)
    are_graphs = any(is_graph(tried.result) for tried in failing)
    if not are_graphs:
        dtypes = _joined(dtypes)
    # The fewest first. But a graph holds smaller ones that have other faults, so there the most come first.
    ordered = sorted(dtypes, key=lambda conditions: (len(conditions), sorted(conditions)), reverse=are_graphs)
    shrinking_suites = {tried.suite for tried in failing if is_shrunk(tried.result)}
    groups: dict[Conditions, list[Tried]] = defaultdict(list)
    left_over = []
    for tried in failing:
        met = [conditions for conditions in ordered if conditions <= set(tried.result.features)]
        if tried.suite not in shrinking_suites:  # then no conditions at all are no lead
            met = list(filter(None, met))
        # What fails plainly in one type must not swallow what fails for an attribute in another.
        in_its_type = [
            conditions
            for conditions in met
            if tried.result.dtype in dtypes[conditions] or (conditions and "float32" in dtypes[conditions])
        ]
        if found := in_its_type or list(filter(None, met)):
            groups[found[0]].append(tried)
        else:
            left_over.append(tried)
    return groups, left_over


def kin_name(op: str, conditions: Conditions, alike: Collection[str]) -> str:
    """A name for those of the ops that fail alike which probably share their code, and so their bug.

    They have a word in common, as in "Reduce", or else many conditions.
    """
    if len(conditions) >= _TELLING:
        return ""
    counts = Counter(word for other in alike for word in set(_WORD_OF_AN_OP.findall(other)))
    shared = [word for word in _WORD_OF_AN_OP.findall(op) if counts[word] > 1]
    return max(shared, key=counts.__getitem__, default=op)


def _joined(dtypes: _Dtypes) -> _Dtypes:
    """Adds what conditions have in common if they name the same attributes, or name none and share a phrase.

    One bug is often reached by several shapes, at each of which shrinking stops.
    """
    kinds: dict[Conditions, list[Conditions]] = defaultdict(list)
    phrases = Counter(phrase for conditions in dtypes for phrase in conditions if " above " not in phrase)
    for conditions in filter(None, dtypes):
        attributes = frozenset(feature for feature in conditions if " " not in feature)
        commonest = max(sorted(conditions), key=phrases.__getitem__)
        kinds[attributes or frozenset([commonest])].append(conditions)
    joined: _Dtypes = defaultdict(set, dtypes)
    for alike in kinds.values():
        common = frozenset.intersection(*alike)
        joined[common] = joined[common].union(*(dtypes[conditions] for conditions in alike))
    return joined
