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
    shrunk = [tried for tried in failing if is_shrunk(tried.result)]
    known = {frozenset(tried.result.features) for tried in shrunk}
    fewest_first = sorted(filter(None, known), key=lambda conditions: (len(conditions), sorted(conditions)))
    # An op that fails plainly in one type must not swallow what fails for an attribute in another.
    fail_plainly = {(tried.suite, tried.result.dtype) for tried in shrunk if not tried.result.features}
    groups: dict[Conditions, list[Tried]] = defaultdict(list)
    left_over = []
    for tried in failing:
        met = [conditions for conditions in fewest_first if conditions <= set(tried.result.features)]
        if (tried.suite, tried.result.dtype) in fail_plainly:
            groups[frozenset()].append(tried)
        elif met:
            groups[met[0]].append(tried)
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
