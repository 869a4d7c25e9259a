"""Adds and retires single ops, as a push of the whole domain would."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import transaction

from catalog.editing.aliases import move_evidence
from catalog.editing.locking import lock_domains
from catalog.formats.domain import MAX_OPS
from catalog.models import Domain, Floor, Op
from catalog.models.ops import ops_by_name
from runners.common.json_bytes import BadDocument


def check_new_name(domain: Domain, name: str) -> None:
    """Refuses a name that is taken, or an op too many.

    A name is free if only uploads have used it, or if its op is retired.
    """
    ops = list(domain.ops.filter(retired=False, added_by_upload=False).only("name", "aliases", "domain_id"))
    for op in ops:
        if name in op.names:
            how = "an op" if name == op.name else f"an alias of {op}"
            raise BadDocument("name", f"{name} is already {how} in {domain}.")
    if len(ops) >= MAX_OPS:
        raise BadDocument("name", f"{domain} has {MAX_OPS:,} ops, which is the limit.")


@transaction.atomic
def add_op(op: Op) -> None:
    """Saves a new row, or brings in one that an upload added or that was retired. It is checked already."""
    with _evidence_following(op.domain):
        op.retired = op.added_by_upload = False
        op.save()


@transaction.atomic
def retire(ops: Collection[Op]) -> None:
    """Retires the ops, unless a floor lists one."""
    lock_domains({op.domain_id for op in ops})
    for domain in sorted({op.domain for op in ops}, key=str):
        own = [op for op in ops if op.domain == domain]
        names = {name for op in own for name in op.names}
        for floor in Floor.objects.filter(domain=domain, built_in=False):
            if listed := names.intersection(floor.ops):
                raise BadDocument("ops", f"The floor {floor} lists {min(listed)!r}. Change the floor first.")
        with _evidence_following(domain):
            domain.ops.filter(pk__in=[op.pk for op in own]).update(retired=True, added_by_upload=False)


@contextmanager
def _evidence_following(domain: Domain) -> Iterator[None]:
    """Moves the results of each name that the block gives to another op."""
    lock_domains([domain.pk])
    meant_before = ops_by_name(list(domain.ops.all()))
    yield
    meant_now = ops_by_name(list(domain.ops.all()))
    move_evidence({op for name, op in meant_before.items() if meant_now.get(name) != op})
