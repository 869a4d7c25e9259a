"""What ops and types need of a target, and which of those needs a target leaves unmet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catalog.rules.capabilities import Group, TargetOffer, Vocabulary
from catalog.rules.versions import version_key
from runners.common.dtypes import canonical_dtype
from runners.documents import Name, Version

AnyOf = Annotated[list[Name], Meta(min_length=1)]
TypeCapabilities = dict[Name, list[Name | AnyOf]]  # a type needs every name, and one of each inner list


class Availability(Struct, frozen=True, forbid_unknown_fields=True):
    """Every group must be met, by any one member. From `core_since` on, the extensions are not needed."""

    min_version: Version | None = None
    max_version: Version | None = None
    capabilities: list[AnyOf] = []
    extensions: list[AnyOf] = []
    core_since: Version | None = None
    reserved: bool = False  # no version and no extension provides it
    type_capabilities: TypeCapabilities = {}  # for this op, besides what the type needs anywhere


@dataclass(frozen=True)
class TargetNeed:
    """One thing that an op or a type needs of a target, such as a version or a capability."""

    kind: Literal[
        "min_version", "max_version", "capability", "extension", "reserved", "type", "deprecated", "gap"
    ]
    any_of: Group = ()  # for a type, those that the op does take
    version: str | None = None  # the bound; for an extension, the version that does without it
    until: str | None = None  # a gap is from `version` to this one

    def __str__(self) -> str:
        members = " or ".join(self.any_of)
        or_in_core = f", or version {self.version}" if self.version else ""
        return {
            "min_version": f"version {self.version} or later",
            "max_version": f"version {self.version} or earlier",
            "capability": f"the capability {members}",
            "extension": f"the extension {members}{or_in_core}",
            "reserved": "a version or an extension that provides it, and none does",
            "type": f"a type that the op takes: {', '.join(self.any_of)}",
            "deprecated": "a version that does not deprecate it, and each does",
            "gap": f"a version before {self.version} or after {self.until}",
        }[self.kind]

    @property
    def is_bound(self) -> bool:
        return self.kind in ("min_version", "max_version")

    def is_met_by(self, offer: TargetOffer) -> bool:
        if self.kind == "capability":
            return not offer.capabilities.isdisjoint(self.any_of)
        if self.kind == "extension" and not offer.extensions.isdisjoint(self.any_of):
            return True
        if self.version is None or offer.version is None:
            return False
        have, bound = version_key(offer.version), version_key(self.version)
        if self.until is not None:
            return not bound <= have <= version_key(self.until)
        return have <= bound if self.kind == "max_version" else have >= bound


def op_needs(availability: Availability, required: Iterable[str], vocabulary: Vocabulary) -> list[TargetNeed]:
    """Returns what an op needs in any type. `required` are the capabilities of the op's contract."""
    core = None if availability.core_since is None else str(availability.core_since)
    needs = [TargetNeed("reserved")] if availability.reserved else []
    if availability.min_version is not None:
        needs.append(TargetNeed("min_version", version=str(availability.min_version)))
    if availability.max_version is not None:
        needs.append(TargetNeed("max_version", version=str(availability.max_version)))
    needs += _capability_needs([*availability.capabilities, *([name] for name in required)], vocabulary)
    needs += (TargetNeed("extension", tuple(group), core) for group in availability.extensions)
    return list(dict.fromkeys(needs))


def type_needs(dtype: str, vocabulary: Vocabulary) -> list[TargetNeed]:
    """Returns what a type needs in any op of the domain."""
    return _capability_needs(vocabulary.type_capabilities.get(canonical_dtype(dtype), ()), vocabulary)


def op_type_needs(availability: Availability, vocabulary: Vocabulary) -> dict[str, list[TargetNeed]]:
    """Returns, by type, what one op needs besides."""
    by_type = groups_by_type(availability.type_capabilities)
    return {dtype: _capability_needs(groups, vocabulary) for dtype, groups in by_type.items()}


def groups_by_type(type_capabilities: Mapping[str, Sequence[str | list[str]]]) -> dict[str, list[Group]]:
    """Gives each type its canonical name, and makes each lone capability a group of one."""
    return {
        canonical_dtype(dtype): [(group,) if isinstance(group, str) else tuple(group) for group in groups]
        for dtype, groups in type_capabilities.items()
    }


def _capability_needs(groups: Iterable[Sequence[str]], vocabulary: Vocabulary) -> list[TargetNeed]:
    return [TargetNeed("capability", tuple(dict.fromkeys(map(vocabulary.named, group)))) for group in groups]


@dataclass(frozen=True)
class MergedNeeds:
    """What several ops and types need together."""

    askers: Mapping[TargetNeed, Sequence[str]]  # the ops and types that have each need

    @property
    def min_version(self) -> str | None:
        return next((need.version for need in self.askers if need.kind == "min_version"), None)

    @property
    def max_version(self) -> str | None:
        return next((need.version for need in self.askers if need.kind == "max_version"), None)

    @property
    def clash(self) -> str | None:
        """A sentence that says so, if no version is within both bounds."""
        lowest, highest = self.min_version, self.max_version
        if lowest is None or highest is None or version_key(lowest) <= version_key(highest):
            return None
        newer = self.askers[TargetNeed("min_version", version=lowest)][0]
        older = self.askers[TargetNeed("max_version", version=highest)][0]
        return f"No version has both {newer}, from {lowest} on, and {older}, up to {highest}."

    def sentence(self, need: TargetNeed) -> str:
        askers = self.askers[need]
        verb = "needs" if len(askers) == 1 else "need"
        return f"{', '.join(askers)} {verb} {need}."

    def unmet(self, offer: TargetOffer) -> list[str]:
        """Returns a sentence for each need that the target does not meet."""
        refusals = [self.sentence(need) for need in self.askers if not need.is_met_by(offer)]
        return [self.clash, *refusals] if self.clash else refusals


def merge(needs_by_asker: Mapping[str, Iterable[TargetNeed]]) -> MergedNeeds:
    """Joins the needs, keeping the greatest minimum, the least maximum, and every group."""
    askers: dict[TargetNeed, list[str]] = {}
    for asker, needs in needs_by_asker.items():
        for need in needs:
            askers.setdefault(need, []).append(asker)
    kept = []
    if minimums := [need for need in askers if need.kind == "min_version"]:
        kept.append(max(minimums, key=_bound))
    if maximums := [need for need in askers if need.kind == "max_version"]:
        kept.append(min(maximums, key=_bound))
    kept += [need for need in askers if not need.is_bound]
    return MergedNeeds({need: askers[need] for need in kept})


def _bound(need: TargetNeed) -> tuple[int, ...]:
    return version_key(need.version or "0")
