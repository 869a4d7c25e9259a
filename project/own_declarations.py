"""Reads the declarations of the installed backends, and PyTorch's ops, so that nobody has to type them."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from django.db import connection

from catalog import ingest
from catalog.editing.contracts import Author
from catalog.editing.domains import push_domain
from catalog.formats.declaration import read_declaration
from catalog.formats.domain import read_domain
from catalog.models import Backend, Domain
from runners.backends import BACKENDS, TORCH_CALL, adapter_for
from runners.documents import TORCH_DOMAIN
from runners.errors import CannotDo
from runners.measuring.probing import default_slug, read_own_declaration, read_torch_domain

SENDER = "opmatrix up"


def declare_installed_backends(measured: Sequence[str] = ()) -> None:
    """Stores the declaration of each installed backend that has one.

    PyTorch takes a while to read, so of its backends only the `measured` ones are asked.
    """
    of_torch = [name for name in measured if TORCH_CALL in adapter_for(name).programs]
    try:
        for name, adapter in BACKENDS.items():
            if adapter.declarer:
                _declare(name)
        if of_torch:
            _add_torch_domain()
        for name in of_torch:
            _declare(name)
    finally:
        connection.close()  # this runs in a thread of its own


def _declare(name: str) -> None:
    """Stores what the backend claims, unless a declaration that someone else sent is in force."""
    # Reading takes seconds, so look first where the slug is known. A GPU's model is part of its slug.
    if not adapter_for(name).gpu and _is_declared_by_others(default_slug(name, {})):
        return
    try:
        slug, declaration = read_own_declaration(name)
    except CannotDo:  # it is not installed here
        return
    if not _is_declared_by_others(slug):
        document = msgspec.json.decode(msgspec.json.encode(declaration))
        ingest.declare(slug, read_declaration(document), SENDER)


def _is_declared_by_others(slug: str) -> bool:
    declared = Backend.objects.filter(slug=slug, declaration__isnull=False)
    return declared.exclude(declaration__sender=SENDER).exists()


def _add_torch_domain() -> None:
    """Adds the installed PyTorch's ops as a domain: only once, and never over anyone's push or edit."""
    if Domain.objects.filter(name=TORCH_DOMAIN, curated=True).exists():
        return
    with suppress(CannotDo):  # it is not installed here
        document = read_domain(read_torch_domain())
        author = Author(SENDER, "domain push")
        if not push_domain(TORCH_DOMAIN, document, author, dry_run=True).edited:
            push_domain(TORCH_DOMAIN, document, author)
