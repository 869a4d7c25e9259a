"""Which backend has which capability, and what each capability unlocks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from catalog.models import Backend, Capability, Domain, Op
from catalog.queries.claims import Claims, needs_of
from catalog.rules.availability import TargetNeed

Possession = Literal["listed", "implied", "absent"]


class PossessionLook(NamedTuple):
    """How a page shows that a backend has or lacks a capability."""

    state: str  # whose colour and symbol it borrows
    meaning: str


POSSESSIONS: dict[Possession, PossessionLook] = {
    "listed": PossessionLook("full", "its target lists it"),
    "implied": PossessionLook("partial", "another of its capabilities implies it"),
    "absent": PossessionLook("none", "its target lacks it"),
}
REACHES = ("On some backends", "On every backend", "On no backend")


@dataclass(frozen=True)
class CapabilityRow:
    """One capability: which backends have it, and what needs it."""

    name: str
    possessions: Sequence[Possession]  # in the order of the backends
    ops: Sequence[Op]  # that name it in a need
    dtypes: Sequence[str]

    @property
    def differs(self) -> bool:
        return len({possession == "absent" for possession in self.possessions}) > 1

    @property
    def reach(self) -> str:
        """Which of `REACHES` describes it."""
        some, every, none = REACHES
        if self.differs:
            return some
        return none if set(self.possessions) <= {"absent"} else every


class CapabilityTable:
    """A domain's capabilities, against the backends whose declarations speak of the domain."""

    def __init__(self, domain: str) -> None:
        declaring = list(Backend.objects.with_versions().exclude(declaration=None))
        self._claims = Claims(declaring)
        self.backends = [backend for backend in declaring if self._claims.speaks_of(backend, domain)]
        self.vocabulary = self._claims.vocabularies[domain]
        self._ops = Op.objects.current().filter(domain__name=domain).select_related("domain").order_by("name")
        self._needs = {op: needs_of(op, self.vocabulary) for op in self._ops}
        self.rows = self._rows(domain)

    def other_needs(self, op: Op, capability: str) -> list[TargetNeed]:
        """Returns what the op needs besides the capability.

        Version 1.0 is left out, since every target has it.
        """
        brought = self.vocabulary.closure([capability])
        return [
            need
            for need in self._needs[op]
            if brought.isdisjoint(need.any_of) and need != TargetNeed("min_version", version="1.0")
        ]

    def _rows(self, domain: str) -> dict[str, CapabilityRow]:
        named = self.vocabulary.named
        ops: dict[str, list[Op]] = defaultdict(list)
        for op, needs in self._needs.items():
            for name in {name for need in needs if need.kind == "capability" for name in need.any_of}:
                ops[name].append(op)
        dtypes: dict[str, list[str]] = defaultdict(list)
        for dtype, groups in self.vocabulary.type_capabilities.items():
            for name in {named(name) for group in groups for name in group}:
                dtypes[name].append(dtype)
        had = [self._claims.offer(backend, domain).capabilities for backend in self.backends]
        declarations = filter(None, map(self._claims.declaration, self.backends))
        listed = [set(map(named, declaration.target.capabilities)) for declaration in declarations]

        def possessions(name: str) -> list[Possession]:
            return [_possession(name, has, lists) for has, lists in zip(had, listed, strict=True)]

        names = self.vocabulary.closure(self.vocabulary.implies).union(ops, dtypes, *had)
        return {
            name: CapabilityRow(name, possessions(name), ops[name], dtypes[name])
            for name in sorted(names, key=str.lower)
        }


def _possession(name: str, had: Collection[str], listed: Collection[str]) -> Possession:
    if name not in had:
        return "absent"
    return "listed" if name in listed else "implied"


def domains_with_capabilities() -> list[str]:
    """Returns the domains that define, need or are declared with capabilities, those with the most first."""
    defined = Counter(Capability.objects.values_list("domain__name", flat=True))
    needs = Op.objects.current().values_list(
        "domain__name", "capability_requirements", "availability__capabilities"
    )
    needing = {domain for domain, required, groups in needs if required or groups}
    needing.update(name for name, types in Domain.objects.values_list("name", "type_capabilities") if types)
    backends = list(Backend.objects.exclude(declaration=None))
    for declaration in filter(None, map(Claims(backends).declaration, backends)):
        if declaration.target.capabilities:
            needing.update(
                Domain.objects.filter(name__in=declaration.domains()).values_list("name", flat=True)
            )
    return sorted(needing | defined.keys(), key=lambda name: (-defined[name], name))


def capability_names() -> list[str]:
    """Returns every capability that a domain defines, a contract requires or a target lists."""
    backends = list(Backend.objects.exclude(declaration=None))
    claims = Claims(backends)
    names = {name for vocabulary in claims.vocabularies.values() for name in vocabulary.implies}
    requiring = Op.objects.filter(capability_requirements__isnull=False)
    for required in requiring.values_list("capability_requirements", flat=True):
        names.update(required or ())
    for declaration in filter(None, map(claims.declaration, backends)):
        names.update(declaration.target.capabilities)
    return sorted(names, key=str.lower)
