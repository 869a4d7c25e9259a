"""The table of a domain's capabilities, and one capability's page."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from catalog.charts.capabilities import capability_heatmap
from catalog.queries.capabilities import POSSESSIONS, REACHES, CapabilityTable, domains_with_capabilities
from catalog.queries.filters import Filters
from catalog.queries.listing import search_terms
from catalog.views.filtered import with_filters


@with_filters
def capability_matrix(request: HttpRequest, filters: Filters) -> HttpResponse:
    domains = domains_with_capabilities()
    domain = filters.domain or next(iter(domains), "")
    context: dict[str, object] = {
        "domains": domains,
        "domain": domain,
        "filters": filters,
        "possessions": POSSESSIONS,
    }
    if domain in domains:
        table = CapabilityTable(domain)
        terms = search_terms(filters.q) or [""]
        rows = [
            row
            for row in sorted(table.rows.values(), key=lambda row: REACHES.index(row.reach))
            if any(term in row.name.lower() for term in terms) and (row.differs or not filters.differences)
        ]
        context |= {"backends": table.backends, "rows": rows}
        if rows and table.backends:
            context["figure"] = capability_heatmap(
                rows, table.backends, lambda name: reverse("capability", args=[domain, name])
            )
    return render(request, "opmatrix/capabilities.html", context)


def capability_page(request: HttpRequest, domain: str, name: str) -> HttpResponse:
    if domain not in domains_with_capabilities():
        raise Http404
    table = CapabilityTable(domain)
    vocabulary = table.vocabulary
    name = vocabulary.named(name)
    if name not in table.rows:
        raise Http404
    row = table.rows[name]
    context = {
        "domain": domain,
        "row": row,
        "holders": list(zip(table.backends, row.possessions, strict=True)),
        "aliases": [alias for alias, meant in vocabulary.aliases.items() if meant == name],
        "implied": [table.rows[other] for other in sorted(vocabulary.closure([name]) - {name})],
        "implying": [
            other for other, implied in vocabulary.implies.items() if name in map(vocabulary.named, implied)
        ],
        "unlocked": [(op, table.other_needs(op, name)) for op in row.ops],
    }
    return render(request, "opmatrix/capability.html", context)
