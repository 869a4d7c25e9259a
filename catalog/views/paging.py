"""Splits a long list into pages."""

import sys
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from catalog.views.static_site import StaticRequest

_PAGE_SIZE = 100


def page_of(request: HttpRequest, rows: Any, size: int = _PAGE_SIZE) -> Page[Any]:
    """Returns the page of rows that the request asks for. A static site has everything on one page."""
    per_page = sys.maxsize if isinstance(request, StaticRequest) else size
    return Paginator(rows, per_page).get_page(request.GET.get("page"))
