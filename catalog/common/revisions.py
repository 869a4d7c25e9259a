"""Shortens and compares revisions. A revision is any text, and most often a commit's hash."""

import re

SHORT_HASH = 7  # digits, as git shows them


def short_revision(revision: str) -> str:
    return revision[:SHORT_HASH] if re.fullmatch(r"[0-9a-f]{40,64}", revision) else revision


def is_same_revision(first: str, second: str) -> bool:
    """True if they are equal, or are hashes of which one begins the other."""
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    are_hashes = len(shorter) >= SHORT_HASH and re.fullmatch(r"[0-9a-f]+", longer)
    return first == second or bool(are_hashes and longer.startswith(shorter))
