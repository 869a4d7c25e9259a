"""Brings an imported grammar into a domain. It replaces what a grammar states, and keeps the rest."""

from collections.abc import Callable, Sequence, Set
from typing import TypeVar

from msgspec.structs import replace

from catalog.formats.domain import DomainCapability, DomainDocument, DomainOp

Named = TypeVar("Named", bound=DomainOp | DomainCapability)


def refreshed(stored: DomainDocument, imported: DomainDocument, retired: Set[str]) -> DomainDocument:
    """Returns the stored document with the imported one brought in. Retired ops stay out."""
    current = {op.name for op in stored.ops}
    wanted = []
    for op in imported.ops:
        names = {op.name, *op.aliases}
        if retired.isdisjoint(names) or names & current:  # a renamed op has a retired name too
            wanted.append(op)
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
    """Returns the imported entries, each joined with its stored one, and then the other stored ones.

    Two entries are the same if they share a name, since a later grammar renames and keeps an alias.
    """
    owners = {name: entry for entry in stored for name in (entry.name, *entry.aliases)}
    claimed = {name for entry in imported for name in (entry.name, *entry.aliases)}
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
        aliases = [alias for alias in dict.fromkeys([new.name, *new.aliases, *former]) if alias != name]
        merged.append(replace(refresh(olds[0], new), name=name, aliases=aliases))
        claimed.update(former)
    return [*merged, *(entry for entry in stored if entry.name not in absorbed)]
