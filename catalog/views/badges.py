from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from catalog.models import Backend
from catalog.publishing.badges import coverage_badge, op_badge
from catalog.queries.filters import Filters
from catalog.queries.matrix import domains_of, matrix
from catalog.views.filtered import with_filters
from catalog.views.ops import op_or_404
from runners.documents import DEFAULT_DOMAIN


@cache_control(max_age=300, private=True)
@with_filters
def badge(request: HttpRequest, filters: Filters, slug: str) -> HttpResponse:
    backend = get_object_or_404(Backend.objects.with_versions(), slug=slug)
    own = domains_of(backend)
    domain = filters.domain or (DEFAULT_DOMAIN if DEFAULT_DOMAIN in own or not own else own[0])
    op = op_or_404(domain, request.GET["op"]) if request.GET.get("op") else None
    found = matrix(replace(filters, domain=domain), [backend], only=op)
    words = (slug, op and op.name, filters.dtype, filters.opset is not None and f"opset {filters.opset}")
    label = "".join(filter(str.isprintable, " ".join(each for each in words if each)))[:120]
    if op is None:
        shown = coverage_badge(label, found.columns[0])
    elif found.rows:
        shown = op_badge(label, found.columns[0].lane, found.rows[0].cells[0])
    else:
        raise Http404
    return render(request, "opmatrix/badge.svg", {"badge": shown}, "image/svg+xml; charset=utf-8")
