"""Renders each page of a static site with the server's own views."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.contrib.auth.models import AnonymousUser
from django.contrib.staticfiles.finders import find
from django.http import QueryDict
from django.templatetags.static import static
from django.urls import resolve

from catalog.queries.filters import Filters
from catalog.queries.listing import shown_backends
from catalog.site.links import Links
from catalog.site.pages import Page, site_domains, site_pages
from catalog.templatetags.opmatrix import plotly_bundle
from catalog.views.static_site import StaticRequest
from runners.errors import CannotDo

_SCRIPT = "opmatrix/site.js"
_IMPORT = re.compile(r'^import .* from "\./(.*)";\n', re.MULTILINE)


def site_files(progress: Callable[[int, int], None]) -> Iterator[tuple[str, bytes]]:
    """Each file's path within the site, and its content."""
    backends = shown_backends(Filters())
    if not backends:
        raise CannotDo("There are no results to publish. Name some reports, or upload them first.")
    domains = tuple(site_domains(backends))
    pages = site_pages(backends)
    addresses = (*map(static, ("opmatrix/icon.svg", "opmatrix/style.css", _SCRIPT)), plotly_bundle())
    assets = [Page(f"assets/{address.rpartition('/')[2]}", address) for address in addresses]
    links = Links([*pages, *assets])
    for asset in assets:
        yield asset.file, _asset(asset.address.removeprefix(static("")))
    for done, page in enumerate(pages, 1):
        content = _rendered(page, domains)
        yield page.file, (links.rewritten(content, page) if page.file.endswith(".html") else content).encode()
        progress(done, len(pages))


def _rendered(page: Page, domains: tuple[str, ...]) -> str:
    address = urlsplit(page.address)
    request = StaticRequest()
    request.method, request.user, request.domains = "GET", AnonymousUser(), domains
    request.path = request.path_info = unquote(address.path)
    request.GET = QueryDict(address.query)  # type: ignore[assignment]
    request.resolver_match = match = resolve(request.path)
    response = match.func(request, *match.args, **match.kwargs)
    if response.status_code != 200:
        raise CannotDo(f"{page.address} is gone, as when a run arrives meanwhile. Try again.")
    return str(response.content.decode())


def _asset(name: str) -> bytes:
    source = Path(str(find(name)))
    if name != _SCRIPT:
        return source.read_bytes()
    script = source.read_text()
    modules = "".join(source.with_name(module).read_text() for module in _IMPORT.findall(script))
    return (re.sub(r"^export ", "", modules, flags=re.MULTILINE) + _IMPORT.sub("", script)).encode()
