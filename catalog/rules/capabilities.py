"""What a target has, once its capabilities and its version have brought along what they imply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from catalog.rules.versions import version_key

Group = tuple[str, ...]  # met by any one member


@dataclass(frozen=True)
class TargetOffer:
    version: str | None
    capabilities: frozenset[str]
    extensions: frozenset[str]


@dataclass(frozen=True)
class Vocabulary:
    """A domain's capabilities, and what its versions and types mean for availability."""

    implies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    version_extensions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    type_capabilities: Mapping[str, Sequence[Group]] = field(default_factory=dict)

    def named(self, capability: str) -> str:
        return self.aliases.get(capability, capability)

    def closure(self, capabilities: Iterable[str]) -> frozenset[str]:
        reached: set[str] = set()
        waiting = list(capabilities)
        while waiting:
            if (capability := self.named(waiting.pop())) not in reached:
                reached.add(capability)
                waiting += self.implies.get(capability, ())
        return frozenset(reached)

    def cycle(self) -> list[str] | None:
        """Each implies the next, and the last is the first again."""
        graph = {name: list(map(self.named, implied)) for name, implied in self.implies.items()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            return list(reversed(error.args[1]))
        return None

    def offer(
        self,
        version: str | None,
        capabilities: Iterable[str],
        extensions: Iterable[str],
        lacks: Iterable[str] = (),
    ) -> TargetOffer:
        """A capability that implies one which the target `lacks` cannot be used, and brings nothing."""
        listed = set(map(self.named, capabilities))
        absent = set(map(self.named, lacks)) - listed
        usable = (each for each in listed if absent.isdisjoint(self.closure([each]))) if absent else listed
        absorbed = (
            extension
            for since, brought in self.version_extensions.items()
            if version and version_key(since) <= version_key(version)
            for extension in brought
        )
        return TargetOffer(version, self.closure(usable), frozenset((*extensions, *absorbed)))
