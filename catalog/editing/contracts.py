"""Changes contracts, and records who did."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from django.db import transaction

from catalog.editing.locking import Stale, lock_domains
from catalog.formats.checking import fingerprint
from catalog.ingest import Conflict
from catalog.models import ContractEdit, Op
from catalog.wording.contracts import FIELDS
from runners.contracts.contract import CHOICES, Contract


class Author(NamedTuple):
    """Who changed a contract, and by what way, such as the admin or a push."""

    name: str
    route: str


DEFAULTS = Author("Opmatrix", "model-labelled default")


def write_contracts(changes: Iterable[tuple[Op, Contract]], author: Author) -> int:
    """Saves the contracts that differ, with their history, and counts them.

    The caller holds the lock on the ops' domains, and has read the ops under it.
    """
    changed = [(op, contract) for op, contract in changes if op.contract != contract]
    for op, contract in changed:
        op.capability_requirements = contract.capability_requirements
        for name in CHOICES:
            setattr(op, name, getattr(contract, name) or "")
        op.contract_is_default = author == DEFAULTS
        op.added_by_upload = False  # whoever gives an op a contract has adopted it
    Op.objects.bulk_update(
        [op for op, _ in changed], [*FIELDS, "contract_is_default", "added_by_upload"], 100
    )
    ContractEdit.objects.bulk_create(
        ContractEdit(op=op, content=msgspec.to_builtins(contract), author=author.name, route=author.route)
        for op, contract in changed
    )
    return len(changed)


@transaction.atomic
def change_fields(ops: Collection[Op], fields: Mapping[str, Any], author: Author) -> int:
    """Sets some fields of the ops' contracts, and counts the changed ones.

    The other fields stay as they are now, whatever the caller saw of them.
    """
    lock_domains({op.domain_id for op in ops})
    fresh = Op.objects.filter(pk__in=[op.pk for op in ops])
    return write_contracts(((op, msgspec.structs.replace(op.contract, **fields)) for op in fresh), author)


@transaction.atomic
def replace_contract(op: Op, contract: Contract, author: Author, seen: Collection[str] | None = None) -> None:
    """Replaces one op's contract. `seen` are fingerprints, one of which the present contract must have."""
    lock_domains([op.domain_id])
    op.refresh_from_db()
    if op.retired:
        raise Conflict("op", f"{op} is retired. Push a domain document that has it, to bring it back.")
    if seen is not None and fingerprint(op.contract) not in seen:
        raise Stale("If-Match", f"this contract was changed by {op.contract_edits.first()}. Read it again.")
    write_contracts([(op, contract)], author)
