from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from catalog.models import Backend
from catalog.publishing.support_markdown import support_as_markdown
from catalog.publishing.support_words import EXPLANATION
from catalog.queries.support_tables import NoSuchDomain, SupportTable, support_tables


def support_page(request: HttpRequest, slug: str) -> HttpResponse:
    backend, tables = _backend_and_tables(request, slug)
    context = {
        "backend": backend,
        "tables": tables,
        "explanation": EXPLANATION,
        "is_measured": any(table.column.suites for table in tables),
    }
    return render(request, "opmatrix/support.html", context)


def support_markdown(request: HttpRequest, slug: str) -> HttpResponse:
    markdown = support_as_markdown(*_backend_and_tables(request, slug))
    return HttpResponse(markdown, "text/markdown; charset=utf-8")


def _backend_and_tables(request: HttpRequest, slug: str) -> tuple[Backend, list[SupportTable]]:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    try:
        return backend, support_tables(backend, request.GET.get("domain", ""))
    except NoSuchDomain:
        raise Http404 from None
