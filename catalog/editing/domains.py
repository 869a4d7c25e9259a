"""Makes a domain match a document, whole or not at all."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec
from django.db import transaction
from msgspec.structs import replace

from catalog.editing.aliases import move_evidence
from catalog.editing.capability_warnings import capability_warnings
from catalog.editing.contracts import Author, write_contracts
from catalog.editing.locking import Stale, lock_domains
from catalog.formats.checking import some
from catalog.formats.domain import DomainDocument, DomainOp
from catalog.formats.domain_changes import changes_between
from catalog.formats.domain_types import with_numpy_names
from catalog.models import Capability, Domain, Floor, Op, OpVersion
from catalog.models.ops import ops_by_name
from catalog.queries.domain_document import domain_document, etag_of
from runners.common.json_bytes import BadDocument
from runners.contracts.contract import Contract

_NEVER_EDITED = "never edited"  # among a domain's pushed etags, until its first other edit


@dataclass(frozen=True)
class Push:
    """What a push of a domain document did, or in a dry run would do."""

    changes: list[str]
    warnings: list[str]
    etag: str  # of the domain before the push
    edited: bool  # since the document was pulled, by anything but a push
    document: DomainDocument  # as it now stands


@transaction.atomic
def push_domain(
    name: str,
    sent: DomainDocument,
    author: Author,
    *,
    seen: Collection[str] | None = None,
    pulled_at: str | None = None,
    dry_run: bool = False,
) -> Push:
    """Makes the domain match the document.

    `seen` are etags, one of which the domain must have. `pulled_at` is the document's own.
    """
    domain = locked_domain(name)
    before = domain_document(domain)
    etag = etag_of(before)
    if seen is not None and etag not in seen:
        raise Stale("If-Match", f"{name} has changed since it was read. Read it again, and merge.")
    if _undoes_no_edit(domain, before, sent):
        unedited = [_NEVER_EDITED]
    else:
        unedited = _etags_since_last_edit(domain, etag)
    edited = _NEVER_EDITED not in unedited and pulled_at not in unedited
    _check_floors(domain, sent)
    sent, renamed = with_numpy_names(sent)
    document, overruled = _with_loaded_versions(domain, sent, before)
    changes = changes_between(before, document)
    warnings = [*renamed, *overruled, *capability_warnings(domain, before, document)]
    if dry_run:
        transaction.set_rollback(True)
    else:
        write_domain(domain, document, author)
        document = domain_document(domain)
        now = etag_of(document)
        Domain.objects.filter(pk=domain.pk).update(
            pushed_etags=[*(earlier for earlier in unedited if earlier != now), now]
        )
    return Push(changes, warnings, etag, edited, document)


def _etags_since_last_edit(domain: Domain, etag: str) -> list[str]:
    """Returns the etags that only pushes have led on from.

    A file that was pulled at one of these has every edit that was not a push.
    """
    return list(domain.pushed_etags) if domain.pushed_etags[-1:] == [etag] else [etag]


def _undoes_no_edit(domain: Domain, present: DomainDocument, sent: DomainDocument) -> bool:
    """True if the domain has only names of ops, and the document keeps those that an editor chose."""
    if present.capabilities or present.floors or domain.ops.filter(retired=True).exists():
        return False
    chosen = set(domain.ops.filter(added_by_upload=False).values_list("name", flat=True))
    return chosen <= {op.name for op in sent.ops} and all(op == DomainOp(op.name) for op in present.ops)


def locked_domain(name: str) -> Domain:
    """Returns the domain under its lock, and adds it if it is new."""
    domain = Domain.objects.get_or_create(name=name)[0]
    lock_domains([domain.pk])
    domain.refresh_from_db()
    return domain


def write_domain(domain: Domain, document: DomainDocument, author: Author) -> None:
    """Writes the document to the domain's tables. The caller holds the domain's lock."""
    _write_ops(domain, document, author)
    domain.curated = True
    domain.type_capabilities = document.type_capabilities
    domain.version_extensions = document.version_extensions
    domain.save()
    if [capability.as_entry() for capability in domain.capabilities.all()] != document.capabilities:
        domain.capabilities.all().delete()
        Capability.objects.bulk_create(
            Capability(domain=domain, **msgspec.structs.asdict(entry)) for entry in document.capabilities
        )
    if domain_document(domain).floors != document.floors:
        domain.floors.filter(built_in=False).delete()
        Floor.objects.bulk_create(
            Floor(domain=domain, **msgspec.structs.asdict(floor)) for floor in document.floors
        )


def _check_floors(domain: Domain, document: DomainDocument) -> None:
    built_in = set(domain.floors.filter(built_in=True).values_list("name", flat=True))
    for index, floor in enumerate(document.floors):
        if floor.name in built_in:
            raise BadDocument(
                f"floors[{index}].name", f"{floor.name!r} is the built-in floor. Choose another."
            )


def _with_loaded_versions(
    domain: Domain, sent: DomainDocument, before: DomainDocument
) -> tuple[DomainDocument, list[str]]:
    """Returns the document with the onnx package's versions put back, and a warning if it had others.

    Those are loaded again at every start, so a document cannot change them.
    """
    names = set(
        OpVersion.objects.filter(op__domain=domain).exclude(signature="").values_list("op__name", flat=True)
    )
    loaded = {op.name: op.versions for op in before.ops if op.name in names}
    overruled = [
        op.name for op in sent.ops if op.versions and loaded.get(op.name, op.versions) != op.versions
    ]
    ops = [replace(op, versions=loaded.get(op.name, op.versions)) for op in sent.ops]
    warnings = [f"The versions of {some(overruled)} come from the onnx package, and stay as they are."]
    return replace(sent, ops=ops), warnings if overruled else []


def _write_ops(domain: Domain, document: DomainDocument, author: Author) -> None:
    current = set(Op.objects.current().filter(domain=domain).values_list("name", flat=True))
    Op.objects.bulk_create(
        (Op(domain=domain, name=entry.name) for entry in document.ops), 2000, ignore_conflicts=True
    )
    stored = {op.name: op for op in domain.ops.all()}
    meant_before = ops_by_name(stored.values())
    for position, entry in enumerate(document.ops):
        _write_op(stored[entry.name], entry, position)
    for name in current - {entry.name for entry in document.ops}:
        op = stored[name]
        op.retired = True
        op.added_by_upload = False
        op.save(update_fields=["retired", "added_by_upload"])
    _write_versions(domain, document, stored)
    write_contracts(((stored[entry.name], entry.contract or Contract()) for entry in document.ops), author)
    meant_now = ops_by_name(stored.values())
    move_evidence({op for name, op in meant_before.items() if meant_now.get(name) != op})


def _write_op(op: Op, entry: DomainOp, position: int) -> None:
    wanted = {
        "aliases": entry.aliases,
        "category": entry.category,
        "description": entry.description,
        "marker": entry.marker,
        "availability": msgspec.to_builtins(entry.availability),
        "position": position,
        "retired": False,
        "added_by_upload": False,
    }
    if changed := [name for name, value in wanted.items() if getattr(op, name) != value]:
        for name in changed:
            setattr(op, name, wanted[name])
        op.save(update_fields=changed)


def _write_versions(domain: Domain, document: DomainDocument, ops: dict[str, Op]) -> None:
    """Replaces the versions that came from a document, and leaves those of the onnx package."""
    versions = OpVersion.objects.filter(op__domain=domain)
    loaded = set(versions.exclude(signature="").values_list("op_id", flat=True))
    versions.filter(signature="", op__retired=False).delete()
    own_versions = []
    for entry in document.ops:
        op = ops[entry.name]
        if op.pk not in loaded:
            own_versions += [
                OpVersion(op=op, **msgspec.structs.asdict(version)) for version in entry.versions
            ]
    OpVersion.objects.bulk_create(own_versions, 2000)
