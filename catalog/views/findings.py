"""The page Findings."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.choices import choices_in
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import Filters, read_finding_filters
from catalog.queries.matrix import Matrix
from catalog.rules.findings import RULES
from catalog.views.filtered import with_filters
from catalog.views.paging import page_of


@with_filters
def finding_list(request: HttpRequest, filters: Filters) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    asked = read_finding_filters(request.GET)
    facts = facts_of(filters.domain)
    matrix = Matrix(
        replace(filters, q=asked.op or filters.q), facts.backends_among(filters.backends), facts=facts
    )
    counts = matrix.findings.counts()
    findings = matrix.findings.of_kind(asked.kind)
    context = {
        "activity": activity,
        "asked": asked,
        "filters": matrix.filters,
        "warnings": matrix.warnings,
        "choices": choices_in(facts),
        "kinds": [(kind, counts[kind], rule.__doc__) for kind, rule in RULES.items()],
        "kind_names": list(RULES),
        "page": page_of(request, findings.groups),
        "total": len(findings),
        "backends": [backend.slug for backend in facts.backends if backend.declaration or backend.latest_run],
    }
    return render(request, "opmatrix/findings.html", context)
