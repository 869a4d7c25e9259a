"""What a target has, once its capabilities and its version have brought along what they imply."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from catalog.rules.versions import version_key

Group = tuple[str, ...]  # met by any one member


@dataclass(frozen=True)
class TargetOffer:
    """All that a target has, with what is implied."""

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
        """Returns the capability's own name, if this is an alias."""
        return self.aliases.get(capability, capability)

    def closure(self, capabilities: Iterable[str]) -> frozenset[str]:
        """Returns the capabilities with all that they imply."""
        reached: set[str] = set()
        waiting = list(capabilities)
        while waiting:
            capability = self.named(waiting.pop())
            if capability not in reached:
                reached.add(capability)
                waiting += self.implies.get(capability, ())
        return frozenset(reached)

    def cycle(self) -> list[str] | None:
        """Returns a circle of implications, if there is one.

        Each implies the next, and the last is the first again.
        """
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
        """Returns all that a target has, from what it lists.

        A capability that implies one which the target `lacks` cannot be used, and brings nothing.
        """
        listed = set(map(self.named, capabilities))
        absent = set(map(self.named, lacks)) - listed
        usable = (name for name in listed if absent.isdisjoint(self.closure([name]))) if absent else listed
        absorbed: list[str] = []
        for since, brought in self.version_extensions.items():
            if version and version_key(since) <= version_key(version):
                absorbed += brought
        return TargetOffer(version, self.closure(usable), frozenset((*extensions, *absorbed)))
