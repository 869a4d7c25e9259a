"""What depends on a capability's name."""

from collections.abc import Collection
from itertools import islice

from catalog.formats.capability_uses import Uses, uses
from catalog.models import Backend, Domain
from catalog.queries.claims import Claims
from catalog.queries.domain_document import domain_document
from runners.documents import Target

_SHOWN = 30


def targets_in(domain: Domain) -> dict[str, Target]:
    """Returns, by slug, the targets of the backends whose declarations speak of the domain."""
    backends = list(Backend.objects.exclude(declaration=None))
    claims = Claims(backends)
    targets = {}
    for backend in backends:
        declaration = claims.declaration(backend)
        if declaration and claims.speaks_of(backend, domain.name):
            targets[backend.slug] = declaration.target
    return targets


def uses_of(domain: Domain, names: Collection[str]) -> list[str]:
    """Returns phrases that say what uses any of these capability names."""
    return uses_in_words(uses(domain_document(domain), targets_in(domain), names))


def uses_in_words(found: Uses) -> list[str]:
    """Returns a phrase for each kind of user, such as "the contract of Add, Conv"."""
    phrases = []
    for kind, users in found.items():
        rest = f" and {len(users) - _SHOWN:,} more" if len(users) > _SHOWN else ""
        phrases.append(f"{kind} {', '.join(islice(users, _SHOWN))}{rest}")
    return phrases
