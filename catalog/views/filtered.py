"""What the pages with filters share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.queries.filters import read_filters
from catalog.queries.language import QueryMistake, as_value
from runners.common.json_bytes import BadDocument

View = Callable[..., HttpResponse]

# The filters that are folded away, and so must be named when they are in force.
_FILTER_LABELS = {
    "category": "{}",
    "dtype": "{}",
    "opset": "opset {}",
    "suite": "suite {}",
    "backend": "{}",
    "side_effect": "{}",
    "support": "{} in some type",
    "state": "worst outcome: {}",
    "declared": "declared {}",
    "differences": "worst outcomes differ",
    "show": "layers: {}",
}


class MarkedMistake(NamedTuple):
    """A query, cut around the word at fault."""

    before: str
    word: str
    after: str
    explanation: str
    corrected: str | None


def explained_mistake(mistake: QueryMistake, query: str) -> MarkedMistake:
    start, end = mistake.word.start, mistake.word.end
    corrected = query[:start] + as_value(mistake.meant) + query[end:] if mistake.meant else None
    return MarkedMistake(query[:start], query[start:end] or " ", query[end:], mistake.explanation, corrected)


def active_filters(request: HttpRequest) -> list[tuple[str, str]]:
    """Returns each folded filter that is in force, as a label and the query string without it."""
    active = []
    for name, label in _FILTER_LABELS.items():
        if values := [value for value in request.GET.getlist(name) if value]:
            others = request.GET.copy()
            del others[name]
            others.pop("page", None)
            active.append((label.format(", ".join(values)), f"?{others.urlencode()}"))
    return active


def with_filters(view: View) -> View:
    """Passes the view the matrix's filters, from its address, and explains one that will not do."""

    @wraps(view)
    def filtered(request: HttpRequest, **route: Any) -> HttpResponse:
        context: dict[str, Any] = {"title": "That filter will not do"}
        try:
            return view(request, read_filters(request.GET), **route)
        except QueryMistake as mistake:
            context["mistake"] = explained_mistake(mistake, request.GET["query"].strip())
        except BadDocument as problem:
            context["detail"] = problem
        return render(request, "opmatrix/error.html", context, status=400)

    return filtered
