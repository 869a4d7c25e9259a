"""Aliases: results and declarations under an op's other names count toward it."""

from collections.abc import Collection, Sequence

from django.db import transaction

from catalog import ingest
from catalog.editing.locking import lock_domains
from catalog.models import Backend, Floor, Op, OpMention, OutcomeChange, Tally
from runners.common.json_bytes import BadDocument


def check_aliases(op: Op, aliases: Sequence[str]) -> None:
    """Refuses an alias that names another op, and the removal of one that a floor lists.

    An alias may be the name of an op that an upload added, or of a retired one, and of no other.
    """
    others = Op.objects.filter(domain=op.domain_id, retired=False).exclude(pk=op.pk)
    owners = {}
    for other in others:
        for name in other.aliases if other.added_by_upload else other.names:
            owners[name] = other
    owners[op.name] = op
    for alias in aliases:
        if owner := owners.get(alias):
            raise BadDocument("aliases", f"{alias!r} already names {owner}.")
    stored = Op.objects.get(pk=op.pk).aliases if op.pk else []
    removed = set(stored) - set(aliases)
    for floor in Floor.objects.filter(domain=op.domain_id):
        if listed := removed.intersection(floor.ops):
            raise BadDocument("aliases", f"The floor {floor} lists {min(listed)!r}. Change the floor first.")


@transaction.atomic
def set_aliases(op: Op, aliases: Sequence[str]) -> None:
    """Replaces the op's aliases, and moves the evidence of each name that now means another op."""
    lock_domains([op.domain_id])
    check_aliases(op, aliases)
    before = Op.objects.get(pk=op.pk).aliases
    if before == list(aliases):
        return
    op.aliases = list(dict.fromkeys(aliases))
    op.added_by_upload = False
    op.save(update_fields=["aliases", "added_by_upload"])
    losing_a_name = list(Op.objects.filter(domain=op.domain_id, name__in=set(aliases) - set(before)))
    if set(before) - set(aliases):
        losing_a_name.append(op)
    move_evidence(losing_a_name)


@transaction.atomic
def merge_into(target: Op, strays: Collection[Op]) -> None:
    """Makes the strays' names aliases of the target."""
    lock_domains([target.domain_id])
    target.refresh_from_db()
    set_aliases(target, [*target.aliases, *(stray.name for stray in strays)])


def move_evidence(ops: Collection[Op]) -> None:
    """Derives again what may now belong to another op than these. The reports keep their own names."""
    affected = set(Backend.objects.filter(declared_ops__in=ops).values_list("pk", flat=True))
    for model in (Tally, OutcomeChange, OpMention):
        affected.update(model.objects.filter(op__in=ops).values_list("state__backend", flat=True).distinct())
    for backend in Backend.objects.filter(pk__in=affected).order_by("pk"):
        ingest.rebuild(backend)
