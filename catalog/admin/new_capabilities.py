"""The autocomplete takes any name, so a half-typed one must not be stored unnoticed."""

from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpRequest

from catalog.queries.capabilities import capability_names
from catalog.queries.claims import vocabularies


def warn_of_new_capabilities(request: HttpRequest, names: Iterable[str] | None) -> None:
    """Call it before saving, which makes the names known."""
    if not names:
        return
    known = set(capability_names())
    for vocabulary in vocabularies().values():
        known.update(vocabulary.aliases, *vocabulary.implies.values())
    for name in names:
        if name not in known:
            messages.warning(
                request, f"Check the spelling of {name}: no other contract, capability or target names it."
            )
