"""The page Numerics: fast-math flags, errors in ULPs and tensor laws."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from catalog.charts.behaviour import error_heatmap
from catalog.queries.activity import activity_fingerprint, pending_jobs
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import Filters
from catalog.queries.matrix import Matrix
from catalog.queries.numerics import ERROR_LOOKS, error_rows, flag_rows, law_rows, types_with_errors
from catalog.templatetags.opmatrix import cell_url
from catalog.views.filtered import with_filters


@with_filters
def numerics_page(request: HttpRequest, filters: Filters) -> HttpResponse:
    activity = activity_fingerprint(pending_jobs())
    facts = facts_of(filters.domain)
    measured = [backend for backend in facts.backends if backend.latest_run]
    backends = [backend for backend in facts.backends_among(filters.backends) if backend.latest_run]
    matrix = Matrix(replace(filters, dtype=filters.dtype or "float32"), backends, facts=facts)
    flags = flag_rows(backends)
    errors = error_rows(matrix)
    context = {
        "activity": activity,
        "filters": matrix.filters,
        "slugs": [backend.slug for backend in measured],
        "dtypes": types_with_errors(facts),
        "warnings": matrix.warnings,
        "backends": backends,
        "flags": flags if any(cell.probes for *_, cells in flags for cell in cells) else [],
        "looks": ERROR_LOOKS,
        "errors": [(op, list(zip(backends, cells, strict=True))) for op, cells in errors],
        "laws": law_rows(backends),
    }
    if errors:
        context["figure"] = error_heatmap(
            errors, backends, lambda backend, op: cell_url(backend, op, matrix.filters)
        )
    return render(request, "opmatrix/numerics.html", context)
