"""Finds names that are a slip away from known ones. Another digit is no slip: sm_80 is not sm_90."""

import re
from collections.abc import Collection

_SHORTEST_WITH_A_TYPO = 8  # in shorter names one letter is the meaning, as in f16 and bf16


def lookalikes(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Maps each unknown name to a known one that is like it, and is not among `names` itself."""
    missing = sorted(set(known) - set(names))
    by_letters = {_folded(name): name for name in missing}
    by_typo = {typo: name for name in missing for typo in _with_a_letter_less(name)}
    found = {}
    for name in names:
        if name in known:
            continue
        near = (by_typo[typo] for typo in _with_a_letter_less(name) if typo in by_typo)
        if meant := by_letters.get(_folded(name)) or next(near, None):
            found[name] = meant
    return found


def _folded(name: str) -> str:
    return re.sub(r"[-_.\s]", "", name).casefold()


def _with_a_letter_less(name: str) -> list[str]:
    """Returns the folded name, and its spellings that lack one letter.

    Two names share one of these if a letter was added, dropped, changed or swapped with the next.
    """
    folded = _folded(name)
    if len(folded) < _SHORTEST_WITH_A_TYPO:
        return []
    shorter = (folded[:i] + folded[i + 1 :] for i, letter in enumerate(folded) if letter.isalpha())
    return [folded, *shorter]
