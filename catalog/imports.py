"""Stores what a format's reader made of a file, whole or not at all."""

from django.db import transaction
from msgspec.structs import replace

from catalog import ingest
from catalog.editing.contracts import Author
from catalog.editing.domains import locked_domain, write_domain
from catalog.formats.domain import as_json, read_domain
from catalog.formats.domain_changes import changes_between
from catalog.formats.domain_merge import refreshed
from catalog.formats.imported import Imported
from catalog.models import Domain
from catalog.queries.domain_document import domain_document


@transaction.atomic
def store(imported: Imported, sender: str) -> list[str]:
    """Returns warnings."""
    warnings: list[str] = []
    for name, document in imported.domains.items():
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
        warnings += (
            f"Overwritten in {name}: {each}" for each in changes if not each.startswith(("add", "reorder"))
        )
        write_domain(domain, merged, Author(sender, "import"))
    for slug, declaration in imported.declarations.items():
        warnings += ingest.declare(slug, declaration, sender)
    return warnings
