"""Groups failures by what shrinking has shown them to need.

A shrunk case has lost each feature that it could do without, so those that are left are its conditions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from runners.faults.fault import Tried, is_shrunk

Conditions = frozenset[str]

_WORD_OF_AN_OP = re.compile(r"[A-Z][a-z]{2,}")


def by_conditions(failing: Sequence[Tried]) -> tuple[dict[Conditions, list[Tried]], list[Tried]]:
    """Of one op and symptom. Each failure joins the fewest conditions that it meets, or is left over."""
    dtypes: dict[Conditions, set[str | None]] = defaultdict(set)
    shrinking_suites = set()
    for tried in failing:
        if is_shrunk(tried.result):
            dtypes[frozenset(tried.result.features)].add(tried.result.dtype)
            shrinking_suites.add(tried.suite)
    fewest_first = sorted(dtypes, key=lambda conditions: (len(conditions), sorted(conditions)))
    groups: dict[Conditions, list[Tried]] = defaultdict(list)
    left_over = []
    for tried in failing:
        met = [conditions for conditions in fewest_first if conditions <= set(tried.result.features)]
        if tried.suite not in shrinking_suites:  # its features are fewer, and every case meets no conditions
            met = list(filter(None, met))
        # An op that always fails in one type must not swallow what fails for an attribute in another.
        in_its_type = [conditions for conditions in met if tried.result.dtype in dtypes[conditions]]
        if found := in_its_type or met:
            groups[found[0]].append(tried)
        else:
            left_over.append(tried)
    return groups, left_over


def kin_name(op: str, others: Collection[str]) -> str:
    """The word that it shares with most of the ops that fail alike, as in "Reduce"; or else its own name.

    Ops with such a word mostly share their code, so that one bug shows in all of them.
    """
    counts = Counter(word for other in others for word in set(_WORD_OF_AN_OP.findall(other)))
    shared = [word for word in _WORD_OF_AN_OP.findall(op) if counts[word] > 1]
    return max(shared, key=counts.__getitem__, default=op)
