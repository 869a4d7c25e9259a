"""Warns of capability names that may be slips. The autocomplete takes any name, even a half-typed one."""

from collections.abc import Collection

from django.contrib import messages
from django.http import HttpRequest

from catalog.common.lookalikes import lookalikes
from catalog.queries.capabilities import capability_names
from catalog.queries.claims import vocabularies


def warn_of_new_capabilities(request: HttpRequest, names: Collection[str] | None) -> None:
    """Queues a warning for each name that is new or looks misspelt.

    Call it before saving, which makes the names known.
    """
    if not names:
        return
    known = set(capability_names())
    defined: set[str] = set()
    for vocabulary in vocabularies().values():
        defined.update(vocabulary.implies, vocabulary.aliases)
        known.update(vocabulary.aliases, *vocabulary.implies.values())
    # A slip for a defined name is one even if something else has made it too.
    meant = lookalikes(names, known) | lookalikes(names, defined)
    for name in names:
        if name in meant:
            messages.warning(request, f"Check the spelling of {name}: did you mean {meant[name]}?")
        elif name not in known:
            messages.warning(
                request, f"Check the spelling of {name}: no other contract, capability or target names it."
            )
