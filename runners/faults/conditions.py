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

_NONE: Conditions = frozenset()
_WORD_OF_AN_OP = re.compile(r"[A-Z][a-z]{2,}")
_MANY_OPS = 5
_MANY_CONDITIONS = 3  # ops do not share so many by chance


def by_conditions(failing: Sequence[Tried]) -> tuple[dict[Conditions, list[Tried]], list[Tried]]:
    """Groups the failures of one op and symptom by their conditions. Also returns those that meet none."""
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
    with_conditions = list(filter(None, ordered))
    shrinking_suites = {tried.suite for tried in failing if is_shrunk(tried.result)}
    groups: dict[Conditions, list[Tried]] = defaultdict(list)
    left_over = []
    for tried in failing:
        dtype = tried.result.dtype
        met = [conditions for conditions in with_conditions if conditions <= set(tried.result.features)]
        # What has failed in only one other type may well have another cause.
        in_its_type = [conditions for conditions in met if dtypes[conditions] & {dtype, "float32"}]
        fails_plainly = tried.suite in shrinking_suites and dtype in dtypes.get(_NONE, ())
        if in_its_type:
            groups[in_its_type[0]].append(tried)
        elif fails_plainly:
            groups[_NONE].append(tried)
        elif met:
            groups[met[0]].append(tried)
        else:
            left_over.append(tried)
    return groups, left_over


def shared_name(op: str, conditions: Conditions, alike: Collection[str]) -> str:
    """Returns a common name for ops that fail alike and probably share their code, and so their bug.

    They have a word in common, as in "Reduce", or many conditions, or there are many of them.
    """
    if len(conditions) >= _MANY_CONDITIONS or len(alike) >= _MANY_OPS:
        return ""
    counts = Counter(word for other in alike for word in set(_WORD_OF_AN_OP.findall(other)))
    shared = [word for word in _WORD_OF_AN_OP.findall(op) if counts[word] > 1]
    return max(shared, key=counts.__getitem__, default=op)


def _joined(dtypes: _Dtypes) -> _Dtypes:
    """Adds a set for each kind of conditions, with what they all share.

    Those of one kind name the same attributes, or else none and share a phrase. One bug is often reached
    through several shapes, and shrinking stops at each of them.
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
