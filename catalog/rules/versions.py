"""How versions compare, which version of an op an opset selects, and which cases speak for it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache


@lru_cache(maxsize=1024)
def version_key(version: str | int) -> tuple[int, ...]:
    """Returns a key by which versions sort: 1.10 is after 1.9, and 1.0 is 1."""
    numbers = [int(part) for part in str(version).split(".")]
    while len(numbers) > 1 and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)


def version_in_force(versions: Iterable[int], opset: int) -> int | None:
    """Returns the version of an op that the opset selects, or None if the op is newer."""
    return max((version for version in versions if version <= opset), default=None)


@lru_cache(maxsize=2**14)
def tried_version(version: int | None, declared_opset: int | None, versions: tuple[int, ...]) -> int | None:
    """Returns which of an op's `versions` a case tried, by its own `version` or else its model's opset."""
    stated = declared_opset if version is None else version
    if stated is None:
        return None
    in_force = version_in_force(versions, stated)
    # A version newer than the catalog's newest is its own, and must not pass for that one.
    is_new = version is not None and version > max(versions, default=-1)
    return version if is_new or in_force is None else in_force


def speaks_for_opset(
    opset: int,
    versions: Sequence[int],
    *,
    version: int | None,
    declared_opset: int | None,
    opset_refused: bool,
) -> bool:
    """True if a case is evidence about `opset`.

    The case has this `version` of the op, and its model declares `declared_opset`.
    """
    stated = declared_opset if version is None else version
    if stated is None or (version is not None and version > opset):
        return False
    if opset_refused and declared_opset is not None and declared_opset > opset:
        return False  # the backend never looked at the op
    in_force = version_in_force(versions, opset)
    # With no version of the op to go by, a case says nothing of opsets before its own.
    return in_force == version_in_force(versions, stated) and (in_force is not None or stated <= opset)
