"""Where a domain and its targets name each capability, and which of those names look misspelt."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from catalog.common.lookalikes import lookalikes
from catalog.formats.domain import DomainDocument
from catalog.rules.availability import Availability, TypeCapabilities, groups_by_type
from runners.documents import Target

Uses = Mapping[str, Collection[str]]  # from a kind of user, such as "the contract of", to their names


def uses(document: DomainDocument, targets: Mapping[str, Target], names: Collection[str]) -> Uses:
    """Returns whatever names one of these capabilities. `targets` are by their backends' slugs."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for kind, user, name in _mentions(document, targets):
        if name in names:
            found[kind][user] = None
    return found


def defined_names(document: DomainDocument) -> set[str]:
    return {name for capability in document.capabilities for name in (capability.name, *capability.aliases)}


def used_names(document: DomainDocument, targets: Mapping[str, Target]) -> set[str]:
    return {name for _, _, name in _mentions(document, targets)}


def misspelt_in_target(target: Target, documents: Collection[DomainDocument]) -> dict[str, str]:
    """Maps each name of the target that its domains lack to the one of theirs that it looks like."""
    capabilities: set[str] = set()
    extensions: set[str] = set()
    for document in documents:
        capabilities.update(defined_names(document), used_names(document, {}))
        extensions.update(*document.version_extensions.values())
        for op in document.ops:
            extensions.update(*(op.availability or Availability()).extensions)
    misspelt = lookalikes([*target.capabilities, *target.lacks], capabilities)
    return misspelt | lookalikes(target.extensions, extensions)


def _mentions(document: DomainDocument, targets: Mapping[str, Target]) -> Iterator[tuple[str, str, str]]:
    """Yields each use of a capability: the kind of user, its name, and the capability."""
    for op in document.ops:
        required = op.contract.capability_requirements if op.contract else None
        yield from (("the contract of", op.name, name) for name in required or ())
        if needs := op.availability:
            named = chain(*needs.capabilities, (name for _, name in _by_type(needs.type_capabilities)))
            yield from (("the availability of", op.name, name) for name in named)
    for dtype, name in _by_type(document.type_capabilities):
        yield "the type", dtype, name
    for capability in document.capabilities:
        yield from (("the capability", capability.name, name) for name in capability.implies)
    for slug, target in targets.items():
        yield from (("the target of", slug, name) for name in (*target.capabilities, *target.lacks))


def _by_type(needs: TypeCapabilities) -> Iterable[tuple[str, str]]:
    return ((dtype, name) for dtype, groups in groups_by_type(needs).items() for name in chain(*groups))
