"""Which pages a static site has, and the file that each is written to."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.urls import reverse

from catalog.models import Backend
from catalog.queries.choices import choices_in
from catalog.queries.costs import current_timings
from catalog.queries.facts.store import Facts, facts_of
from catalog.queries.faults import faults_of
from catalog.queries.listing import domains_of
from runners.documents import DEFAULT_DOMAIN

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


class Page(NamedTuple):
    """One file of the site."""

    file: str
    address: str  # on a server
    also: Sequence[str] = ()  # other addresses that lead to it


def site_domains(backends: Iterable[Backend]) -> list[str]:
    """Returns the site's domains. The first is that of the front page."""
    names = {name for backend in backends for name in domains_of(backend)}
    return sorted(names, key=lambda name: (name != DEFAULT_DOMAIN, name))


def site_pages(backends: Sequence[Backend]) -> list[Page]:
    domains = site_domains(backends)
    folders = file_names(domains)
    pages = [_fault_list("faults/index.html"), _fault_list("faults/refusals.html", refusals=1)]
    # With no op in any result there is no domain, and the front page says so.
    for index, domain in enumerate(domains or [DEFAULT_DOMAIN]):
        pages += _of_domain(facts_of(domain), folders.get(domain, domain), backends, is_first=index == 0)
    folders = file_names(backend.slug for backend in backends)
    for backend in backends:
        pages += _of_backend(backend, f"backends/{folders[backend.slug]}")
    return pages


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Returns a file name for each name.

    It is the name itself if that is safe on every file system, some of which ignore letter case.
    """
    distinct = set(names)
    spellings = Counter(name.lower() for name in distinct)

    def file_name(name: str) -> str:
        if _PLAIN_NAME.fullmatch(name) and not name.endswith(".") and spellings[name.lower()] == 1:
            return name
        letters = re.sub(r"[^A-Za-z0-9]+", "_", name)[:60].strip("_")
        return f"{letters}+{hashlib.sha256(name.encode()).hexdigest()[:10]}"

    return {name: file_name(name) for name in distinct}


def _of_domain(facts: Facts, folder: str, backends: Sequence[Backend], *, is_first: bool) -> Iterator[Page]:
    domain = facts.domain
    for view, name in (("coverage", "index"), ("determinism", "determinism"), ("cost", "cost")):
        file = f"{name}.html" if is_first else f"domains/{folder}/{name}.html"
        yield Page(file, reverse(view, query={"domain": domain}), [reverse(view)] if is_first else [])
    for dtype, name in file_names(choices_in(facts).dtypes).items():
        yield Page(
            f"domains/{folder}/types/{name}.html",
            reverse("coverage", query={"domain": domain, "dtype": dtype}),
        )
    names = file_names(op.name for op in facts.ops)
    timed = set(current_timings(backends).values_list("op", flat=True))
    for op in facts.ops:
        # A cell has no page of its own. The op's page has each backend's answer.
        cells = [reverse("cell", args=[backend.slug, domain, op.name]) for backend in backends]
        yield Page(f"domains/{folder}/ops/{names[op.name]}.html", op.get_absolute_url(), cells)
        if op.pk in timed:
            yield Page(
                f"domains/{folder}/cost/{names[op.name]}.html", reverse("op-cost", args=[domain, op.name])
            )


def _of_backend(backend: Backend, folder: str) -> Iterator[Page]:
    slug = backend.slug
    yield Page(f"{folder}/index.html", backend.get_absolute_url())
    yield Page(f"{folder}/support.html", reverse("support", args=[slug]))
    yield Page(f"{folder}/support.md", reverse("api:support", args=[slug]))
    yield Page(f"{folder}/badge.svg", reverse("badge", args=[slug]))
    yield _fault_list(f"{folder}/faults.html", backend=slug)
    yield _fault_list(f"{folder}/refusals.html", backend=slug, refusals=1)
    for fault in (*faults_of(backend), *faults_of(backend, refusals=True)):
        yield Page(f"{folder}/faults/{fault.id}.html", reverse("fault", args=[slug, fault.id]))


def _fault_list(file: str, **query: str | int) -> Page:
    return Page(file, reverse("faults", query=query))
