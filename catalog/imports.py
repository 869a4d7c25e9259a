"""Stores what a format's reader made of a file, whole or not at all."""

from django.db import transaction

from catalog import ingest
from catalog.editing.contracts import Author
from catalog.editing.domains import locked_domain, write_domain
from catalog.formats.domain import as_json, read_domain
from catalog.formats.domain_merge import refreshed
from catalog.formats.imported import Imported
from catalog.models import Domain
from catalog.queries.domain_document import domain_document


@transaction.atomic
def store(imported: Imported, sender: str) -> list[str]:
    """Returns warnings."""
    for name, document in imported.domains.items():
        domain = locked_domain(name)
        if domain.curated and domain.source != Domain.Source.IMPORT:
            # The scope `upload` must not be a way round the scope `edit`.
            raise ingest.Conflict("domain", f"{name} is kept by its editors. Import into another domain.")
        domain.source = Domain.Source.IMPORT
        merged = read_domain(as_json(refreshed(domain_document(domain), document)))
        write_domain(domain, merged, Author(sender, "import"))
    return [
        warning
        for slug, each in imported.declarations.items()
        for warning in ingest.declare(slug, each, sender)
    ]
