"""A revision is any text, and most often the hash of a commit, whole or shortened."""

import re

SHORT_HASH = 7  # digits, as git shows them


def short_revision(revision: str) -> str:
    return revision[:SHORT_HASH] if re.fullmatch(r"[0-9a-f]{40,64}", revision) else revision


def is_same_revision(one: str, other: str) -> bool:
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    are_hashes = len(shorter) >= SHORT_HASH and re.fullmatch(r"[0-9a-f]+", longer)
    return one == other or bool(are_hashes and longer.startswith(shorter))
