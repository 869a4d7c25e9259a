from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.queries.filters import read_filters
from runners.json_bytes import BadDocument


def with_filters(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Passes the view the filters in its address, or explains what is wrong with them."""

    @wraps(view)
    def filtered(request: HttpRequest, **route: Any) -> HttpResponse:
        try:
            filters = read_filters(request.GET)
        except BadDocument as problem:
            context = {"title": "That filter will not do", "detail": problem}
            return render(request, "opmatrix/error.html", context, status=400)
        return view(request, filters, **route)

    return filtered
