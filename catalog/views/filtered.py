from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.queries.filters import read_filters
from runners.json_bytes import BadDocument

View = Callable[..., HttpResponse]


def explaining_bad_filters(view: View) -> View:
    @wraps(view)
    def explained(request: HttpRequest, **route: Any) -> HttpResponse:
        try:
            return view(request, **route)
        except BadDocument as problem:
            context = {"title": "That filter will not do", "detail": problem}
            return render(request, "opmatrix/error.html", context, status=400)

    return explained


def with_filters(view: View) -> View:
    """Passes the view the matrix's filters, from its address."""

    @explaining_bad_filters
    @wraps(view)
    def filtered(request: HttpRequest, **route: Any) -> HttpResponse:
        return view(request, read_filters(request.GET), **route)

    return filtered
