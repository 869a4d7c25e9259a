"""A backend's support page."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend
from catalog.publishing.support_words import explanation_of
from catalog.queries.support_tables import NoSuchDomain, support_tables


def support_page(request: HttpRequest, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    try:
        tables = support_tables(backend, request.GET.get("domain", ""))
    except NoSuchDomain:
        raise Http404 from None
    context = {
        "backend": backend,
        "tables": tables,
        "explanation": explanation_of(tables),
        "has_references": any(table.column.score.references for table in tables),
        "is_measured": any(table.column.suites for table in tables),
    }
    return render(request, "opmatrix/support.html", context)
