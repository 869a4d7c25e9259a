"""The search for an op in any domain."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from catalog.models import Backend
from catalog.queries.filters import Filters
from catalog.queries.listing import ops_named_like, search_terms
from catalog.views.filtered import with_filters
from catalog.views.paging import page_of


@with_filters
def search(request: HttpRequest, filters: Filters) -> HttpResponse:
    """Lists the ops with such a name or alias. A name that only one op has leads straight to it."""
    wanted = filters.q.lower()
    ops = sorted(ops_named_like(search_terms(wanted)), key=lambda op: (len(op.name), op.name))
    exact = [op for op in ops if wanted in map(str.lower, op.names)]
    if len(exact) == 1 and len(ops) == 1:
        return redirect(exact[0])
    context = {
        "q": filters.q,
        "page": page_of(request, list(dict.fromkeys([*exact, *ops]))),
        "backends": Backend.objects.filter(slug__contains=wanted) if wanted else [],
    }
    return render(request, "opmatrix/search.html", context)
