"""Turns a page's links to the server into relative links to the site's files."""

import html
import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

from django.utils.html import json_script

from catalog.site.pages import Page

# A user's text is escaped in the pages, so only our own markup can match these.
_LINK = re.compile(r'<a ([^>]*?)href="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)
_TAG = re.compile(r"<(?:link|script|img|form|option|div id=\"chart\")[^>]*>")
_ATTRIBUTE = re.compile(r'\b(href|src|action|data-bundle)="([^"]*)"')
_FIGURE = re.compile(r'<script id="chart-figure" type="application/json">(.*?)</script>', re.DOTALL)
# A page about one op has every type, opset and backend, so it serves a link that asks for only one.
_PATHS_OF_OPS = re.compile(r"/(ops|cells|cost)/.")

_ELSEWHERE = re.compile(r"#|//|[a-z][a-z0-9+.-]*:", re.IGNORECASE)  # on this page, or on another host

_Key = tuple[str, frozenset[tuple[str, str]]]


class Links:
    """The site's files, by the server's addresses that lead to them."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self._files = {_key(address): page.file for page in pages for address in (page.address, *page.also)}

    def rewritten(self, content: str, page: Page) -> str:
        """Returns the page with its links pointed at files.

        A link to something that the site lacks becomes plain text.
        """

        @cache
        def relative(address: str) -> str | None:
            return self._relative(address, page)

        def link(found: re.Match[str]) -> str:
            before, address, after, text = found.groups()
            target = relative(html.unescape(address))
            if target is None:
                return f"<span {before}{after}>{text}</span>"
            return f'<a {before}href="{html.escape(target)}"{after}>{text}</a>'

        def attribute(found: re.Match[str]) -> str:
            return f'{found[1]}="{html.escape(relative(html.unescape(found[2])) or "")}"'

        def targets(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(targets, value))
            return relative(value) if value else value

        def figure(found: re.Match[str]) -> str:
            drawn = json.loads(found[1])
            for trace in drawn["data"]:
                if "customdata" in trace:
                    trace["customdata"] = targets(trace["customdata"])
            return json_script(drawn, "chart-figure")

        content = _TAG.sub(lambda tag: _ATTRIBUTE.sub(attribute, tag[0]), content)
        return _FIGURE.sub(figure, _LINK.sub(link, content))

    def _relative(self, address: str, page: Page) -> str | None:
        """Returns the address as seen from the page's file, or None if the site lacks it."""
        if _ELSEWHERE.match(address):
            return address
        whole = address if address.startswith("/") else urljoin(page.address, address)
        file = self._files.get(_key(whole))
        return None if file is None else "../" * page.file.count("/") + quote(file)


@lru_cache(maxsize=2**14)
def _key(address: str) -> _Key:
    """Returns the path and parameters by which an address finds its file."""
    parts = urlsplit(address)
    query = [] if _PATHS_OF_OPS.match(parts.path) else parse_qsl(parts.query)
    if parts.path == "/":  # the matrix has every backend's column
        query = [(name, value) for name, value in query if name != "backend"]
    return unquote(parts.path), frozenset(query)
