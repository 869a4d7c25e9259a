"""Reads the files of an import against the catalog, and stores them, whole or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from catalog import ingest
from catalog.editing.contracts import Author
from catalog.editing.domains import locked_domain, write_domain
from catalog.formats.assembly import Batch, assemble
from catalog.formats.domain import DomainDocument, as_json, read_domain
from catalog.formats.domain_changes import changes_between
from catalog.formats.domain_merge import refreshed
from catalog.formats.imported import DomainNames, ImportOptions
from catalog.models import Backend, Domain, Op, OpVersion
from catalog.queries.claims import Claims
from catalog.queries.domain_document import domain_document
from runners.common.dtypes import is_container


@dataclass(frozen=True)
class Stored:
    """What an import stored."""

    backends: list[str]
    domains: list[str]
    receipts: list[ingest.UploadReceipt]
    warnings: list[str]


def read(files: Sequence[tuple[str, bytes]], format_name: str | None, options: ImportOptions) -> Batch:
    """Parses the files, and stores nothing."""
    return assemble(files, format_name, options, cache(_names_in), timezone.now())


@transaction.atomic
def store(batch: Batch, options: ImportOptions, sender: str, limited_to: Sequence[str] = ()) -> Stored:
    """Stores the batch. Domains and declarations are stored only from the default branch."""

    def counts_for(slug: str) -> bool:
        return ingest.is_from_default_branch(slug, options.branch or "", options.base_branch or "")

    domains = [name for name in batch.domains if counts_for("")]
    declared = sorted(filter(counts_for, batch.declarations))
    warnings = list(batch.warnings)
    if held := sorted({*batch.domains, *batch.declarations} - {*domains, *declared}):
        warnings.append(f"Checked and not stored, because this is not the default branch: {', '.join(held)}.")
    for name in domains:
        warnings += _store_domain(name, batch.domains[name], sender)
    for slug in declared:
        warnings += ingest.declare(slug, batch.declarations[slug], sender, limited_to)
    receipts = [ingest.receive(report, sender, limited_to) for report in batch.reports]
    warnings += (warning for receipt in receipts for warning in receipt.warnings)
    backends = dict.fromkeys([*declared, *(received.report.backend.slug for received in batch.reports)])
    return Stored(list(backends), domains, receipts, list(dict.fromkeys(warnings)))


def _names_in(name: str) -> DomainNames:
    """Returns the names of the domain's ops and types, by which a file's cases are mapped."""
    ops = Op.objects.current().filter(domain__name=name)
    of_versions = OpVersion.objects.filter(op__in=ops).values_list("dtypes", flat=True)
    allowed = {dtype for dtypes in of_versions for dtype in dtypes}
    dtypes = allowed or Claims(Backend.objects.filter(declared_domains__name=name)).dtypes_in(name)
    return DomainNames(
        {alias: op for op, aliases in ops.values_list("name", "aliases") for alias in (op, *aliases)},
        [dtype for dtype in dtypes if not is_container(dtype)],
        Domain.objects.filter(name=name, curated=True).exists(),
    )


def _store_domain(name: str, document: DomainDocument, sender: str) -> list[str]:
    """Merges an imported document into the domain, and returns a warning for each thing overwritten."""
    domain = locked_domain(name)
    if domain.curated and domain.source != Domain.Source.IMPORT:
        # The scope `upload` must not be a way round the scope `edit`.
        raise ingest.Conflict("domain", f"{name} is kept by its editors. Import into another domain.")
    domain.source = Domain.Source.IMPORT
    stored = domain_document(domain)
    retired = set(domain.ops.filter(retired=True).values_list("name", flat=True))
    merged = read_domain(as_json(refreshed(stored, document, retired)))
    # Until a domain is curated, its ops are only names that uploads gave.
    changes = changes_between(stored if domain.curated else replace(stored, ops=[]), merged)
    write_domain(domain, merged, Author(sender, "import"))
    overwrites = [change for change in changes if not change.startswith(("add", "reorder"))]
    return [f"Overwritten in {name}: {change}" for change in overwrites]
