"""Reads the declarations of the installed backends, so that nobody has to type them."""

import msgspec
from django.db import connection

from catalog import ingest
from catalog.formats.declaration import read_declaration
from catalog.models import Backend
from runners.backends import BACKENDS
from runners.errors import CannotDo
from runners.measuring.probing import read_own_declaration

SENDER = "opmatrix up"


def declare_installed_backends() -> None:
    """A declaration that someone else sent stays in force."""
    others = Backend.objects.filter(declaration__isnull=False).exclude(declaration__sender=SENDER)
    try:
        for slug in (name for name, adapter in BACKENDS.items() if adapter.declarer):
            try:
                _, declaration = read_own_declaration(slug)
            except CannotDo:  # it is not installed here
                continue
            document = msgspec.json.decode(msgspec.json.encode(declaration))
            if not others.filter(slug=slug).exists():
                ingest.declare(slug, read_declaration(document), SENDER)
    finally:
        connection.close()  # this runs in a thread of its own
