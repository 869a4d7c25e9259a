"""Makes a domain match a document, whole or not at all."""

from collections.abc import Collection, Iterator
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
    """`seen` are etags, one of which the domain must have. `pulled_at` is the document's own."""
    domain = locked_domain(name)
    before = domain_document(domain)
    etag = etag_of(before)
    if seen is not None and etag not in seen:
        raise Stale("If-Match", f"{name} has changed since it was read. Read it again, and merge.")
    unedited = (
        [_NEVER_EDITED] if _undoes_no_edit(domain, before, sent) else _etags_since_last_edit(domain, etag)
    )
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
            pushed_etags=[*(each for each in unedited if each != now), now]
        )
    return Push(changes, warnings, etag, {_NEVER_EDITED, pulled_at}.isdisjoint(unedited), document)


def _etags_since_last_edit(domain: Domain, etag: str) -> list[str]:
    """A file that was pulled at one of these has every edit that was not a push."""
    return list(domain.pushed_etags) if domain.pushed_etags[-1:] == [etag] else [etag]


def _undoes_no_edit(domain: Domain, present: DomainDocument, sent: DomainDocument) -> bool:
    """True if the domain has only names of ops, and the document keeps those that an editor chose."""
    if present.capabilities or present.floors or domain.ops.filter(retired=True).exists():
        return False
    chosen = set(domain.ops.filter(added_by_upload=False).values_list("name", flat=True))
    return chosen <= {op.name for op in sent.ops} and all(op == DomainOp(op.name) for op in present.ops)


def locked_domain(name: str) -> Domain:
    domain = Domain.objects.get_or_create(name=name)[0]
    lock_domains([domain.pk])
    domain.refresh_from_db()
    return domain


def write_domain(domain: Domain, document: DomainDocument, author: Author) -> None:
    """The caller holds the domain's lock."""
    _write_ops(domain, document, author)
    domain.curated = True
    domain.type_capabilities, domain.version_extensions = (
        document.type_capabilities,
        document.version_extensions,
    )
    domain.save()
    if [each.as_entry() for each in domain.capabilities.all()] != document.capabilities:
        domain.capabilities.all().delete()
        Capability.objects.bulk_create(
            Capability(domain=domain, **msgspec.structs.asdict(each)) for each in document.capabilities
        )
    if domain_document(domain).floors != document.floors:
        domain.floors.filter(built_in=False).delete()
        Floor.objects.bulk_create(
            Floor(domain=domain, **msgspec.structs.asdict(each)) for each in document.floors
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
    """The onnx package's versions are loaded again at every start, so a document cannot change them."""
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
        (Op(domain=domain, name=each.name) for each in document.ops), 2000, ignore_conflicts=True
    )
    stored = {op.name: op for op in domain.ops.all()}
    meant_before = ops_by_name(stored.values())
    for position, entry in enumerate(document.ops):
        _write_op(stored[entry.name], entry, position)
    for op in (stored[name] for name in current - {entry.name for entry in document.ops}):
        op.retired, op.added_by_upload = True, False
        op.save(update_fields=["retired", "added_by_upload"])
    _write_versions(domain, document, stored)
    write_contracts(((stored[each.name], each.contract or Contract()) for each in document.ops), author)
    meant_now = ops_by_name(stored.values())
    move_evidence({op for name, op in meant_before.items() if meant_now.get(name) != op})


def _write_op(op: Op, entry: DomainOp, position: int) -> None:
    wanted = {
        **{name: getattr(entry, name) for name in ("aliases", "category", "description", "marker")},
        **{"availability": msgspec.to_builtins(entry.availability), "position": position},
        **{"retired": False, "added_by_upload": False},
    }
    if changed := [name for name, value in wanted.items() if getattr(op, name) != value]:
        for name in changed:
            setattr(op, name, wanted[name])
        op.save(update_fields=changed)


def _write_versions(domain: Domain, document: DomainDocument, ops: dict[str, Op]) -> None:
    versions = OpVersion.objects.filter(op__domain=domain)
    loaded = set(versions.exclude(signature="").values_list("op_id", flat=True))
    versions.filter(signature="", op__retired=False).delete()

    def own_versions() -> Iterator[OpVersion]:
        for entry in document.ops:
            if (op := ops[entry.name]).pk not in loaded:
                yield from (OpVersion(op=op, **msgspec.structs.asdict(each)) for each in entry.versions)

    OpVersion.objects.bulk_create(own_versions(), 2000)
