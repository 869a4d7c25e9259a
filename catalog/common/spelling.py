"""Finds the word that a misspelt one was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower()[:200], by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None
