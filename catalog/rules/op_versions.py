"""What an op's own versions need of a target: one that has the op, in the type, and does not deprecate it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from catalog.rules.availability import TargetNeed
from runners.common.dtypes import dtype_order


@dataclass(frozen=True)
class TypedVersion:
    """A version of an op, with its main types apart from the others."""

    since: int
    deprecated: bool = False
    main_types: Collection[str] = ()  # none: the catalog does not say
    other_types: Collection[str] = ()  # those of any input or output, such as a zero point

    def takes(self, dtype: str) -> bool:
        return not self.main_types or dtype in self.main_types or dtype in self.other_types


def version_needs(versions: Sequence[TypedVersion], dtype: str | None = None) -> list[TargetNeed]:
    """Returns the bounds and gaps of the versions in which the op is usable, in a type if one is given.

    `versions` are oldest first. Each is in force until the next.
    """
    living = [version for version in versions if not version.deprecated]
    if not living:
        return [TargetNeed("deprecated")] if versions else []
    usable = [version for version in living if dtype is None or version.takes(dtype)]
    if not usable:
        taken = {name for version in living for name in version.main_types}
        return [TargetNeed("type", tuple(sorted(taken, key=dtype_order)))]

    needs = [TargetNeed("min_version", version=str(usable[0].since))]
    ended_at = None  # while the op is not usable, since when
    for version in versions[versions.index(usable[0]) :]:
        if version not in usable and ended_at is None:
            ended_at = version.since
        elif version in usable and ended_at is not None:
            needs.append(TargetNeed("gap", version=str(ended_at), until=str(version.since - 1)))
            ended_at = None
    if ended_at is not None:
        needs.append(TargetNeed("max_version", version=str(ended_at - 1)))
    return needs


def deprecated_since(versions: Sequence[TypedVersion]) -> int | None:
    """Returns the version from which the op is deprecated for good."""
    since = None
    for version in reversed(versions):
        if not version.deprecated:
            break
        since = version.since
    return since


def is_only_a_side_type(versions: Sequence[TypedVersion], dtype: str) -> bool:
    """True if the op takes the type, though never as its main one."""
    is_main = any(dtype in version.main_types for version in versions)
    return not is_main and any(dtype in version.other_types for version in versions)
