"""Which version of an op an opset selects, and which cases speak for it."""

from collections.abc import Iterable, Sequence


def version_in_force(versions: Iterable[int], opset: int) -> int | None:
    return max((version for version in versions if version <= opset), default=None)


def speaks_for_opset(
    opset: int, versions: Sequence[int], *, version: int | None, stamp: int | None, stamp_refused: bool
) -> bool:
    """Whether a case of this op `version`, in a model stamped `stamp`, is evidence about `opset`."""
    stated = stamp if version is None else version
    if stated is None or (version is not None and version > opset):
        return False
    if stamp_refused and stamp is not None and stamp > opset:
        return False  # the backend never looked at the op
    return version_in_force(versions, stated) == version_in_force(versions, opset)
