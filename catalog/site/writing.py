"""Renders each page of a static site with the server's own views."""

import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles.finders import find
from django.db import connections
from django.http import QueryDict
from django.templatetags.static import static
from django.urls import resolve

from catalog.models import Backend
from catalog.publishing.support_markdown import support_as_markdown
from catalog.queries.filters import Filters
from catalog.queries.freshness import page_batch
from catalog.queries.listing import shown_backends
from catalog.queries.support_tables import support_tables
from catalog.site.links import Links
from catalog.site.pages import Page, site_domains, site_pages
from catalog.templatetags.opmatrix import plotly_bundle
from catalog.views.static_site import StaticRequest
from runners.errors import CannotDo

_MOST_PROCESSES = 4
_PAGES_A_TASK = 4
_SCRIPT = "opmatrix/site.js"
_IMPORT = re.compile(r'^import .* from "\./(.*)";\n', re.MULTILINE)


class _Site:
    """A site's pages and assets, with the links between them."""

    def __init__(self, backends: Sequence[Backend]) -> None:
        self._domains = tuple(site_domains(backends))
        self.pages = site_pages(backends)
        addresses = (*map(static, ("opmatrix/icon.svg", "opmatrix/style.css", _SCRIPT)), plotly_bundle())
        self.assets = [Page(f"assets/{address.rpartition('/')[2]}", address) for address in addresses]
        self._links = Links([*self.pages, *self.assets])

    def content_of(self, page: Page) -> bytes:
        content = _rendered(page, self._domains)
        if page.file.endswith(".html"):
            content = self._links.rewritten(content, page)
        return content.encode()


_site: _Site  # set before the processes are forked, so that they share it and all that it has read


def site_files(progress: Callable[[int, int], None]) -> Iterator[tuple[str, bytes]]:
    """Yields each file's path within the site, and its content."""
    global _site
    with page_batch():
        backends = shown_backends(Filters())
        if not backends:
            raise CannotDo("There are no results to publish. Name some reports, or upload them first.")
        _site = _Site(backends)
        for asset in _site.assets:
            yield asset.file, _asset(asset.address.removeprefix(static("")))
        connections.close_all()  # each process opens its own
        gc.freeze()  # or every collection would walk through all the cases again
        with ProcessPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES), get_context("fork")) as pool:
            try:
                contents = pool.map(_content_of, _site.pages, chunksize=_PAGES_A_TASK)
                for done, (page, content) in enumerate(zip(_site.pages, contents, strict=True), 1):
                    progress(done, len(_site.pages))
                    yield page.file, content
            finally:
                pool.shutdown(cancel_futures=True)


def _content_of(page: Page) -> bytes:
    return _site.content_of(page)


def _rendered(page: Page, domains: tuple[str, ...]) -> str:
    """Calls the page's view, and returns what it answers."""
    address = urlsplit(page.address)
    request = StaticRequest()
    request.method = "GET"
    request.user = AnonymousUser()
    request.domains = domains
    request.path = request.path_info = unquote(address.path)
    request.GET = QueryDict(address.query)
    request.resolver_match = match = resolve(request.path)
    if match.view_name == "api:support":  # the API's own view would ask for a login where the server does
        backend = Backend.objects.get(slug=match.kwargs["slug"])
        return support_as_markdown(backend, support_tables(backend))
    response = match.func(request, *match.args, **match.kwargs)
    if response.status_code != 200:
        raise CannotDo(f"{page.address} is gone, as when a run arrives meanwhile. Try again.")
    return str(response.content.decode())


def _asset(name: str) -> bytes:
    """Reads a static file. The script is joined with its imports, since file:// loads no modules."""
    source = Path(str(find(name)))
    if name != _SCRIPT:
        return source.read_bytes()
    script = source.read_text()
    modules = "".join(source.with_name(module).read_text() for module in _IMPORT.findall(script))
    return (re.sub(r"^export ", "", modules, flags=re.MULTILINE) + _IMPORT.sub("", script)).encode()
