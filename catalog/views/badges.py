"""The SVG badge of a backend, or of one op on it."""

from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from catalog.models import Backend
from catalog.publishing.badges import Badge, coverage_badge, op_badge
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import Filters
from catalog.queries.listing import domains_of
from catalog.queries.matrix import Matrix
from catalog.views.filtered import with_filters
from catalog.views.ops import op_or_404
from runners.documents import DEFAULT_DOMAIN

_LONGEST_TEXT = 120


@cache_control(max_age=300, private=True)
@with_filters
def badge(request: HttpRequest, filters: Filters, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend, slug=slug)

    facts = facts_of(filters.domain or _main_domain(backend))
    op = op_or_404(facts, request.GET["op"]) if request.GET.get("op") else None
    matrix = Matrix(replace(filters, domain=facts.domain), [backend], only=op, facts=facts)
    dtype, opset = matrix.filters.dtype, matrix.filters.opset
    words = [slug, op.name if op else "", dtype, "" if opset is None else f"opset {opset}"]
    label = _fitted(" ".join(filter(None, words)))
    if matrix.warnings:
        shown = Badge(label, _fitted(matrix.warnings[0]), "untested")
    elif op is None:
        shown = coverage_badge(label, matrix.columns[0])
    elif matrix.rows:
        shown = op_badge(label, matrix.columns[0], matrix.rows[0].cells[0])
    else:
        raise Http404
    return render(request, "opmatrix/badge.svg", {"badge": shown}, "image/svg+xml; charset=utf-8")


def _main_domain(backend: Backend) -> str:
    """Returns the default domain, unless the backend has only others."""
    domains = domains_of(backend)
    return domains[0] if domains and DEFAULT_DOMAIN not in domains else DEFAULT_DOMAIN


def _fitted(text: str) -> str:
    """Returns the text without unprintable characters, and cut to a badge's length."""
    return "".join(filter(str.isprintable, text))[:_LONGEST_TEXT]
