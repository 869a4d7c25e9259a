"""Brings an imported grammar into a domain. It replaces what a grammar states, and keeps the rest."""

from collections.abc import Callable, Sequence, Set
from typing import TypeVar

from msgspec.structs import replace

from catalog.formats.domain import DomainCapability, DomainDocument, DomainOp

Named = TypeVar("Named", bound=DomainOp | DomainCapability)


def refreshed(stored: DomainDocument, imported: DomainDocument, retired: Set[str]) -> DomainDocument:
    current = {op.name for op in stored.ops}
    # A renamed op has a retired name too.
    wanted = [
        op for op in imported.ops if retired.isdisjoint(names := {op.name, *op.aliases}) or names & current
    ]
    return replace(
        stored,
        capabilities=_merged(stored.capabilities, imported.capabilities, lambda old, new: new),
        type_capabilities=imported.type_capabilities | stored.type_capabilities,
        version_extensions=stored.version_extensions | imported.version_extensions,
        ops=_merged(stored.ops, wanted, _refreshed_op),
    )


def _refreshed_op(old: DomainOp, new: DomainOp) -> DomainOp:
    if old.availability is None:  # an upload named it first
        return replace(
            old, availability=new.availability, category=old.category or new.category, marker=new.marker
        )
    return replace(old, availability=new.availability)


def _merged(
    stored: Sequence[Named], imported: Sequence[Named], refresh: Callable[[Named, Named], Named]
) -> list[Named]:
    """Two entries are the same if they share a name, since a later grammar renames and keeps an alias."""
    owners = {name: each for each in stored for name in (each.name, *each.aliases)}
    claimed = {name for each in imported for name in (each.name, *each.aliases)}
    merged: list[Named] = []
    absorbed: set[str] = set()
    for new in imported:
        olds = [owners[name] for name in (new.name, *new.aliases) if name in owners]
        if not olds:
            merged.append(new)
            continue
        absorbed.update(old.name for old in olds)
        former = [name for old in olds for name in (old.name, *old.aliases) if name not in claimed]
        # An older grammar does not take a name back to the one that a newer grammar made an alias.
        name = olds[0].name if olds[0].name in former else new.name
        aliases = [each for each in dict.fromkeys([new.name, *new.aliases, *former]) if each != name]
        merged.append(replace(refresh(olds[0], new), name=name, aliases=aliases))
        claimed.update(former)
    return [*merged, *(each for each in stored if each.name not in absorbed)]
