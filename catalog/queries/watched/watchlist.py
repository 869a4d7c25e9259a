"""The standing of each watched model on each backend, worked out again only where something has changed."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from catalog.formats.checking import fingerprint
from catalog.models import Backend, Op, SuiteState, WatchedModel
from catalog.queries.filters import Filters
from catalog.queries.freshness import Remembered, catalog_fingerprint
from catalog.queries.listing import shown_backends
from catalog.queries.model_check.backends import domains_of, merged
from catalog.queries.op_versions import versions_of
from catalog.queries.watched.shortfalls import Shortfalls
from catalog.rules.most_wanted import ModelStanding
from runners.common.json_bytes import BadDocument
from runners.model_check.documents import Structure

_BACKENDS_KEPT = 500


class _BackendCache:
    """One backend's standings, by the cache key of its evidence and the digest of a model's needs."""

    def __init__(self) -> None:
        self._working = threading.Lock()  # readers wait for the first, and share its answer
        self._known: dict[tuple[str, str], ModelStanding] = {}

    def knows(self, cache_key: str, digests: Iterable[str]) -> bool:
        return all((cache_key, digest) in self._known for digest in digests)

    def standings(
        self, backend: Backend, cache_key: str, structures: Mapping[str, Structure]
    ) -> dict[str, ModelStanding]:
        """Returns the standing of each structure, by its digest, and forgets all others."""
        with self._working:
            found = {
                digest: self._known[cache_key, digest]
                for digest in structures
                if (cache_key, digest) in self._known
            }
            missing = {digest: structure for digest, structure in structures.items() if digest not in found}
            if missing:
                shortfalls = Shortfalls(backend, list(missing.values()))
                found |= {digest: shortfalls.standing(structure) for digest, structure in missing.items()}
            self._known = {(cache_key, digest): standing for digest, standing in found.items()}
            return found


_CACHES: Remembered[_BackendCache] = Remembered(_BACKENDS_KEPT)


class Watchlist:
    """All watched models, for one request."""

    def __init__(self) -> None:
        self.models = list(WatchedModel.objects.all())
        self._structures = {model.digest: model.structure for model in self.models if model.structure}
        domains = {domain for structure in self._structures.values() for domain in domains_of(structure)}
        self._backends_by_domain = {domain: shown_backends(Filters(domain=domain)) for domain in domains}
        self.backends = merged(self._backends_by_domain.values())

    def on(self, backend: Backend) -> dict[str, ModelStanding]:
        """Returns each model's standing on the backend, by name.

        A model is left out if it cannot be read, or the backend knows none of its domains.
        """
        cache = _CACHES.get(backend.pk, _BackendCache)
        standings = cache.standings(backend, self._cache_key_of(backend), self._structures_for(backend))
        return {model.name: standings[model.digest] for model in self.models if model.digest in standings}

    def is_ready(self, backend: Backend) -> bool:
        """True if `on` has nothing to work out."""
        return _CACHES.get(backend.pk, _BackendCache).knows(
            self._cache_key_of(backend), self._structures_for(backend)
        )

    def _structures_for(self, backend: Backend) -> dict[str, Structure]:
        known = {domain for domain, backends in self._backends_by_domain.items() if backend in backends}
        return {
            digest: structure
            for digest, structure in self._structures.items()
            if known & domains_of(structure)
        }

    def _cache_key_of(self, backend: Backend) -> str:
        """Returns a key that changes with all that a verdict rests on, and not with other backends' runs."""
        declaration = backend.declaration.digest if backend.declaration else None
        return fingerprint([self._shared_cache_key, backend.slug, declaration, self._states[backend.pk]])

    @cached_property
    def _shared_cache_key(self) -> str:
        # Any backend's upload can list an op that the catalog lacks, or name a new version of one.
        listed = Op.objects.listed()
        uncatalogued = listed.filter(domain__name__in=self._backends_by_domain, versions=None)
        listed_ids = sorted(listed.values_list("pk", flat=True))
        return fingerprint([catalog_fingerprint(), listed_ids, sorted(versions_of(uncatalogued).items())])

    @cached_property
    def _states(self) -> dict[int, list[tuple[int, str]]]:
        """By backend id: each suite's state, with the digest of the uploads in it."""
        states = SuiteState.objects.order_by("pk").values_list("backend", "pk", "written_from")
        found = defaultdict(list)
        for backend, state, source in states:
            found[backend].append((state, source))
        return found


def backends_named(slugs: Sequence[str]) -> list[Backend]:
    """Finds the backends with these slugs.

    It refuses a misspelt one, which must not pass for a backend that lacks nothing.
    """
    backends = shown_backends(Filters(backends=tuple(slugs))) if slugs else []
    if unknown := set(slugs) - {backend.slug for backend in backends}:
        raise BadDocument("backend", f"No backend is named {min(unknown)[:100]}.")
    return backends
