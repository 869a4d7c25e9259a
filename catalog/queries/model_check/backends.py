"""The backends for which a model gets an answer."""

from collections.abc import Iterable, Sequence

from catalog.models import Backend, Domain
from catalog.queries.filters import Filters
from catalog.queries.listing import shown_backends
from runners.documents import DEFAULT_DOMAIN
from runners.model_check.documents import Structure


def backends_for(structure: Structure) -> list[Backend]:
    """Returns the backends with results or claims in one of the model's domains.

    A Vulkan device is no answer for ONNX.
    """
    known = Domain.objects.filter(name__in=domains_of(structure)).values_list("name", flat=True)
    return merged(shown_backends(Filters(domain=domain)) for domain in known)


def domains_of(structure: Structure) -> set[str]:
    return {DEFAULT_DOMAIN, *structure.opsets}


def merged(lists: Iterable[Sequence[Backend]]) -> list[Backend]:
    """Joins the lists, with each backend once, sorted by slug."""
    distinct = {backend for backends in lists for backend in backends}
    return sorted(distinct, key=lambda backend: backend.slug)
